// The terms of densities in saddle-point form. Log-gammas and powers that would cancel are replaced
// by what is left of them: a deviance, which is 0 at the mode, and the error of Stirling's formula
// (DLMF 5.11.1). Loader, "Fast and accurate computation of binomial probabilities" (2000).
//
// A ratio comes with its excess, ratio - 1 to full precision, and with `far_log()`, its logarithm
// taken factor by factor, for where it overflows or underflows.
#pragma once

#include "../../special/log_gamma.h"

namespace ar::densities {

// Positive, finite and not subnormal.
template <class Real> AR_INLINE Mask<Real> is_regular(Lanes<Real> x) {
    return (x >= Real(Format<Real>::least_normal)) & (x <= Real(Format<Real>::largest));
}

// all(mask), for a test whose failure is rare. The hint keeps spills out of the usual path.
template <class M> AR_INLINE bool as_usual(M mask) { return __builtin_expect(all(mask), 1); }

template <class Real> AR_INLINE Lanes<Real> zero_if(Mask<Real> mask, Lanes<Real> x) {
    return where(mask, Lanes<Real>(0), x);
}

// log(1 + excess) - excess. Away from 1 both terms come from the ratio, so that its rounding errors
// cancel as they do.
template <class Real> AR_INLINE Lanes<Real> log1pmx(Lanes<Real> ratio, Lanes<Real> excess) {
    auto parts = Factored<Real>::of(ratio);
    auto near_one = parts.exponent == 0;
    auto linear = fma(parts.exponent, log2_high<Real>, parts.fraction - (ratio - 1));
    parts.fraction = where(near_one, excess, parts.fraction);
    return linear + fma(parts.exponent, log2_low<Real>, parts.curvature());
}

template <class Real> AR_LARGE Lanes<Real> outlined_log1pmx(Lanes<Real> ratio, Lanes<Real> excess) {
    return log1pmx<Real>(ratio, excess);
}

template <class Real, class FarLog>
AR_INLINE Lanes<Real> log_of_ratio(Lanes<Real> ratio, Lanes<Real> excess, FarLog far_log) {
    auto parts = Factored<Real>::of(ratio);
    parts.fraction = where(parts.exponent == 0, excess, parts.fraction);
    auto value = parts.log();
    Mask<Real> regular = is_regular<Real>(ratio);
    return as_usual(regular) ? value : where(regular, value, far_log());
}

// x log(x / mean) + mean - x, for the ratio mean / x and residual = x - mean.
template <class Real, class FarLog>
AR_INLINE Lanes<Real> deviance(Lanes<Real> x, Lanes<Real> residual, Lanes<Real> ratio,
                               Lanes<Real> excess, FarLog far_log) {
    auto value = where(x == 0, -residual, -x * outlined_log1pmx<Real>(ratio, excess));
    Mask<Real> regular = is_regular<Real>(ratio) | (x == 0);
    return as_usual(regular) ? value : where(regular, value, -x * far_log() - residual);
}

// a - (a + b) p, as a (1 - p) - b p with the rounding errors of 1 - p and of b p put back.
template <class Real>
AR_INLINE Lanes<Real> binomial_residual(Lanes<Real> a, Lanes<Real> b, Lanes<Real> p) {
    auto q = 1 - p, product = b * p;
    return fma(a, q, -product) + fma(a, (1 - q) - p, fma(b, -p, product));
}

// The logarithm of the standard gamma density at its centre, max(shape, 1).
template <class Real> AR_LARGE Lanes<Real> log_gamma_density_at_centre(Lanes<Real> shape) {
    auto centre = max(shape, 1), log_centre = log_regular(centre);
    auto value = fma(log_centre, Real(-0.5), -log_root_two_pi<Real> - stirling_series(1 / centre));
    auto small = shape < stirling_start<Real>;
    if (!any(small)) return value;
    return where(small, fma(shape - 1, log_centre, -centre) - log_gamma_small(shape), value);
}

// The standard gamma density, measured from its centre.
template <class Real> struct GammaFactor {
    Lanes<Real> power, centre, inverse, linear_coefficient, at_centre;

    AR_INLINE void prepare(Lanes<Real> shape) {
        power = shape - 1;
        centre = max(shape, 1);
        inverse = 1 / centre;
        linear_coefficient = min(shape - 2, -1);
        at_centre = log_gamma_density_at_centre<Real>(shape);
    }

    // The log-density at y, less `at_centre`, given deviation = y - centre.
    template <class FarLog>
    AR_INLINE Lanes<Real> log_kernel(Lanes<Real> y, Lanes<Real> deviation, FarLog far_log_y) const {
        auto ratio = y * inverse, excess = deviation * inverse;
        auto value = fma(power, log1pmx<Real>(ratio, excess), linear_coefficient * excess);
        // The second term may be twice the whole.
        Mask<Real> fits = (ratio >= Real(Format<Real>::least_normal)) &
                          (ratio <= Real(Format<Real>::largest / 4));
        if (as_usual(fits)) return value;
        return where(fits, value, far_log_kernel(power, centre, y, deviation, far_log_y()));
    }

    static AR_LARGE Lanes<Real> far_log_kernel(Lanes<Real> power, Lanes<Real> centre, Lanes<Real> y,
                                               Lanes<Real> deviation, Lanes<Real> log_y) {
        auto log_ratio = log_y - log(centre);
        auto value = zero_if<Real>(power == 0, power * log_ratio) - deviation;
        // Beside a large shape, y may overflow while its ratio does not.
        Mask<Real> overflows = (power > 0) & !is_finite(y);
        if (!any(overflows)) return value;
        auto excess = where(is_finite(deviation), deviation / centre, expm1(log_ratio));
        auto near = fma(power, outlined_log1pmx<Real>(1 + excess, excess), -excess);
        return where(overflows, where(is_finite(excess), near, -excess), value);
    }
};

}  // namespace ar::densities
