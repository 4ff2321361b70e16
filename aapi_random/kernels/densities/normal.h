// The normal density.
#pragma once

#include "../special/log_gamma.h"
#include "common/kernels.h"

namespace ar::densities {

template <class Real> struct normal : Density<Real, 2> {
    using L = Lanes<Real>;
    static constexpr bool prepares_quickly = true;
    static constexpr int cancellation_limit = 12;
    Divisor<Real> by_scale;
    // Beside a large scale, x - loc is halved so that it stays finite.
    L part, inverse;

    AR_INLINE L loc() const { return this->parameter[0]; }
    AR_INLINE L scale() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return is_finite(loc()) & is_positive<Real>(scale()); }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (!(changed & second_changed)) return;
        by_scale.prepare(scale());
        part = where(scale() > 1, L(Real(0.5)), 1);
        inverse = where(scale() > 1, 2 * by_scale.inverse, by_scale.inverse);
        if (wanted & wants_value)
            this->log_normaliser = -log_root_two_pi<Real> - quick_log<Real>(scale());
    }

    AR_INLINE L standardised(L x) const {
        return fma(x, part, -loc() * part) * by_scale.unit * inverse;
    }

    AR_INLINE Mask<Real> supports(L x) const { return is_finite(x); }
    AR_INLINE L log_density(L x) const {
        L z = standardised(x);
        return fma(Real(-0.5) * z, z, this->log_normaliser);
    }

    template <class Give> AR_INLINE void scores(L x, u32 wanted, Give give) const {
        L z = standardised(x);
        if (wanted & wants_x) give(0, -by_scale.divide(z));
        if (wanted & wants_first) give(1, by_scale.divide(z));
        if (wanted & wants_second) give(2, (z - 1) * by_scale.inverse * (z + 1) * by_scale.unit);
    }

    static AR_INLINE Quotient<Real> steep_score(int i, L x, const L* parameter) {
        L z = (x - parameter[0]) / parameter[1];
        return {i == 2 ? (z - 1) * (z + 1) : z, parameter[1]};
    }
};

}  // namespace ar::densities
