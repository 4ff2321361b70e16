// Tiles of a density's inputs and outputs: in place where memory allows it, or else buffered.
#pragma once

#include "density_job.h"
#include "kernels/density.h"
#include "lookahead.h"

namespace ar {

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
    Source() {}
    void bind(const DensityJob& to, const Walk& along) { job = &to, walk = &along; }
    Span<Real> fetch(const Place& place);

  private:
    const DensityJob* job;
    const Walk* walk;
    Span<Real> span;
    const char* address = nullptr;
    i64 start;
    int count;
    Column<Real> buffer;
};

template <class Real> class Sink {
  public:
    Sink() {}
    void bind(const DensityJob& to, const Walk& along) { job = &to, walk = &along; }
    // Where to put a tile's values, and then to have them written or added to their sums.
    Real* open(const Place& place);
    void close(const Place& place);
    // Writes the sums of one part, for the place that was closed last, and starts anew.
    void finish(i64 part);

  private:
    using Sum = densities::Sum<Real>;
    static constexpr int batches = tile_size / lane_count<Real>;

    void put(const Place& place, i64 offset);

    const DensityJob* job;
    const Walk* walk;
    bool is_direct, has_sums = false;
    Place last;
    Column<Real> buffer;
    // In a union, so that they are cleared only when they are used.
    union {
        Sum sums[batches];
    };
};

// Gives every lane the sum of them all.
template <class Real> void merge_lanes(densities::Sum<Real>& sum);

// Calls visit(place) for each tile of a task, and finish() when the sums of a place are whole.
template <class Visit, class Finish>
AR_INLINE void for_each_tile(const DensityJob& job, const DensityTask& task, int longest,
                             Visit visit, Finish finish) {
    Place place = {{}, 1};
    auto step = [&](int axes) {
        if (job.lanes != axes) return 1;
        int length = job.shape[axes].tile_length(place.index[axes], task.end[axes]);
        return place.count = std::min(length, longest);
    };
    i64 &kept = place.index[kept_axes], &summed = place.index[summed_axes];
    for (kept = task.start[kept_axes]; kept < task.end[kept_axes];) {
        int kept_step = step(kept_axes);
        for (summed = task.start[summed_axes]; summed < task.end[summed_axes];) {
            int summed_step = step(summed_axes);
            visit(place);
            summed += summed_step;
        }
        finish();
        kept += kept_step;
    }
}

}  // namespace ar
