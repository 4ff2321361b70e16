// One thread's share of a density's pass: one index of the kept axes, and every `parts`-th of the
// summed axes. backends/_density_passes.py plans the pass.
#pragma once

#include "kernels/density.h"
#include "kernels/storage.h"

namespace ar::densities {

template <int rank> struct Index {
    i64 along[rank];

    static AR_INLINE Index of(const i64* shape, u64 flat) {
        Index index;
        AR_UNROLL for (int axis = rank - 1; axis > 0; axis--) {
            index.along[axis] = flat % u64(shape[axis]);
            flat /= u64(shape[axis]);
        }
        index.along[0] = flat;
        return index;
    }
    AR_INLINE i64 offset(const i64* strides) const {
        i64 offset = 0;
        AR_UNROLL for (int axis = 0; axis < rank; axis++) offset += along[axis] * strides[axis];
        return offset;
    }
};

// `layout` holds the lengths or strides of the kept axes, the summed axes and a row of shares.
template <int kept_rank, int summed_rank> struct Place {
    Index<kept_rank> kept;
    Index<summed_rank> summed;
    i64 share;

    AR_INLINE i64 offset(const i64* layout) const {
        return kept.offset(layout) + summed.offset(layout + kept_rank) +
               share * layout[kept_rank + summed_rank];
    }
};

// The kinds of input and output. `Narrow` is the precision that inputs are rounded to.
template <class Narrow> struct Constant {
    Narrow value;
    template <class At> AR_INLINE Narrow read(const At&) const { return value; }
};

template <class Narrow, class Stored> struct Elements {
    Stored* data;
    const i64* strides;

    template <class At> AR_INLINE Narrow read(const At& at) const {
        return from_stored<Narrow, Stored>(data[at.offset(strides)]);
    }
    template <class At, class Real> AR_INLINE void write(const At& at, Real value) {
        data[at.offset(strides)] = to_stored<Stored, Real>(value, Narrowing::nearest);
    }
    AR_INLINE void start(i64, i64) {}
    AR_INLINE void finish() {}
};

struct Unwanted {
    template <class At, class Real> AR_INLINE void write(const At&, Real) {}
    AR_INLINE void start(i64, i64) {}
    AR_INLINE void finish() {}
};

template <class Real> struct PartialSum {
    Real* own;
    Sum<Real> sum;

    AR_INLINE void start(i64 first, i64) { own += first; }
    template <class At> AR_INLINE void write(const At&, Real term) { sum.add(term); }
    AR_INLINE void finish() { *own = sum.high; }
};

// One sum for each share. There are enough parts for each sum to be short.
template <class Real> struct PartialRow {
    Real* own;

    AR_INLINE void start(i64 first, i64 shares) {
        own += first * shares;
        for (i64 share = 0; share < shares; share++) own[share] = 0;
    }
    template <class At> AR_INLINE void write(const At& at, Real term) { own[at.share] += term; }
    AR_INLINE void finish() {}
};

template <class First, class Second, class Third, class Value> struct Outputs {
    First first;
    Second second;
    Third third;
    Value value;

    template <class At, class Real> AR_INLINE void write(int slot, const At& at, Real term) {
        if (slot == 0) first.write(at, term);
        if (slot == 1) second.write(at, term);
        if (slot == 2) third.write(at, term);
    }
};

// A launch covers `kept_count` of the kept indices, from `first_kept`. Neighbouring threads take
// neighbouring parts if `parts_are_dense`, and else neighbouring kept indices.
template <int kept_rank, int summed_rank> struct Pass {
    using At = Place<kept_rank, summed_rank>;
    const i64* shape;
    i64 first_kept, kept_count, summed_count, parts;
    bool parts_are_dense;

    AR_INLINE i64 shares() const { return shape[kept_rank + summed_rank]; }

    // Calls visit(place, is_first) for each of the thread's points.
    template <class Out, class Visit> AR_INLINE void each(i64 thread, Out& out, Visit visit) const {
        i64 kept = parts_are_dense ? thread / parts : thread % kept_count;
        i64 part = parts_are_dense ? thread % parts : thread / kept_count;
        i64 own = part * kept_count + kept;
        out.first.start(own, shares()), out.second.start(own, shares());
        out.third.start(own, shares());
        At at = {Index<kept_rank>::of(shape, first_kept + kept), {}, 0};
        for (i64 summed = part; summed < summed_count; summed += parts) {
            at.summed = Index<summed_rank>::of(shape + kept_rank, summed);
            visit(at, summed == part);
        }
        out.first.finish(), out.second.finish(), out.third.finish();
    }
};

// What is fixed when a kernel is built. Bit i of `moving` says that parameter i changes along the
// summed axes.
template <u32 wanted_, u32 moving_, bool is_log_, bool is_value_> struct Asked {
    static constexpr u32 wanted = wanted_, moving = moving_;
    static constexpr bool is_log = is_log_, is_value = is_value_;
};

template <template <class> class Density, class Real, class Ask, class Job, class Out, class X,
          class Cotangent, class... Parameter>
AR_INLINE void run_elements(i64 thread, Job job, Out out, X xs, Cotangent cotangents,
                            Parameter... parameters) {
    Density<Real> density;
    job.each(thread, out, [&](const typename Job::At& at, bool is_first) AR_LAMBDA {
        if (is_first || Ask::moving) {
            int i = 0;
            ((density.parameter[i++] = parameters.read(at)), ...);
            update<Real>(density, is_first ? all_changed : Ask::moving, Ask::wanted);
        }
        Real x = xs.read(at);
        auto in_float64 = [&]() AR_LAMBDA {
#if AR_FLOAT64
            Density<double> wide;
            AR_UNROLL for (int i = 0; i < int(sizeof...(Parameter)); i++) wide.parameter[i] =
                density.parameter[i];
            update<double>(wide, all_changed, wants_value);
            double logarithm = wide.log_density(x);
            return Real(Ask::is_log ? logarithm : exp(logarithm));
#else
            return x;
#endif
        };
        if constexpr (Ask::is_value)
            out.value.write(at, value_at<Real>(density, x, Ask::is_log, in_float64));
        else
            gradients_at<Real>(density, x, cotangents.read(at), Ask::is_log, Ask::wanted,
                               in_float64,
                               [&](int slot, Real term) AR_LAMBDA { out.write(slot, at, term); });
    });
}

// A row as kernels/densities/dirichlet.h sees it. A thread has no room to keep its prepared terms.
template <class Real, class Prepared, class At, class Out, class X, class Parameter> struct Row {
    i64 length;
    At at;
    Out& out;
    X xs;
    Parameter parameters;

    template <class Visit> AR_INLINE void each(Visit visit) {
        for (at.share = 0; at.share < length; at.share++)
            visit(Real(xs.read(at)), Real(parameters.read(at)), true);
    }
    AR_INLINE void merge(Sum<Real>&) const {}
    template <class Prepare> AR_INLINE Prepared share(Prepare prepare) const {
        Prepared made;
        prepare(made);
        return made;
    }
    AR_INLINE void emit(int slot, Real term) { out.write(slot, at, term); }
};

template <template <class> class Density, class Real, class Ask, class Job, class Out, class X,
          class Cotangent, class Parameter>
AR_INLINE void run_rows(i64 thread, Job job, Out out, X xs, Cotangent cotangents,
                        Parameter parameters, Real tolerance, Real largest) {
    using At = typename Job::At;
    Density<Real> density;
    job.each(thread, out, [&](const At& at, bool is_first) AR_LAMBDA {
        Row<Real, typename Density<Real>::Prepared, At, Out, X, Parameter> row = {
            job.shares(), at, out, xs, parameters};
        if (is_first || Ask::moving) density.prepare(row, Ask::wanted, largest);
        if constexpr (Ask::is_value)
            out.value.write(at, density.value(row, Ask::is_log, tolerance));
        else density.gradients(row, cotangents.read(at), Ask::is_log, Ask::wanted, tolerance);
    });
}

// Adds up every `groups`-th of `parts` rows of partial sums, in one column.
template <class Real, class Stored>
AR_INLINE void add_parts(i64 thread, const Real* sums, i64 parts, i64 length, i64 groups,
                         Stored* out) {
    Sum<Real> sum;
    for (i64 at = thread; at < parts * length; at += groups * length) sum.add(sums[at]);
    out[thread] = to_stored<Stored, Real>(sum.high, Narrowing::nearest);
}

}  // namespace ar::densities
