// The log-normal log-density. The inputs are x, mean and sigma.
#pragma once

#include "../densities/common/kernels.h"
#include "log_gamma.h"

namespace ar::special {

template <class Real> struct lognormal_logpdf : Map<3, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b100, quickly_prepared_inputs = 0b100;
    densities::Divisor<Real> by_sigma;
    L log_normaliser;
    // How much z magnifies a rounding, and how large a z that can hide.
    L growth, blur;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        by_sigma.prepare(at.input(2));
        growth = by_sigma.divide(3), blur = growth * Format<Real>::epsilon;
        log_normaliser = -log_root_two_pi<Real> - densities::quick_log<Real>(at.input(2));
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), mean = at.input(1);
        Mask<Real> tiny = x < Real(Format<Real>::least_normal);
        auto parts = Factored<Real>::of(where(tiny, x * Real(0x1p64f), x));
        L exponent = where(tiny, parts.exponent - 64, parts.exponent);
        // The mean meets the exact parts of log x first, so a narrow law loses nothing to its size.
        L rest = fma(exponent, log2_low<Real>, parts.curvature());
        L z = by_sigma.divide((fma(exponent, log2_high<Real>, -mean) + parts.fraction) + rest);
        L log_x = fma(exponent, log2_high<Real>, parts.fraction + rest);
        L value = fma(Real(-0.5) * z, z, log_normaliser - log_x);
#if AR_FLOAT64
        if constexpr (!is_double<Real>) {
            // Its error, in units of rounding.
            L error = fma(abs(rest) * growth, abs(z) + blur, abs(log_normaliser) + abs(log_x));
            Mask<Real> cancels = error >= 12 * max(abs(value), 1);
            if (!densities::as_usual(!cancels))
                value = where(cancels, at.template in_float64<lognormal_logpdf<double>>(0), value);
        }
#endif
        Mask<Real> valid = is_finite(mean) & is_finite(log_normaliser);
        at.emit(0, where(valid & densities::is_positive<Real>(x), value,
                         densities::value_outside<Real>(valid, x, -infinity<Real>())));
    }
};

}  // namespace ar::special
