// The Wald log-density. The inputs are x, mean and scale.
#pragma once

#include "../densities/common/kernels.h"
#include "log_gamma.h"

namespace ar::special {

template <class Real> struct wald_logpdf : Map<3, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b110, quickly_prepared_inputs = 0b100;
    densities::Divisor<Real> by_mean;
    L root_scale, log_normaliser;
    Mask<Real> valid;

    template <class At> AR_INLINE void prepare(const At& at, u32 changed) {
        L mean = at.input(1), scale = at.input(2);
        valid = densities::is_positive<Real>(mean) & densities::is_positive<Real>(scale);
        if (changed & 0b010) by_mean.prepare(mean);
        if (!(changed & 0b100)) return;
        root_scale = sqrt(scale);
        log_normaliser = densities::quick_log<Real>(root_scale) - log_root_two_pi<Real>;
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), miss = by_mean.divide(x - at.input(1)) * root_scale;
        L power = Real(-1.5) * densities::quick_log<Real>(x);
        L value = fma(Real(-0.5) * miss, miss / x, log_normaliser + power);
#if AR_FLOAT64
        if constexpr (!is_double<Real>) {
            Mask<Real> cancels = abs(log_normaliser) + abs(power) > 12 * max(abs(value), 1);
            if (!densities::as_usual(!cancels))
                value = where(cancels, at.template in_float64<wald_logpdf<double>>(0), value);
        }
#endif
        if (!densities::as_usual(valid & is_finite(value))) value = mended(value, x, at.input(1));
        at.emit(0, value);
    }

    // The deviate's factors come in an order in which only the deviate itself overflows.
    AR_LARGE L mended(L value, L x, L mean) const {
        L excess = (x - mean) / mean, rest = fma(log(x), Real(-1.5), log_normaliser);
        L deviate =
            where(is_finite(excess), root_scale / sqrt(x) * excess, root_scale * sqrt(x) / mean);
        value = where(is_finite(value), value, fma(Real(-0.5) * deviate, deviate, rest));
        return where(valid & densities::is_positive<Real>(x), value,
                     densities::value_outside<Real>(valid, x, -infinity<Real>()));
    }
};

}  // namespace ar::special
