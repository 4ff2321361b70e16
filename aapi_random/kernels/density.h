// What a density gives the drivers, and the rules that all follow outside their support.
//
// A header in densities/ defines a struct that derives from Density and has:
//   check()                   where `parameter` is good
//   prepare(changed, wanted)  the terms that depend on the parameters alone
//   supports(x)               where x lies in the support, edges included
//   log_density(x)            which need only hold where both of those do
//   slopes(x, wanted, give)   likewise; calls give(i, slope) for each wanted i, or give(i, 0, flat)
// Bit i of `changed` says that parameter i differs from the last call's. `wanted` has
// `wants_value`, and bit 0 for the slope in x and bit 1 + i for that in parameter i.
#pragma once

#include "elementary.h"

namespace ar::densities {

constexpr u32 wants_x = 1, wants_first = 2, wants_second = 4, wants_value = 8;
constexpr u32 first_changed = 1, second_changed = 2, all_changed = 3;
// Marks a slope that is 0 by definition, whatever its weight.
constexpr bool flat = true;

template <class Real, int count> struct Density {
    static constexpr int parameter_count = count;
    static constexpr bool whole_rows = false;
    // Float32 keeps its accuracy while the term in x is at most this many times the log-density,
    // or 1. A density whose terms all have one sign leaves it at 0.
    static constexpr int cancellation_limit = 0;
    // Whether prepare() is so short that a call would cost as much.
    static constexpr bool prepares_quickly = false;

    Lanes<Real> parameter[count];
    Mask<Real> valid;
    // The term of the log-density that does not depend on x.
    Lanes<Real> level;
    // Whether that is large enough for the cancellation limit to matter.
    bool is_tall;

    // The density's own slope in x, where the density is 0.
    AR_INLINE Lanes<Real> rise(Lanes<Real>) const { return 0; }
};

template <class Real> AR_INLINE Mask<Real> is_positive(Lanes<Real> x) {
    return (x > 0) & (x <= Real(Format<Real>::largest));
}
template <class Real> AR_INLINE Mask<Real> is_non_negative(Lanes<Real> x) {
    return (x >= 0) & (x <= Real(Format<Real>::largest));
}
template <class Real> AR_INLINE Mask<Real> is_count(Lanes<Real> x) {
    return is_non_negative<Real>(x) & (floor(x) == x);
}
// Positive, finite and not subnormal.
template <class Real> AR_INLINE Mask<Real> is_regular(Lanes<Real> x) {
    return (x >= Real(Format<Real>::least_normal)) & (x <= Real(Format<Real>::largest));
}

// all(mask), for a test whose failure is rare. The hint keeps spills out of the usual path.
template <class M> AR_INLINE bool as_usual(M mask) { return __builtin_expect(all(mask), 1); }

// log(x), in line wherever x is regular.
template <class Real> AR_INLINE Lanes<Real> quick_log(Lanes<Real> x) {
    return as_usual(is_regular<Real>(x)) ? Factored<Real>::of(x).log() : log(x);
}

template <class Real> AR_INLINE Lanes<Real> zero_if(Mask<Real> mask, Lanes<Real> x) {
    return where(mask, Lanes<Real>(0), x);
}

// The slope of factor u^power at u = 0, for a positive power, and 0 off the edge.
template <class Real>
AR_INLINE Lanes<Real> rise_from_edge(Mask<Real> at_edge, Lanes<Real> power, Lanes<Real> factor) {
    return where(at_edge, where(power < 1, infinity<Real>(), where(power == 1, factor, 0)), 0);
}

// Division by a prepared positive number. The unit keeps a tiny one's inverse finite.
template <class Real> struct Divisor {
    Lanes<Real> unit, inverse;

    AR_INLINE void prepare(Lanes<Real> value) {
        unit = where(value < Real(0x1p-64f), Lanes<Real>(Real(0x1p64f)), 1);
        inverse = 1 / (value * unit);
    }
    AR_INLINE Lanes<Real> divide(Lanes<Real> x) const { return x * unit * inverse; }
};

// A sum in twice the precision. Knuth's two-sum, renormalised so that `high` is the rounded whole.
template <class Real> struct Sum {
    Lanes<Real> high = 0, low = 0;

    AR_INLINE void add(Lanes<Real> term) {
        auto total = high + term, part = total - high;
        auto error = where(is_finite(total), ((high - (total - part)) + (term - part)) + low, 0);
        high = total + error;
        low = error - (high - total);
    }
};

template <class Real, class D>
constexpr bool may_widen = AR_FLOAT64 && !is_double<Real> && D::cancellation_limit > 0;

template <class Real, class D> AR_INLINE void update(D& density, u32 changed, u32 wanted) {
    density.valid = density.check();
    density.prepare(changed, wanted);
    if constexpr (may_widen<Real, D>)
        if (wanted & wants_value)
            density.is_tall = any(abs(density.level) > D::cancellation_limit - 2);
}

// The density or its logarithm, wherever x is supported and the parameters are good. Where float32
// would lose its accuracy, `in_float64()` gives the same from a wider computation.
template <class Real, class D, class Wider>
AR_INLINE Lanes<Real> inner_value(const D& density, Lanes<Real> x, bool is_log, Wider in_float64) {
    Lanes<Real> logarithm = density.log_density(x);
    Lanes<Real> value = is_log ? logarithm : Exponentiated<Real>::of(logarithm).value();
    if constexpr (may_widen<Real, D>) {
        if (is_log && !density.is_tall) return value;
        constexpr int limit = D::cancellation_limit;
        auto term = abs(logarithm - density.level);
        // A density's error is relative. It counts where the density or its slope may pass 1.
        Mask<Real> cancels =
            is_log ? term > limit * max(abs(logarithm), 1)
                   : (logarithm + max(density.level, 0) > -2) & (max(term, logarithm) > limit);
        if (!as_usual(!cancels)) value = where(cancels, in_float64(), value);
    }
    return value;
}

// NaN where x is NaN or a parameter is bad, and else `outside`.
template <class Real>
AR_INLINE Lanes<Real> filler(Mask<Real> valid, Lanes<Real> x, Lanes<Real> outside) {
    return where(valid & (x == x), outside, not_a_number<Real>());
}

template <class Real, class D, class Wider>
AR_INLINE Lanes<Real> value_at(const D& density, Lanes<Real> x, bool is_log, Wider in_float64) {
    auto value = inner_value<Real>(density, x, is_log, in_float64);
    Mask<Real> inside = density.valid & density.supports(x);
    if (as_usual(inside)) return value;
    Lanes<Real> nothing = is_log ? -infinity<Real>() : Lanes<Real>(0);
    return where(inside, value, filler<Real>(density.valid, x, nothing));
}

// Calls emit(i, term) with each wanted gradient's term. A point of weight 0 adds nothing, even
// where its slope is infinite.
template <class Real, class D, class Wider, class Emit>
AR_INLINE void gradients_at(const D& density, Lanes<Real> x, Lanes<Real> cotangent, bool is_log,
                            u32 wanted, Wider in_float64, Emit emit) {
    Mask<Real> counted = density.valid & density.supports(x) & (cotangent != 0);
    Lanes<Real> weight = cotangent;
    if (!is_log) weight = weight * inner_value<Real>(density, x, false, in_float64);
    Mask<Real> plain = counted & (weight != 0);
    bool is_plain = all(plain);
    density.slopes(x, wanted, [&](int i, Lanes<Real> slope, bool is_flat = false) AR_LAMBDA {
        Lanes<Real> term = is_flat ? slope : slope * weight;
        if (__builtin_expect(!is_plain, 0)) {
            Lanes<Real> other = 0;
            if (i == 0 && !is_log) other = where(counted, cotangent * density.rise(x), 0);
            term = where(plain, term, filler<Real>(density.valid, x, other));
        }
        emit(i, term);
    });
}

}  // namespace ar::densities
