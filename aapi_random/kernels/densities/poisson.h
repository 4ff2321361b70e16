// The Poisson probability.
#pragma once

#include "common/saddle_point.h"

namespace ar::densities {

template <class Real> struct poisson : Density<Real, 1> {
    using L = Lanes<Real>;
    static constexpr bool prepares_quickly = true;
    Divisor<Real> by_lam;

    AR_INLINE L lam() const { return this->parameter[0]; }

    AR_INLINE Mask<Real> check() const { return is_non_negative<Real>(lam()); }
    AR_INLINE void prepare(u32, u32 wanted) {
        if (wanted & wants_first) by_lam.prepare(lam());
    }

    AR_INLINE Mask<Real> supports(L k) const {
        return is_count<Real>(k) & ((lam() > 0) | (k == 0));
    }
    AR_INLINE L log_density(L k) const {
        L inverse = 1 / k;
        L factorial = fma(log_regular(k), Real(0.5), count_stirling_error<Real>(k, inverse));
        return -binomial_deviance<Real>(k, inverse, k - lam(), lam(), 1) -
               zero_if<Real>(k == 0, factorial + log_root_two_pi<Real>);
    }

    template <class Give> AR_INLINE void scores(L k, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, 0, identically_zero);
        if (wanted & wants_first) give(1, where(k == 0, L(-1), by_lam.divide(k - lam())));
    }

    static constexpr int boundary_input = 1;
    AR_INLINE L boundary_derivative(L k) const { return where((lam() == 0) & (k == 1), L(1), 0); }

    static AR_INLINE Quotient<Real> steep_score(int, L k, const L* parameter) {
        return {k - parameter[0], parameter[0]};
    }
};

}  // namespace ar::densities
