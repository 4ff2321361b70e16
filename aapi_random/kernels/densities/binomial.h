// The binomial probability.
#pragma once

#include "common/saddle_point.h"

namespace ar::densities {

template <class Real> struct binomial : Density<Real, 2> {
    using L = Lanes<Real>;

    AR_INLINE L n() const { return this->parameter[0]; }
    AR_INLINE L p() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return is_count<Real>(n()) & (p() >= 0) & (p() <= 1); }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (wanted & wants_value && changed & first_changed)
            this->log_normaliser = count_stirling_error<Real>(n(), 1 / n()) - log_root_two_pi<Real>;
    }

    AR_INLINE Mask<Real> supports(L k) const {
        return is_count<Real>(k) & (k <= n()) & ((p() > 0) | (k == 0)) & ((p() < 1) | (k == n()));
    }
    AR_INLINE L log_density(L k) const {
        L rest = n() - k, inverse = 1 / k, inverse_rest = 1 / rest, residual = fma(n(), -p(), k);
        L errors =
            count_stirling_error<Real>(k, inverse) + count_stirling_error<Real>(rest, inverse_rest);
        L coefficient =
            fma(log_regular(inverse + inverse_rest), Real(0.5), this->log_normaliser - errors);
        return zero_if<Real>((k == 0) | (rest == 0), coefficient) -
               (binomial_deviance<Real>(k, inverse, residual, n(), p()) +
                binomial_deviance<Real>(rest, inverse_rest, -residual, n(), 1 - p()));
    }

    template <class Give> AR_INLINE void scores(L k, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, 0, identically_zero);
        if (wanted & wants_first) give(1, 0, identically_zero);
        if (wanted & wants_second) {
            // At an end, p or 1 - p cancels from the quotient, and may be 0.
            L by_p = where(k == 0, L(1), p()), by_q = where(k == n(), L(1), 1 - p());
            L top = where(k == 0, -n(), where(k == n(), k, fma(n(), -p(), k)));
            give(2, top / (by_p * by_q));
        }
    }

    static constexpr int boundary_input = 2;
    AR_INLINE L boundary_derivative(L k) const {
        return where((p() == 0) & (k == 1), n(), where((p() == 1) & (k == n() - 1), -n(), 0));
    }

    static AR_INLINE Quotient<Real> steep_score(int, L k, const L* parameter) {
        L n = parameter[0], p = parameter[1];
        return {fma(n, -p, k), p * (1 - p)};
    }
};

}  // namespace ar::densities
