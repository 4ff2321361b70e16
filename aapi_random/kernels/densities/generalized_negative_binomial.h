// The negative binomial with n = 1 / alpha and mean mu, in forms that stay finite as alpha goes to
// 0.
#pragma once

#include "negative_binomial.h"

namespace ar::densities {

template <class Real> struct generalized_negative_binomial : Density<Real, 2> {
    using L = Lanes<Real>;
    // start + rate t is 1 + alpha t, over max(alpha, 1) to keep it finite.
    L n, start, rate, at_mu, inverse_at_mu, remainder_at_n;

    AR_INLINE L mu() const { return this->parameter[0]; }
    AR_INLINE L alpha() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const {
        return is_non_negative<Real>(mu()) & is_non_negative<Real>(alpha());
    }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (changed & second_changed) {
            n = 1 / abs(alpha());
            start = min(n, 1);
            rate = min(alpha(), 1);
            if (wanted & wants_value) this->log_normaliser = stirling_error(n);
            if (wanted & wants_second) remainder_at_n = log_minus_digamma<Real>(n);
        }
        at_mu = fma(rate, mu(), start);
        inverse_at_mu = 1 / at_mu;
    }

    // The failures, less the mean number in n + k trials.
    AR_INLINE L residual(L k) const { return (k - mu()) * (start * inverse_at_mu); }
    AR_INLINE L excess(L k) const { return rate * (k - mu()) * inverse_at_mu; }

    AR_INLINE L deviance_of_successes(L k, L at_k) const {
        auto far_log = [&]() AR_LAMBDA { return log(at_k) - log(at_mu); };
        L value = deviance<Real>(n, -residual(k), at_k * inverse_at_mu, excess(k), far_log);
        if (as_usual(is_finite(n))) return value;
        value = where(is_finite(n), value, 0);
        Mask<Real> overflows = (alpha() > 0) & !is_finite(n);
        if (!any(overflows)) return value;
        L per_success = -outlined_log1pmx<Real>(at_k * inverse_at_mu, excess(k));
        return where(overflows, per_success / alpha(), value);
    }

    AR_INLINE Mask<Real> supports(L k) const { return is_count<Real>(k) & ((mu() > 0) | (k == 0)); }
    AR_INLINE L log_density(L k) const {
        L at_k = fma(rate, k, start), inverse = 1 / k;
        L failures = deviance<Real>(
            k, residual(k), (mu() * inverse_at_mu) * (at_k * inverse), -residual(k) * inverse,
            [&]() AR_LAMBDA { return (log(mu()) - log(at_mu)) + (log(at_k) - log(k)); });
        auto far_log = [&]() AR_LAMBDA { return log(at_k) - log(start); };
        return log_binomial_remainder<Real>(n, k, inverse, this->log_normaliser, fma(alpha(), k, 1),
                                            far_log) -
               (deviance_of_successes(k, at_k) + failures);
    }

    template <class Give> AR_INLINE void scores(L k, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, 0, identically_zero);
        if (wanted & wants_first)
            give(1, where(k == 0, -start * inverse_at_mu, residual(k) / mu()));
        if (wanted & wants_second) {
            L at_k = fma(rate, k, start), remainder = 0;
            auto small = n < digamma_start<Real>;
            // The difference is below 1 / n, which may overflow.
            if (any(small))
                remainder = n * min(n * digamma_remainder<Real>(remainder_at_n, n, k), 1);
            if (!all(small)) {
                L inverse = 1 / at_k;
                remainder =
                    where(small, remainder,
                          k * inverse * divided_difference<Real>(alpha(), alpha() * inverse));
            }
            L from_deviance =
                where(abs(excess(k)) < Real(Format<Real>::epsilon),
                      Real(0.5) * residual(k) * residual(k), n * deviance_of_successes(k, at_k));
            give(2, from_deviance - remainder);
        }
    }

    static constexpr int boundary_input = 1;
    AR_INLINE L boundary_derivative(L k) const { return where((mu() == 0) & (k == 1), L(1), 0); }

    static AR_INLINE Quotient<Real> steep_score(int i, L k, const L* parameter) {
        L mu = parameter[0];
        return {(k - mu) / fma(parameter[1], mu, 1), i == 1 ? mu : L(0)};
    }
};

}  // namespace ar::densities
