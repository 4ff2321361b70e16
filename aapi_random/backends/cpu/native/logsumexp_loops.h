// The SIMD loops over one block.
#pragma once

#include <cstdint>

#include "kernels/special/logsumexp.h"
#include "logsumexp_views.h"

namespace ar::logsumexp {

// One Sum for each element of a span of the kept axes.
template <class Real> struct Sums {
    alignas(64) Real peak[tile_size], lead[tile_size], rest[tile_size];

    AR_INLINE Sum<Real> batch(int at) const {
        return {load(peak + at), load(lead + at), load(rest + at)};
    }
    AR_INLINE void set(int at, const Sum<Real>& sum) {
        store<Real>(peak + at, sum.peak);
        store<Real>(lead + at, sum.lead);
        store<Real>(rest + at, sum.rest);
    }
    void pad(int count) {
        for (Real* part : {peak, lead, rest})
            std::fill(part + count, part + padded(count), Real(1));
    }
    void merge(const Sums& later, int count) {
        for (int at = 0; at < count; at += lane_count<Real>)
            set(at, batch(at).merged(later.batch(at)));
    }
};

// A view, with the distance in bytes to the same place in the block that will be read next.
template <class Real> struct Stream : View<Real> {
    std::uintptr_t ahead;

    AR_INLINE void prefetch(int row, int lane) const {
        auto next = reinterpret_cast<std::uintptr_t>(this->address(row, lane)) + ahead;
        for (unsigned line = 0; line < sizeof(Lanes<Real>); line += 64)
            __builtin_prefetch(reinterpret_cast<const char*>(next + line), 0, 2);
    }
};

// The kinds of term. Given a mask, they drop the lanes outside it.
template <class Real> struct Unweighted {
    Stream<Real> a;
    AR_INLINE Lanes<Real> operator()(int row, int lane) const { return a.batch(row, lane); }
    AR_INLINE Lanes<Real> operator()(int row, int lane, const Mask<Real>& counted) const {
        return where(counted, a.batch(row, lane), -infinity<Real>());
    }
    AR_INLINE void prefetch(int row, int lane) const { a.prefetch(row, lane); }
};

// Unweighted terms that are also stored, over exp(peak), as they are added.
template <class Real> struct Recorded : Unweighted<Real> {
    Stream<Real> to;

    AR_INLINE void prefetch(int row, int lane) const {
        this->a.prefetch(row, lane);
        to.prefetch(row, lane);
    }
};

template <class Real> struct Weighted {
    Stream<Real> a, b;
    AR_INLINE Term<Real> operator()(int row, int lane) const {
        return Term<Real>::balanced(a.batch(row, lane), b.batch(row, lane));
    }
    AR_INLINE Term<Real> operator()(int row, int lane, const Mask<Real>& counted) const {
        return Term<Real>::balanced(a.batch(row, lane), where(counted, b.batch(row, lane), 0));
    }
    AR_INLINE void prefetch(int row, int lane) const {
        a.prefetch(row, lane);
        b.prefetch(row, lane);
    }
};

// Calls visit(lane) for batches that cover a row. The last overlaps the one before it, so that
// nothing past the row's end is read.
template <class Real, class Visit> AR_INLINE void each_batch(int width, Visit visit) {
    int last = std::max(width - lane_count<Real>, 0);
    for (int lane = 0; lane < width; lane += lane_count<Real>) visit(std::min(lane, last));
}

// A row as whole batches up to `whole`, and then the `counted` lanes of a batch at `last`.
template <class Real> struct RowEnd {
    int whole, last;
    bool is_ragged;
    Mask<Real> counted;

    explicit RowEnd(int width)
        : whole(width - width % lane_count<Real>),
          last(std::max(width - lane_count<Real>, 0)),
          is_ragged(whole < width) {
        Real lanes[lane_count<Real>];
        for (int i = 0; i < lane_count<Real>; i++) lanes[i] = Real(last + i);
        counted = (load(lanes) >= whole) & (load(lanes) < width);
    }
};

// Combines a batch's lanes pairwise.
template <class Real, class Combine>
AR_INLINE Real fold(const Lanes<Real>& lanes, Combine combine) {
#ifdef AR_REGISTER_BYTES
    auto both = combine(lanes.part[0], lanes.part[1]);
    if constexpr (registers == 4) both = combine(both, combine(lanes.part[2], lanes.part[3]));
    constexpr int count = lane_count<Real> / registers;
    Real values[count];
    std::memcpy(values, &both, sizeof both);
    _Pragma("GCC unroll 4") for (int half = count / 2; half > 0; half /= 2)
        _Pragma("GCC unroll 8") for (int i = 0; i < half; i++) values[i] =
            combine(values[i], values[i + half]);
    return values[0];
#else
    return lanes;
#endif
}
template <class Real> AR_INLINE Real total_of(const Lanes<Real>& lanes) {
    return fold<Real>(lanes, [](auto x, auto y) { return x + y; });
}

// Adds the terms that for_each(add) gives as add(row, lane, term) to a sum whose peak is theirs.
template <class Terms, class Real, class ForEach>
AR_INLINE void add_terms(const Terms& terms, Sum<Real>& sum, ForEach for_each) {
    if constexpr (same_type<Terms, Weighted<Real>>) {
        for_each([&](int, int, const Term<Real>& term) AR_LAMBDA { sum.add(term); });
    } else if constexpr (same_type<Terms, Recorded<Real>>) {
        // Only the logarithm needs a separate lead.
        if (all(is_finite(sum.peak)))
            for_each([&](int row, int lane, const Lanes<Real>& term) AR_LAMBDA {
                store<Real>(terms.to.address(row, lane), sum.add_to_rest(term));
            });
        else
            for_each([&](int row, int lane, const Lanes<Real>& term)
                         AR_LAMBDA { store<Real>(terms.to.address(row, lane), sum.add(term)); });
    } else if (all(sum.can_merge_lead())) {
        for_each([&](int, int, const Lanes<Real>& term) AR_LAMBDA { sum.add_to_rest(term); });
    } else {
        for_each([&](int, int, const Lanes<Real>& term) AR_LAMBDA { sum.add(term); });
    }
}

template <class Real, class Terms>
void sum_each_row(const Terms terms, int depth, int width, Sums<Real>& sums) {
    const RowEnd<Real> end(width);
    for (int row = 0; row < depth; row++) {
        Lanes<Real> peaks = -infinity<Real>();
        for (int lane = 0; lane < end.whole; lane += lane_count<Real>)
            peaks = raised<Real>(peaks, terms(row, lane));
        if (end.is_ragged) peaks = raised<Real>(peaks, terms(row, end.last, end.counted));
        sums.peak[row] = fold<Real>(peaks, [](auto x, auto y) { return x > y ? x : y; });
    }
    for (int row = 0; row < depth; row++) {
        Sum<Real> sum = {sums.peak[row], 0, 0};
        add_terms(terms, sum, [&](auto add) AR_LAMBDA {
            // First, so that what is stored for its dropped lanes is then overwritten.
            if (end.is_ragged) add(row, end.last, terms(row, end.last, end.counted));
            for (int lane = 0; lane < end.whole; lane += lane_count<Real>) {
                terms.prefetch(row, lane);
                add(row, lane, terms(row, lane));
            }
        });
        sums.lead[row] = total_of<Real>(sum.lead);
        sums.rest[row] = total_of<Real>(sum.rest);
    }
}

template <class Real, class Terms>
void sum_each_lane(const Terms terms, int depth, int width, Sums<Real>& sums) {
    // Memory prefers the next block to be asked for row by row.
    int next_row = 0, next_lane = 0;
    each_batch<Real>(width, [&](int lane) AR_LAMBDA {
        Sum<Real> sum = {-infinity<Real>(), 0, 0};
        for (int row = 0; row < depth; row++) sum.peak = raised<Real>(sum.peak, terms(row, lane));
        add_terms(terms, sum, [&](auto add) AR_LAMBDA {
            for (int row = 0; row < depth; row++) {
                terms.prefetch(next_row, next_lane);
                next_lane += lane_count<Real>;
                if (next_lane >= width) next_row++, next_lane = 0;
                add(row, lane, terms(row, lane));
            }
        });
        sums.set(lane, sum);
    });
}

template <class Real>
void total_each_row(const View<Real> values, int depth, int width, Sums<Real>& sums) {
    const RowEnd<Real> end(width);
    for (int row = 0; row < depth; row++) {
        Lanes<Real> total = where(end.counted, values.batch(row, end.last), 0);
        for (int lane = 0; lane < end.whole; lane += lane_count<Real>)
            total = total + values.batch(row, lane);
        sums.peak[row] = sums.lead[row] = 0;
        sums.rest[row] = total_of<Real>(total);
    }
}

template <class Real>
void total_each_lane(const View<Real> values, int depth, int width, Sums<Real>& sums) {
    each_batch<Real>(width, [&](int lane) AR_LAMBDA {
        Lanes<Real> total = 0;
        for (int row = 0; row < depth; row++) total = total + values.batch(row, lane);
        sums.set(lane, {0, 0, total});
    });
}

// Sets each batch of a block to compute(row, lane).
template <class Real, class Compute>
void fill(const Stream<Real> to, int depth, int width, const Compute compute) {
    for (int row = 0; row < depth; row++)
        each_batch<Real>(width, [&](int lane) AR_LAMBDA {
            to.prefetch(row, lane);
            store<Real>(to.address(row, lane), compute(row, lane));
        });
}

// Multiplies a block in place by a view of factors, of which 0 wins over NaN.
template <class Real>
void scale(const Stream<Real> values, int depth, int width, const View<Real> factors) {
    int last = std::max(width - lane_count<Real>, 0);
    auto scaled = [&](int row, int lane) AR_LAMBDA {
        Lanes<Real> factor = factors.batch(row, lane);
        return unless<Real>(factor == 0, values.batch(row, lane) * factor);
    };
    for (int row = 0; row < depth; row++) {
        Lanes<Real> end = scaled(row, last);
        for (int lane = 0; lane < last; lane += lane_count<Real>) {
            values.prefetch(row, lane);
            store<Real>(values.address(row, lane), scaled(row, lane));
        }
        store<Real>(values.address(row, last), end);
    }
}

}  // namespace ar::logsumexp
