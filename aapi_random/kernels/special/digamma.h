// The digamma function, in parts that keep its differences accurate.
#pragma once

#include "../math/elementary.h"

namespace ar::densities {

// Where the asymptotic series takes over from the recurrence (DLMF 5.5.2).
template <class Real> constexpr Real digamma_start = is_double<Real> ? 8 : 4;

// Calls `use` with the multiples of x^-2, x^-4, ... to which log x - digamma(x) - 1 / (2x) tends
// (DLMF 5.11.2).
template <class Real, class Use> AR_INLINE Lanes<Real> with_digamma_series(Use use) {
    if constexpr (is_double<Real>)
        return use(Real(1) / 12, Real(-1) / 120, Real(1) / 252, Real(-1) / 240, Real(1) / 132,
                   Real(-691) / 32760, Real(1) / 12, Real(-3617) / 8160);
    else return use(Real(1) / 12, Real(-1) / 120, Real(1) / 252, Real(-1) / 240);
}

// digamma(x + 1) = log(base) + rest. A large x is its own base.
template <class Real> struct Digamma {
    Lanes<Real> base, inverse_base, rest;

    static AR_LARGE Digamma of(Lanes<Real> x) {
        auto small = x < digamma_start<Real>;
        auto base = where(small, x + digamma_start<Real>, x), inverse = 1 / base;
        auto z = inverse * inverse;
        auto series =
            with_digamma_series<Real>([&](auto... c) AR_LAMBDA { return polynomial(z, c...); });
        auto rest = fma(z, -series, Real(0.5) * inverse);
        return {base, inverse, any(small) ? where(small, rest - steps(x), rest) : rest};
    }

    // 1 / (x + 1) + ... + 1 / (x + digamma_start), paired from both ends over one denominator.
    static AR_INLINE Lanes<Real> steps(Lanes<Real> x) {
        auto reach = x + (digamma_start<Real> + 1), u = x * reach;
        if constexpr (is_double<Real>) {
            auto outer = (u + 8) * (u + 20), inner = (u + 14) * (u + 18);
            return (x + reach) * 2 * fma(u + 14, inner, (u + 16) * outer) / (outer * inner);
        } else {
            return (x + reach) * 2 * (u + 5) / ((u + 4) * (u + 6));
        }
    }
};

// log x - digamma(x).
template <class Real> AR_LARGE Lanes<Real> log_minus_digamma(Lanes<Real> x) {
    auto parts = Digamma<Real>::of(x);
    auto small = x < digamma_start<Real>;
    if (!any(small)) return parts.inverse_base - parts.rest;
    // Beside 1 / x, the logarithm of a ratio that underflows has only to be finite.
    auto ratio = max(x * parts.inverse_base, Real(Format<Real>::least_normal));
    return (1 / x - parts.rest) + where(small, log(ratio), 0);
}

// A polynomial at u, and its divided difference between u and v.
template <class Real> struct Secant {
    Lanes<Real> value, quotient;
};
template <class Real> AR_INLINE Secant<Real> secant(Lanes<Real>, Lanes<Real>, Real last) {
    return {last, 0};
}
template <class Real, class... Higher>
AR_INLINE Secant<Real> secant(Lanes<Real> u, Lanes<Real> v, Real first, Real next, Higher... rest) {
    auto higher = secant<Real>(u, v, next, rest...);
    return {fma(higher.value, u, first), fma(higher.quotient, v, higher.value)};
}

// (log_minus_digamma(1 / u) - log_minus_digamma(1 / v)) / (u - v), from digamma_start on.
template <class Real> AR_LARGE Lanes<Real> divided_difference(Lanes<Real> u, Lanes<Real> v) {
    auto series = with_digamma_series<Real>(
        [&](auto... c) AR_LAMBDA { return secant<Real>(u * u, v * v, Real(0), c...).quotient; });
    return fma(u + v, series, Real(0.5));
}

}  // namespace ar::densities
