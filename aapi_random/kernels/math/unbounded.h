// Products whose factors, but perhaps not whose value, leave a float's range.
#pragma once

#include "elementary.h"

namespace ar {

// mantissa * 2^exponent, for products and quotients of up to four floats.
template <class Real> struct Unbounded {
    Lanes<Real> mantissa, exponent;

    static AR_INLINE Unbounded of(Lanes<Real> x) {
        auto tiny = abs(x) < Real(Format<Real>::least_normal);
        auto parts = Factored<Real>::of(abs(where(tiny, x * Real(0x1p64f), x)));
        return {where((x != 0) & is_finite(x), flip_sign(1 + parts.fraction, to_bits(x)), x),
                where(tiny, parts.exponent - 64, parts.exponent)};
    }

    AR_INLINE Unbounded times(Lanes<Real> x) const {
        Unbounded other = of(x);
        return {mantissa * other.mantissa, exponent + other.exponent};
    }
    AR_INLINE Unbounded over(Lanes<Real> x) const {
        Unbounded other = of(x);
        return {mantissa / other.mantissa, exponent - other.exponent};
    }

    // The float nearest to this times exp(x).
    AR_INLINE Lanes<Real> times_exp(Lanes<Real> x) const {
        constexpr int bias = Format<Real>::bias, beyond = bias + Format<Real>::fraction_bits + 8;
        x = min(max(x, -5 * beyond), 5 * beyond);
        auto k = floor(fma(x, Real(1.4426950408889634), Real(0.5)));
        auto rest = exp(fma(k, -log2_low<Real>, fma(k, -log2_high<Real>, x)));
        auto power = min(max(exponent + k, -beyond), beyond), part = floor(power / 2);
        return mantissa * rest * power_of_two(part) * power_of_two(power - part);
    }

  private:
    static AR_INLINE Lanes<Real> power_of_two(Lanes<Real> power) {
        return from_bits<Real>(small_to_count(power + Format<Real>::bias)
                               << Format<Real>::fraction_bits);
    }
};

// `plain`, which came from ordinary products, unless leaving the range made it wrong. Errors of
// rounding do not count, nor those of a few subnormal steps.
template <class Real> AR_INLINE Lanes<Real> unless_spoiled(Lanes<Real> plain, Lanes<Real> safe) {
    auto allowed =
        fma(min(abs(plain), abs(safe)), 4096 * Format<Real>::epsilon, from_bits<Real>(64));
    return where(abs(plain - safe) <= allowed, plain, safe);
}

}  // namespace ar
