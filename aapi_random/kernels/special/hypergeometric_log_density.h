// The hypergeometric log-probability in saddle-point form, as _generic/hypergeometric.py has it.
#pragma once

#include "../densities/common/saddle_point.h"
#include "../widest.h"

namespace ar::special {

// a d - b c, to full precision.
template <class Real>
AR_INLINE Lanes<Real> determinant(Lanes<Real> a, Lanes<Real> d, Lanes<Real> b, Lanes<Real> c) {
    auto product = b * c;
    return fma(a, d, -product) + fma(-b, c, product);
}

// Inputs: k, ngood, nbad and nsample.
template <class Real> struct HypergeometricLogDensity : Map<4, 1> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, value(at.input(0), at.input(1), at.input(2), at.input(3)));
    }

    static AR_INLINE Mask<Real> is_valid(L good, L bad, L n) {
        using densities::is_count;
        return is_count<Real>(good) & is_count<Real>(bad) & is_count<Real>(n) &
               (max(good, bad) <= Real(0x1p61f)) & (n - good <= bad);
    }

    static AR_LARGE L value(L k, L good, L bad, L n) {
        Mask<Real> valid = is_valid(good, bad, n);
        Mask<Real> inside =
            valid & densities::is_count<Real>(k) & (k >= n - bad) & (k <= min(good, n));
        L a = k, b = good - k, c = n - k, d = max(bad - c, 0);
        Mask<Real> swaps = min(b, c) < min(a, d);
        L first = where(swaps, b, a), second = where(swaps, c, d);
        L found = of_table(min(first, second), max(first, second), where(swaps, a, b),
                           where(swaps, d, c));
        return where(inside, found, densities::value_outside<Real>(valid, k, -infinity<Real>()));
    }

    // The least cell is a, and d is opposite it.
    static AR_INLINE L of_table(L a, L d, L b, L c) {
        L total = (b + d) + (a + c), inverse = 1 / total;
        L surplus = determinant<Real>(a, d, b, c) * inverse;
        L first = (a + b) * inverse, second = (c + d) * inverse, last_mean = second * (b + d);
        L deviances = divergence(a, first * (a + c), surplus) + divergence(d, last_mean, surplus) +
                      divergence(b, first * (b + d), -surplus) +
                      divergence(c, second * (a + c), -surplus);
        L errors = (error(a + b) - error(b)) + (error(a + c) - error(c)) +
                   (error(c + d) - error(d)) + (error(b + d) - error(total)) - error(a);
        L two_pi = 2 * pi<Real>;
        L logarithm = log_regular((a + b) * (a + c) / (b * c) * (last_mean / (two_pi * a * d)));
        if (any(a == 0))
            logarithm = where(a > 0, logarithm,
                              where(d > 0, log1p(-surplus / d), log_regular(two_pi * last_mean)));
        return densities::zero_if<Real>(min(b, c) == 0,
                                        fma(logarithm, Real(0.5), errors) - deviances);
    }

    static AR_LARGE L divergence(L cell, L mean, L surplus) {
        L inverse = 1 / cell;
        return where(cell == 0, mean,
                     -cell * densities::log1pmx<Real>(mean * inverse, -surplus * inverse));
    }
    static AR_LARGE L error(L cell) {
        return densities::zero_if<Real>(cell == 0,
                                        densities::count_stirling_error<Real>(cell, 1 / cell));
    }
};

template <class Real>
using hypergeometric_log_density = InWidestFloat<HypergeometricLogDensity, Real>;

}  // namespace ar::special
