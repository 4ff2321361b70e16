// The terms of densities in saddle-point form. Log-gammas and powers that would cancel are replaced
// by what is left of them: a deviance, which is 0 at the mode, and the error of Stirling's formula.
// Loader, "Fast and accurate computation of binomial probabilities" (2000).
//
// A ratio comes with its excess, ratio - 1 to full precision, and with `far_log()`, its logarithm
// taken factor by factor, for where it overflows or underflows.
#pragma once

#include "density.h"
#include "special.h"

namespace ar::densities {

// log(ratio) - (ratio - 1). Away from 1 both terms come from the ratio, so that its rounding errors
// cancel as they do.
template <class Real> AR_INLINE Lanes<Real> bend(Lanes<Real> ratio, Lanes<Real> excess) {
    auto parts = Factored<Real>::of(ratio);
    auto near_one = parts.exponent == 0;
    auto linear = fma(parts.exponent, log2_high<Real>, parts.fraction - (ratio - 1));
    parts.fraction = where(near_one, excess, parts.fraction);
    return linear + fma(parts.exponent, log2_low<Real>, parts.curvature());
}

template <class Real> AR_LARGE Lanes<Real> outlined_bend(Lanes<Real> ratio, Lanes<Real> excess) {
    return bend<Real>(ratio, excess);
}

template <class Real, class FarLog>
AR_INLINE Lanes<Real> log_of_ratio(Lanes<Real> ratio, Lanes<Real> excess, FarLog far_log) {
    auto parts = Factored<Real>::of(ratio);
    parts.fraction = where(parts.exponent == 0, excess, parts.fraction);
    auto value = parts.log();
    Mask<Real> regular = is_regular<Real>(ratio);
    return as_usual(regular) ? value : where(regular, value, far_log());
}

template <class Real, class FarLog>
AR_INLINE Lanes<Real> log_of_product(Lanes<Real> product, FarLog far_log) {
    Mask<Real> regular = is_regular<Real>(product);
    auto value = log_regular(product);
    return as_usual(regular) ? value : where(regular, value, far_log());
}

// x log(x / mean) + mean - x, for the ratio mean / x and surplus = x - mean.
template <class Real, class FarLog>
AR_INLINE Lanes<Real> deviance(Lanes<Real> x, Lanes<Real> surplus, Lanes<Real> ratio,
                               Lanes<Real> excess, FarLog far_log) {
    auto value = where(x == 0, -surplus, -x * outlined_bend<Real>(ratio, excess));
    Mask<Real> regular = is_regular<Real>(ratio) | (x == 0);
    return as_usual(regular) ? value : where(regular, value, -x * far_log() - surplus);
}

// The same for the mean total * share, given inverse = 1 / x.
template <class Real>
AR_INLINE Lanes<Real> share_deviance(Lanes<Real> x, Lanes<Real> inverse, Lanes<Real> surplus,
                                     Lanes<Real> total, Lanes<Real> share) {
    return deviance<Real>(x, surplus, total * inverse * share, -surplus * inverse,
                          [&]() AR_LAMBDA { return log(share) + (log(total) - log(x)); });
}

// a - (a + b) p, as a (1 - p) - b p with the rounding errors of 1 - p and of b p put back.
template <class Real>
AR_INLINE Lanes<Real> share_surplus(Lanes<Real> a, Lanes<Real> b, Lanes<Real> p) {
    auto q = 1 - p, product = b * p;
    return fma(a, q, -product) + fma(a, (1 - q) - p, fma(b, -p, product));
}

// stirling_error(k) for k = 1, 2, ..., given 1 / k.
template <class Real>
AR_LARGE Lanes<Real> count_stirling_error(Lanes<Real> k, Lanes<Real> inverse) {
    auto error = stirling_series(inverse);
    if (!any(k < stirling_start<Real>)) return error;
    auto list = [&](int count, Real value) AR_LAMBDA {
        if (count < stirling_start<Real>) error = where(k == count, Lanes<Real>(value), error);
    };
    list(1, Real(0.08106146679532726));
    list(2, Real(0.0413406959554093));
    list(3, Real(0.02767792568499834));
    list(4, Real(0.020790672103765093));
    list(5, Real(0.016644691189821193));
    list(6, Real(0.013876128823070748));
    list(7, Real(0.01189670994589177));
    return error;
}

// The logarithm of the standard gamma density at its pivot, max(shape, 1).
template <class Real> AR_LARGE Lanes<Real> log_gamma_density_at_pivot(Lanes<Real> shape) {
    auto pivot = max(shape, 1), log_pivot = log_regular(pivot);
    auto value = fma(log_pivot, Real(-0.5), -log_root_two_pi<Real> - stirling_series(1 / pivot));
    auto small = shape < stirling_start<Real>;
    if (!any(small)) return value;
    return where(small, fma(shape - 1, log_pivot, -pivot) - log_gamma_small(shape), value);
}

// The standard gamma density, measured from its pivot.
template <class Real> struct GammaFactor {
    Lanes<Real> power, pivot, inverse, tilt, at_pivot;

    AR_INLINE void prepare(Lanes<Real> shape) {
        power = shape - 1;
        pivot = max(shape, 1);
        inverse = 1 / pivot;
        tilt = min(shape - 2, -1);
        at_pivot = log_gamma_density_at_pivot<Real>(shape);
    }

    // The log-density at y, less `at_pivot`, given overshoot = y - pivot.
    template <class FarLog>
    AR_INLINE Lanes<Real> fall(Lanes<Real> y, Lanes<Real> overshoot, FarLog far_log_y) const {
        auto ratio = y * inverse, excess = overshoot * inverse;
        auto value = fma(power, bend<Real>(ratio, excess), tilt * excess);
        Mask<Real> regular = is_regular<Real>(ratio);
        if (as_usual(regular)) return value;
        auto far = zero_if<Real>(power == 0, power * (far_log_y() - log(pivot))) - overshoot;
        return where(regular, value, far);
    }
};

}  // namespace ar::densities
