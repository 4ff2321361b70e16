// Runs a map kernel that has a core axis, always in float64.
//
// Short rows lie side by side, one in each lane. A long row has the lanes to itself.
#pragma once

#include <memory>
#include <vector>

#include "map_streams.h"

namespace ar::maps {

// The operands of a tile of short rows, or of one long row.
class Rows {
  public:
    const i64 length;
    const u32 wanted;

    AR_INLINE void merge(CompensatedSum<double>& sum) const {
        if (is_long) merge_lanes(sum);
    }
    Lanes<double> largest(Lanes<double> running) const;

  protected:
    // One entry of each short row, a tile of a long one, or the operands without a core.
    struct Strip {
        Span<double> inputs[most_map_operands];
        double* outputs[most_map_operands];
    };

    explicit Rows(const Pass& pass);

    // Calls evaluate(rows, count, changed) for each tile. `changed` is 0 if the prepared inputs are
    // as before, 1 if they are new, and more if they also vary from batch to batch.
    void run(const Task& task, void (*evaluate)(Rows&, int, u32));

    // For the tile of a long row from an entry on. Gives its length.
    int open_long(i64 first);
    void open_long_output(int i);
    void close_long();

    const bool is_long;
    Lanes<double> lane_numbers;
    Strip coreless;
    std::unique_ptr<Strip[]> strips;
    // The outputs that the tile of a long row has had.
    u32 opened;

  private:
    u32 open(const Place& place);
    void close(const Place& place);
    Sink<double>& long_sink(int i);
    void count_long_tile();

    const Pass& pass;
    // An operand with a core has one for each entry of a short row, and a summed output one for
    // each tile of a long row.
    std::vector<Source<double>> sources[most_map_operands];
    std::vector<Sink<double>> sinks[most_map_operands];
    // Where a long row's prepared inputs were.
    const char* addresses[most_map_operands] = {};
    Place tile;
    u32 long_tiles = 0;
};

template <class K> class RowLoop : public Rows {
    using L = Lanes<double>;
    using Entry = typename K::Entry;
    static constexpr int lanes = lane_count<double>;
    // For how many entries of a long row the prepared terms are kept.
    static constexpr int most_prepared = 4096;

  public:
    static void run(const Pass& pass, const Task& task) {
        RowLoop loop(pass);
        loop.Rows::run(task, [](Rows& rows, int count, u32 changed) {
            static_cast<RowLoop&>(rows).evaluate(count, changed);
        });
    }

    template <class Visit> AR_INLINE void each(Visit visit) {
        batch = 0;
        for (first = 0; first < length; first += is_long ? tile_size : 1) {
            int start = at, end = at + 1;
            if (is_long) start = 0, end = open_long(first);
            else strip = &strips[first];
            for (offset = start; offset < end; offset += lanes, batch++)
                visit(lane_numbers < double(is_long ? end - offset : lanes));
            if (is_long) close_long();
        }
    }
    AR_INLINE L input(int i) const {
        if (K::core_inputs >> i & 1) return strip->inputs[i].batch(offset);
        return coreless.inputs[i].batch(at);
    }
    AR_INLINE L index() const {
        return is_long ? lane_numbers + double(first + offset) : L(double(first));
    }
    template <class Make> AR_INLINE const Entry& prepared(Make make) {
        Entry& entry = entries[std::min(batch, room)];
        if (batch >= ready) make(entry);
        if (batch == ready && batch < room) ready++;
        return entry;
    }
    AR_INLINE void emit(int i, const L& value) {
        if (!(K::core_outputs >> i & 1)) return store<double>(coreless.outputs[i] + at, value);
        if (is_long && !(opened >> i & 1)) open_long_output(i);
        store<double>(strip->outputs[i] + offset, value);
    }

  private:
    explicit RowLoop(const Pass& pass)
        : Rows(pass),
          room(is_long ? (std::min<i64>(length, most_prepared) + lanes - 1) / lanes : length),
          entries(new Entry[room + 1]),
          strip(strips.get()) {}

    void evaluate(int count, u32 changed) {
        for (at = 0; at < count; at += lanes, changed = changed > 1 ? changed : 0) {
            if (changed) ready = 0, kernel.prepare(*this);
            kernel.evaluate(*this);
        }
    }

    K kernel;
    const i64 room;
    const std::unique_ptr<Entry[]> entries;
    i64 ready = 0;

    // Where each() is.
    Strip* strip;
    i64 first, batch;
    int at, offset;
};

}  // namespace ar::maps
