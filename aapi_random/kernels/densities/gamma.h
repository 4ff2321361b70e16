// The gamma density, by its scale.
#pragma once

#include "../special/digamma.h"
#include "common/saddle_point.h"
#include "common/scale.h"

namespace ar::densities {

template <class Real, class Scaling> struct Gamma : Density<Real, 2> {
    using L = Lanes<Real>;
    static constexpr int cancellation_limit = 6;
    Scaling scaling;
    GammaFactor<Real> factor;
    Digamma<Real> digamma;
    L score_constant;

    AR_INLINE L shape() const { return this->parameter[0]; }

    AR_INLINE Mask<Real> check() const {
        return is_positive<Real>(shape()) & is_positive<Real>(this->parameter[1]);
    }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (changed & second_changed) scaling.prepare(this->parameter[1], wanted);
        if (wanted & wants_value) {
            if (changed & first_changed) factor.prepare(shape());
            this->log_normaliser = factor.at_centre + scaling.log_rate;
        }
        if (wanted & wants_first && changed & first_changed) {
            digamma = Digamma<Real>::of(shape());
            score_constant = 1 / shape() - digamma.rest;
        }
    }

    AR_INLINE Mask<Real> supports(L x) const { return is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const {
        auto log_y = [&]() AR_LAMBDA { return scaling.log_y(x); };
        return factor.log_kernel(scaling.over_scale(x), scaling.deviation(x, factor.centre),
                                 log_y) +
               this->log_normaliser;
    }

    template <class Give> AR_INLINE void scores(L x, u32 wanted, Give give) const {
        L deviation = scaling.deviation(x, shape());
        if (wanted & wants_x) {
            // (shape - 1) / x - 1 / scale cancels near the mode, where the deviation does not.
            auto plain = (shape() < 2) | (deviation > shape());
            give(0, scaling.score_in_x(where(plain, shape() - 1, -1 - deviation), x, plain));
        }
        if (wanted & wants_first) {
            auto far_log = [&]() AR_LAMBDA { return scaling.log_y(x) - log(digamma.base); };
            L ratio = scaling.over_scale(x) * digamma.inverse_base;
            L excess = (deviation - (digamma.base - shape())) * digamma.inverse_base;
            // At 0 the logarithm wins, even if the constant has overflowed.
            give(1, log_of_ratio<Real>(ratio, excess, far_log) +
                        zero_if<Real>(x == 0, score_constant));
        }
        if (wanted & wants_second) give(2, scaling.score(x, shape(), deviation));
    }

    AR_INLINE L boundary_derivative(L x) const {
        return power_derivative_at_zero<Real>(x == 0, shape() - 1,
                                              scaling.over_scale(scaling.over_scale(1)));
    }

    static AR_INLINE Quotient<Real> steep_score(int i, L x, const L* parameter) {
        if (i == 1) return {1, zero_if<Real>(x == 0, parameter[0])};
        return steep_gamma_score<Real, Scaling>(i == 0, x, parameter[0], parameter[1]);
    }
};

template <class Real> using gamma = Gamma<Real, ByScale<Real>>;

}  // namespace ar::densities
