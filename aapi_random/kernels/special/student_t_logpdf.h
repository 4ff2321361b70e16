// The logarithm of Student's t density at (x, df, loc, scale).
#pragma once

#include "../densities/common/kernels.h"
#include "log_gamma.h"

namespace ar::special {

template <class Real> struct student_t_logpdf : Map<4, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b1010;
    L at_centre, log_scale, inverse_df, power;
    densities::Divisor<Real> by_scale;

    template <class At> AR_INLINE void prepare(const At& at, u32 changed) {
        L df = at.input(1), scale = at.input(3), nan = not_a_number<Real>();
        if (changed & 0b10) {
            at_centre = where(densities::is_positive<Real>(df), log_density_at_zero(df), nan);
            inverse_df = 1 / df, power = fma(df, Real(-0.5), Real(-0.5));
        }
        if (changed & 0b1000) {
            log_scale = where(densities::is_positive<Real>(scale), log(scale), nan);
            by_scale.prepare(scale);
        }
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L z = by_scale.divide(at.input(0) - at.input(2)), u = z * inverse_df * z, sum = 1 + u;
        auto parts = Factored<Real>::of(sum);
        parts.fraction = where(parts.exponent == 0, u, parts.fraction);
        L logarithm = parts.log();
        if (!densities::as_usual(is_finite(sum)))
            logarithm = where(is_finite(sum), logarithm,
                              far_logarithm(at.input(0), at.input(1), at.input(2), log_scale));
        at.emit(0, fma(power, logarithm, at_centre - log_scale));
    }

    // With h = df / 2, log(Gamma(h + 1/2) / Gamma(h)) - log(h) / 2 has the series of DLMF 5.11.8.
    static AR_INLINE L log_density_at_zero(L df) {
        constexpr int steps = int(stirling_start<Real>);
        Mask<Real> small = df < 2 * steps;
        L moved = where(small, df + 2 * steps, df), u = 2 / moved, top = 1, bottom = df + 1;
        L series = polynomial(u * u, Real(-1) / 8, Real(1) / 192, Real(-1) / 640, Real(17) / 14336,
                              Real(-31) / 18432, Real(691) / 180224, Real(-5461) / 425984,
                              Real(929569) / 15728640);
        L value = fma(u, series, -log_root_two_pi<Real>);
        if (!any(small)) return value;
        AR_UNROLL for (int k = 1; k < steps; k++) {
            top = top * (df + 2 * k), bottom = bottom * (df + (2 * k + 1));
        }
        L ratio = top / bottom, factor = ratio * ratio * moved, logarithm = log(factor * df);
        if (Mask<Real> fits = df >= Real(Format<Real>::least_normal); !densities::as_usual(fits))
            logarithm = where(fits, logarithm, log(factor) + log(df));
        return where(small, fma(logarithm, Real(0.5), value), value);
    }

    // log(1 + z^2 / df), from factors that cannot overflow.
    static AR_LARGE L far_logarithm(L x, L df, L loc, L log_scale) {
        L log_halved = log(abs(x / 2 - loc / 2)) + Real(0.6931471805599453);
        L log_z = where(is_finite(x - loc), log(abs(x - loc)), log_halved) - log_scale;
        L exponent = where(is_finite(loc), 2 * log_z - log(df), not_a_number<Real>());
        return max(exponent, 0) + log1p(exp(-abs(exponent)));
    }
};

}  // namespace ar::special
