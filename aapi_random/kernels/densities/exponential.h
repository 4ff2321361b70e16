// The exponential density, by its scale.
#pragma once

#include "common/scale.h"

namespace ar::densities {

template <class Real, class Scaling> struct Exponential : Density<Real, 1> {
    using L = Lanes<Real>;
    static constexpr bool prepares_quickly = true;
    static constexpr int cancellation_limit = 24;
    Scaling scaling;

    AR_INLINE Mask<Real> check() const { return is_positive<Real>(this->parameter[0]); }
    AR_INLINE void prepare(u32, u32 wanted) {
        scaling.prepare(this->parameter[0], wanted);
        if (wanted & wants_value) this->log_normaliser = scaling.log_rate;
    }

    AR_INLINE Mask<Real> supports(L x) const { return is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const { return this->log_normaliser - scaling.over_scale(x); }

    template <class Give> AR_INLINE void scores(L x, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, scaling.over_scale(-1));
        if (wanted & wants_first) give(1, scaling.score(x, 1, scaling.deviation(x, 1)));
    }

    static AR_INLINE Quotient<Real> steep_score(int i, L x, const L* parameter) {
        if (i == 0) return {1, parameter[0]};
        return steep_gamma_score<Real, Scaling>(false, x, 1, parameter[0]);
    }
};

template <class Real> using exponential = Exponential<Real, ByScale<Real>>;

}  // namespace ar::densities
