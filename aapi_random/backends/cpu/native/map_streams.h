// Tiles of a map's inputs and outputs: in place where memory allows it, or else buffered.
#pragma once

#include <optional>

#include "lookahead.h"
#include "map_pass.h"
#include "threads.h"

namespace ar::maps {

template <class Real> struct Span {
    const Real* values;
    // All ones, or 0 if one batch stands for every element.
    int varies;
    // Whether these are other elements than the last span's.
    bool changed;

    AR_INLINE Lanes<Real> batch(int at) const {
        fetch_ahead_of(values + (at & varies));
        return load(values + (at & varies));
    }
};

template <class Real> class Source {
  public:
    Source(const Pass& pass, const Walk& walk) : pass(&pass), walk(&walk) {}
    Span<Real> fetch(const Place& place);

  private:
    const Pass* pass;
    const Walk* walk;
    Span<Real> span;
    const char* address = nullptr;
    i64 start;
    int count;
    Column<Real> buffer;
};

template <class Real> class Sink {
  public:
    Sink(const Pass& pass, const Walk& walk) : pass(&pass), walk(&walk) {
        if (walk.is_summed) high.emplace(), low.emplace();
    }
    // Where to put a tile's values, and then to have them written or added to their sums.
    Real* open(const Place& place);
    void close(const Place& place);
    // Writes the sums of one part, for the place that was closed last, and starts anew.
    void finish(i64 part);

  private:
    void put(const Place& place, i64 offset);

    const Pass* pass;
    const Walk* walk;
    bool is_direct, has_sums = false;
    Place last;
    Column<Real> buffer;
    // The two parts of a CompensatedSum.
    std::optional<Column<Real>> high, low;
};

// Gives every lane the sum of them all.
void merge_lanes(CompensatedSum<double>& sum);

// How many tiles pass between two questions whether to stop.
constexpr u32 tiles_between_checks = 256;

// Calls visit(place) for each tile of a task, and finish() when the sums of a place are whole.
template <class Visit, class Finish>
AR_INLINE void for_each_tile(const Pass& pass, const Task& task, int longest, Visit visit,
                             Finish finish) {
    Place place = {{}, 1};
    u32 tiles = 0;
    auto step = [&](int axes) {
        if (pass.lanes != axes) return 1;
        int length = pass.shape[axes].tile_length(place.index[axes], task.end[axes]);
        return place.count = std::min(length, longest);
    };
    i64 &kept = place.index[kept_axes], &summed = place.index[summed_axes];
    for (kept = task.start[kept_axes]; kept < task.end[kept_axes];) {
        int kept_step = step(kept_axes);
        for (summed = task.start[summed_axes]; summed < task.end[summed_axes];) {
            int summed_step = step(summed_axes);
            if (++tiles % tiles_between_checks == 0) check_interrupt();
            visit(place);
            summed += summed_step;
        }
        finish();
        kept += kept_step;
    }
}

}  // namespace ar::maps
