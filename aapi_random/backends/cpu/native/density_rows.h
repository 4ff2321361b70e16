// Runs a density whose points are rows of shares, always in float64: a row's errors add up.
//
// Short rows lie side by side, one in each lane. A long row has the lanes to itself.
#pragma once

#include <memory>

#include "density_streams.h"

namespace ar {

template <class D> class RowLoop {
    using L = Lanes<double>;
    using Prepared = typename D::Prepared;
    static constexpr int lanes = lane_count<double>;
    // How many short rows make a tile, and for how many shares the prepared terms are kept.
    static constexpr int short_rows = 128, most_prepared = 4096;

    // One share of each short row, or a tile of a long one.
    struct Strip {
        Source<double> x, alpha;
        Sink<double> sinks[2];
        Span<double> xs, alphas;
        double* outputs[2];
    };

  public:
    static void run(const DensityJob& job, const DensityTask& task) {
        RowLoop loop(job);
        for_each_tile(
            job, task, short_rows, [&](const Place& place) { loop.visit(place); },
            [&] { loop.finish(task.part); });
    }

    // What the density sees of a row.
    const i64 length;

    template <class Visit> AR_INLINE void each(Visit visit) {
        batch = 0;
        for (i64 share = 0; share < length; share += is_long ? tile_size : 1) {
            int first = at, end = at + 1;
            if (is_long) first = 0, end = open_long(share);
            else strip = &strips[share];
            for (offset = first; offset < end; offset += lanes, batch++)
                visit(strip->xs.batch(offset), strip->alphas.batch(offset),
                      lane_numbers < double(is_long ? end - offset : lanes));
            if (is_long) close(*strip, tile);
        }
    }
    AR_INLINE void merge(densities::Sum<double>& sum) const {
        if (is_long) merge_lanes(sum);
    }
    template <class Prepare> AR_INLINE const Prepared& share(Prepare prepare) {
        bool is_kept = batch < room;
        Prepared& made = prepared[is_kept ? batch : room];
        if (!is_kept || batch >= ready) prepare(made);
        if (is_kept && batch == ready) ready++;
        return made;
    }
    AR_INLINE void emit(int slot, L term) {
        if (is_long && !(opened >> slot & 1)) open(*strip, slot, tile);
        store<double>(strip->outputs[slot] + offset, term);
    }

  private:
    explicit RowLoop(const DensityJob& job)
        : length(job.shape[share_axis].size()), job(job), is_long(job.lanes == share_axis) {
        // A long row needs a strip for each tile only to hold sums.
        bool sums = job.outputs[0].is_summed || job.outputs[1].is_summed;
        strip_count = !is_long ? length : sums ? (length + tile_size - 1) / tile_size : 1;
        strips.reset(new Strip[strip_count]);
        for (i64 i = 0; i < strip_count; i++) {
            strips[i].x.bind(job, job.x);
            strips[i].alpha.bind(job, job.parameters[0]);
            for (int slot : {0, 1}) strips[i].sinks[slot].bind(job, job.outputs[slot]);
        }
        room = is_long ? (std::min<i64>(length, most_prepared) + lanes - 1) / lanes : length;
        prepared.reset(new Prepared[room + 1]);
        cotangent.bind(job, job.cotangent);
        values.bind(job, job.outputs[DensityJob::value_slot]);
        double numbers[lanes];
        for (int i = 0; i < lanes; i++) numbers[i] = i;
        lane_numbers = load(numbers);
    }

    void fetch(Strip& into, const Place& place) {
        into.xs = into.x.fetch(place);
        into.alphas = into.alpha.fetch(place);
    }
    void open(Strip& into, int slot, const Place& place) {
        into.outputs[slot] = into.sinks[slot].open(place);
        opened |= 1 << slot;
    }
    void close(Strip& from, const Place& place) {
        for (int slot : {0, 1})
            if (opened >> slot & 1) from.sinks[slot].close(place);
    }
    int open_long(i64 share) {
        tile.index[share_axis] = share;
        tile.count = int(std::min<i64>(length - share, tile_size));
        strip = &strips[share / tile_size % strip_count];
        opened = 0;
        fetch(*strip, tile);
        return tile.count;
    }

    // Returns 0 if the parameters are as before, 1 if they are new, and more if they also vary.
    u32 open_short() {
        u32 changed = 0;
        for (i64 share = 0; share < length; share++) {
            Strip& own = strips[tile.index[share_axis] = share];
            fetch(own, tile);
            changed |= own.alphas.varies | own.alphas.changed;
            for (int slot : {0, 1})
                if (job.outputs[slot].data) open(own, slot, tile);
        }
        return changed;
    }

    u32 moves_parameters(const Place& place) {
        const Walk& walk = job.parameters[0];
        const char* last = parameters;
        parameters = walk.data;
        for (int axes : {kept_axes, summed_axes})
            parameters += walk.strides[axes].offset(job.shape[axes], place.index[axes]);
        return parameters != last;
    }

    void visit(const Place& place) {
        tile = place;
        u32 changed = is_long ? moves_parameters(place) : open_short();
        bool is_value = job.outputs[DensityJob::value_slot].data;
        double* out = is_value ? values.open(place) : nullptr;
        Span<double> weights = cotangent.fetch(place);
        double largest = job.is_float32 ? double(Format<float>::largest) : Format<double>::largest;
        for (at = 0; at < place.count; at += lanes, changed = changed > 1 ? changed : 0) {
            if (changed) density.prepare(*this, job.wanted, largest), ready = 0;
            if (is_value) store<double>(out + at, density.value(*this, job.is_log, job.tolerance));
            else density.gradients(*this, weights.batch(at), job.is_log, job.wanted, job.tolerance);
        }
        if (is_value) values.close(place);
        for (i64 share = 0; share < length && !is_long; share++)
            close(strips[tile.index[share_axis] = share], tile);
    }

    void finish(i64 part) {
        for (i64 i = 0; i < strip_count; i++)
            for (auto& sink : strips[i].sinks) sink.finish(part);
    }

    const DensityJob& job;
    const bool is_long;
    D density;
    L lane_numbers;
    Source<double> cotangent;
    Sink<double> values;
    std::unique_ptr<Strip[]> strips;
    std::unique_ptr<Prepared[]> prepared;
    i64 strip_count, room, ready = 0;
    const char* parameters = nullptr;

    // Where each() is.
    Place tile;
    Strip* strip;
    i64 batch;
    int at, offset;
    u32 opened = 0;
};

}  // namespace ar
