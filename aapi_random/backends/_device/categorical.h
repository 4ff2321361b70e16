// The passes of a categorical draw. A thread takes one segment of a row, or in the last pass one
// draw.
#pragma once

#include "kernels/rows/categorical.h"
#include "kernels/simd/storage.h"

namespace ar {

// A table has the length and the step of each axis, from the last to the first.
AR_INLINE i64 offset_in(const i64* table, i64 rank, i64 flat) {
    i64 offset = 0;
    for (i64 axis = 0; axis < rank; flat /= table[2 * axis++])
        offset += flat % table[2 * axis] * table[2 * axis + 1];
    return offset;
}

// Each pass leaves a result for each segment, and the next one takes in those of its row.
template <class Stored> struct Segment {
    Categories categories;
    const Stored* entries;
    i64 step, length, segments;
    // This one's number among all, that of its row's first, and its entries' range.
    i64 own, first, start, end;

    static AR_INLINE Segment of(i64 thread, bool are_logits, const Stored* data, const i64* rows,
                                i64 rank, i64 step, i64 length, i64 width) {
        i64 segments = (length + width - 1) / width, row = thread / segments;
        i64 start = (thread - row * segments) * width;
        return {Categories::of(are_logits, length),
                data + offset_in(rows, rank, row),
                step,
                length,
                segments,
                thread,
                row * segments,
                start,
                min<i64>(start + width, length)};
    }

    AR_INLINE double entry(i64 k) const { return from_stored<double, Stored>(entries[k * step]); }

    AR_INLINE double peak() const {
        double largest = -infinity<double>();
        for (i64 k = start; k < end; k++) largest = max<double>(largest, entry(k));
        return largest;
    }

    AR_INLINE double reference(const double* peaks) const {
        double largest = segments == 1 ? peak() : peaks[first];
        for (i64 i = 1; i < segments; i++) largest = max<double>(largest, peaks[first + i]);
        return categories.reference(largest);
    }

    AR_INLINE void add_up(const double* peaks, double* totals) const {
        double common = reference(peaks);
        SplitWeight<double> sum = {0, 0};
        for (i64 k = start; k < end; k++) sum = sum + categories.weight(entry(k), common);
        totals[2 * own] = sum.coarse, totals[2 * own + 1] = sum.fine;
    }

    AR_INLINE void accumulate(const double* peaks, const double* totals, double* sums) const {
        double common = reference(peaks);
        SplitWeight<double> sum = {0, 0};
        for (i64 i = first; i < own; i++)
            sum = sum + SplitWeight<double>{totals[2 * i], totals[2 * i + 1]};
        for (i64 k = start; k < end; k++) {
            sum = sum + categories.weight(entry(k), common);
            sums[first / segments * length + k] = sum.rounded();
        }
    }
};

// By bisection in a row's running sums. A bad row gives all ones.
AR_INLINE u64 pick_category(const double* sums, i64 length, double uniform) {
    double total = sums[length - 1], point = uniform * total;
    if (!(total > 0)) return ~u64(0);
    i64 low = 0, high = length - 1;
    while (low < high) {
        i64 middle = (low + high) / 2;
        if (sums[middle] <= point) low = middle + 1;
        else high = middle;
    }
    return low;
}

}  // namespace ar
