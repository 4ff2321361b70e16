// One thread's share of a pass of logsumexp_passes.py.
//
// Each sum is dealt out to `parts` threads. With more than one, they leave their partial sums in
// scratch, and further launches merge those until one is left.
#pragma once

#include "kernels/simd/storage.h"
#include "kernels/special/logsumexp.h"

namespace ar::logsumexp {

// Consecutive terms that a thread holds in registers. They fill whole sectors of memory.
constexpr int run_length = 8;
#define AR_EACH_TERM AR_UNROLL for (int i = 0; i < run_length; i++)

// An index along the kept axes and then the summed ones.
template <int kept_rank, int summed_rank> struct Place {
    static constexpr int rank = kept_rank + summed_rank;
    const i64* shape;
    i64 index[rank];

    static AR_INLINE Place of_sum(const i64* shape, u64 sum) {
        Place place = {shape, {}};
        place.template unravel<0, kept_rank>(sum);
        return place;
    }
    AR_INLINE void go_to_term(u64 term) { unravel<kept_rank, rank>(term); }
    AR_INLINE void go_to_next_term() {
        bool carry = true;
        AR_UNROLL for (int axis = rank - 1; axis >= kept_rank; axis--) {
            index[axis] += carry;
            carry = axis > kept_rank && index[axis] == shape[axis];
            index[axis] = carry ? 0 : index[axis];
        }
    }
    AR_INLINE i64 offset(const i64* strides) const {
        i64 offset = 0;
        AR_UNROLL for (int axis = 0; axis < rank; axis++) offset += index[axis] * strides[axis];
        return offset;
    }

    template <int first, int end> AR_INLINE void unravel(u64 flat) {
        AR_UNROLL for (int axis = end - 1; axis > first; axis--) {
            index[axis] = flat % u64(shape[axis]);
            flat /= u64(shape[axis]);
        }
        index[first] = flat;
    }
};

template <class Real, class Stored> struct Array {
    Stored* data;
    const i64* strides;

    template <class At> AR_INLINE Real read(At at) const {
        return from_stored<Real, Stored>(data[at.offset(strides)]);
    }
    template <class At> AR_INLINE void write(At at, Real value) const {
        data[at.offset(strides)] = to_stored<Stored, Real>(value, Narrowing::nearest);
    }
};

template <class Real> struct Constant {
    Real value;
    template <class At> AR_INLINE Real read(At) const { return value; }
};

// Threads count through the parts of a sum first if `along`, so that neighbours read neighbours.
struct Deal {
    i64 sums, parts, along;

    AR_INLINE i64 sum(i64 thread) const { return along ? thread / parts : thread % sums; }
    AR_INLINE i64 part(i64 thread) const { return along ? thread % parts : thread / sums; }
    AR_INLINE i64 thread(i64 sum, i64 part) const {
        return along ? sum * parts + part : part * sums + sum;
    }
};

// The partial sums of a deal's threads, a field after another.
template <class Real> struct Waiting {
    Real* data;
    Deal deal;

    AR_INLINE Sum<Real> read(i64 sum, i64 part) const {
        i64 at = deal.thread(sum, part), count = deal.sums * deal.parts;
        return {data[at], data[count + at], data[2 * count + at]};
    }
    AR_INLINE void write(i64 at, Sum<Real> sum) const {
        i64 count = deal.sums * deal.parts;
        data[at] = sum.peak;
        data[count + at] = sum.lead;
        data[2 * count + at] = sum.rest;
    }
};

// Merges piece(first), piece(first + step) and so on, in two levels to keep the error small.
template <class Real, class Piece>
AR_INLINE Sum<Real> merge_pieces(i64 first, i64 step, i64 end, Piece piece) {
    Sum<Real> total = {-infinity<Real>(), 0, 0};
    while (first < end) {
        Sum<Real> recent = {-infinity<Real>(), 0, 0};
        for (int i = 0; i < 16 && first < end; i++, first += step)
            recent = recent.merged(piece(first));
        total = total.merged(recent);
    }
    return total;
}

// The first `count` terms from a place, each as term_at(place) gives it.
template <class Real, class At, class TermAt>
AR_INLINE Sum<Real> sum_exponentials(At at, i64 count, TermAt term_at) {
    decltype(term_at(at)) terms[run_length] = {};
    Sum<Real> sum = {-infinity<Real>(), 0, 0};
    AR_EACH_TERM if (i < count) {
        terms[i] = term_at(at);
        at.go_to_next_term();
    }
    AR_EACH_TERM if (i < count) sum.peak = raised<Real>(sum.peak, terms[i]);
    AR_EACH_TERM if (i < count) sum.add(terms[i]);
    return sum;
}

template <class Real, class At, class TermAt>
AR_INLINE Sum<Real> sum_values(At at, i64 count, TermAt term_at) {
    Real total = 0;
    AR_EACH_TERM if (i < count) {
        total += term_at(at);
        at.go_to_next_term();
    }
    return {0, 0, total};
}

// What becomes of a whole sum, in the order of _ENDINGS in logsumexp.py.
enum class Ending : int { value, value_and_sign, normaliser, gradient };

template <class Real, class At, class Given, class Out>
AR_INLINE void finish(Ending ending, Sum<Real> sum, At at, Given given, Out out, Out second) {
    if (ending == Ending::gradient) {
        out.write(at, sum.rest + given.read(at));
    } else if (ending == Ending::normaliser) {
        Normaliser<Real> normaliser = sum.normaliser(given.read(at));
        out.write(at, normaliser.peak);
        second.write(at, normaliser.factor);
    } else {
        out.write(at, sum.logarithm(ending == Ending::value_and_sign));
        if (ending == Ending::value_and_sign) second.write(at, sum.sign());
    }
}

}  // namespace ar::logsumexp
