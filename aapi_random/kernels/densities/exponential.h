// The exponential density, by its scale.
#pragma once

#include "../spread.h"

namespace ar::densities {

template <class Real, class Spread> struct Exponential : Density<Real, 1> {
    using L = Lanes<Real>;
    static constexpr bool prepares_quickly = true;
    static constexpr int cancellation_limit = 24;
    Spread spread;

    AR_INLINE Mask<Real> check() const { return is_positive<Real>(this->parameter[0]); }
    AR_INLINE void prepare(u32, u32 wanted) {
        spread.prepare(this->parameter[0], wanted);
        if (wanted & wants_value) this->level = spread.log_rate;
    }

    AR_INLINE Mask<Real> supports(L x) const { return is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const { return this->level - spread.over_scale(x); }

    template <class Give> AR_INLINE void slopes(L x, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, spread.over_scale(-1));
        if (wanted & wants_first) give(1, spread.slope(x, spread.overshoot(x, 1)));
    }
};

template <class Real> using exponential = Exponential<Real, ByScale<Real>>;

}  // namespace ar::densities
