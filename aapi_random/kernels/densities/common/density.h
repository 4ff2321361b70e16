// What a density gives the kernels of kernels.h.
//
// A header in densities/ defines a struct that derives from Density and has:
//   check()                   where `parameter` is good
//   prepare(changed, wanted)  the terms that depend on the parameters alone
//   supports(x)               where x lies in the support, edges included
//   log_density(x)            which need only hold where both of those do
//   scores(x, wanted, give)   likewise, its derivatives: calls give(i, score) for each wanted i,
//                             or give(i, 0, identically_zero)
// It may also hide the defaults of Density.
//
// Bit i of `changed` says that parameter i differs from the last call's. `wanted` has
// `wants_value`, and bit 0 for the score in x and bit 1 + i for that in parameter i.
#pragma once

#include "../../math/elementary.h"

namespace ar::densities {

constexpr u32 wants_x = 1, wants_first = 2, wants_second = 4, wants_value = 1u << 31;
constexpr u32 first_changed = 1, second_changed = 2;
// Marks a score that is 0 by definition, whatever its weight.
constexpr bool identically_zero = true;

template <class Real> struct Quotient {
    Lanes<Real> top, bottom;
};

template <class Real, int count> struct Density {
    static constexpr int parameter_count = count;
    // Float32 keeps its accuracy while the term in x is at most this many times the log-density,
    // or 1. A density whose terms all have one sign leaves it at 0.
    static constexpr int cancellation_limit = 0;
    // Whether prepare() is so short that a call would cost as much.
    static constexpr bool prepares_quickly = false;

    Lanes<Real> parameter[count];
    // The term of the log-density that does not depend on x.
    Lanes<Real> log_normaliser;

    // The density's own derivative in one input, where the density is 0. That input is x, or for a
    // count the parameter that rules out all counts but one at an edge of its range.
    static constexpr int boundary_input = 0;
    AR_INLINE Lanes<Real> boundary_derivative(Lanes<Real>) const { return 0; }

    // Up to its sign, a score that overflows. The density may yet bring it back into range.
    static AR_INLINE Quotient<Real> steep_score(int, Lanes<Real>, const Lanes<Real>*) {
        return {1, 0};
    }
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
// Whether counts add up to a total. Where the floats skip whole numbers, both have been rounded.
template <class Real> AR_INLINE Mask<Real> adds_up(Lanes<Real> sum, Lanes<Real> total) {
    constexpr Real epsilon = Format<Real>::epsilon;
    return abs(sum - total) <= where(total > 2 / epsilon, 2 * epsilon * total, 0);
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

// The derivative of factor u^power at u = 0, for a positive power, and 0 off the edge.
template <class Real>
AR_INLINE Lanes<Real> power_derivative_at_zero(Mask<Real> at_edge, Lanes<Real> power,
                                               Lanes<Real> factor) {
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

}  // namespace ar::densities
