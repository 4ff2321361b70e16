// The gamma density, by its scale.
#pragma once

#include "../digamma.h"
#include "../saddle.h"
#include "../spread.h"

namespace ar::densities {

template <class Real, class Spread> struct Gamma : Density<Real, 2> {
    using L = Lanes<Real>;
    static constexpr int cancellation_limit = 6;
    Spread spread;
    GammaFactor<Real> factor;
    Digamma<Real> digamma;
    L slope_level;

    AR_INLINE L shape() const { return this->parameter[0]; }

    AR_INLINE Mask<Real> check() const {
        return is_positive<Real>(shape()) & is_positive<Real>(this->parameter[1]);
    }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (changed & second_changed) spread.prepare(this->parameter[1], wanted);
        if (wanted & wants_value) {
            if (changed & first_changed) factor.prepare(shape());
            this->level = factor.at_pivot + spread.log_rate;
        }
        if (wanted & wants_first && changed & first_changed) {
            digamma = Digamma<Real>::of(shape());
            slope_level = 1 / shape() - digamma.rest;
        }
    }

    AR_INLINE Mask<Real> supports(L x) const { return is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const {
        auto log_y = [&]() AR_LAMBDA { return spread.log_y(x); };
        return factor.fall(spread.over_scale(x), spread.overshoot(x, factor.pivot), log_y) +
               this->level;
    }

    template <class Give> AR_INLINE void slopes(L x, u32 wanted, Give give) const {
        L overshoot = spread.overshoot(x, shape());
        if (wanted & wants_x) {
            // (shape - 1) / x - 1 / scale cancels near the mode, where the overshoot does not.
            auto plain = (shape() < 2) | (overshoot > shape());
            L top = where(plain, shape() - 1, -1 - overshoot);
            give(0, zero_if<Real>(top == 0, top / abs(x)) - where(plain, spread.over_scale(1), 0));
        }
        if (wanted & wants_first) {
            auto far_log = [&]() AR_LAMBDA { return spread.log_y(x) - log(digamma.base); };
            L ratio = spread.over_scale(x) * digamma.inverse_base;
            L excess = (overshoot - (digamma.base - shape())) * digamma.inverse_base;
            give(1, log_of_ratio<Real>(ratio, excess, far_log) + slope_level);
        }
        if (wanted & wants_second) give(2, spread.slope(x, overshoot));
    }

    AR_INLINE L rise(L x) const {
        return rise_from_edge<Real>(x == 0, shape() - 1, spread.over_scale(spread.over_scale(1)));
    }
};

template <class Real> using gamma = Gamma<Real, ByScale<Real>>;

}  // namespace ar::densities
