// The negative binomial with n = 1 / alpha and mean mu, in forms that stay finite as alpha goes to
// 0.
#pragma once

#include "negative_binomial.h"

namespace ar::densities {

template <class Real> struct generalized_negative_binomial : Density<Real, 2> {
    using L = Lanes<Real>;
    // start + rate t is 1 + alpha t, over max(alpha, 1) to keep it finite.
    L n, start, rate, at_mu, inverse_at_mu, gap;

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
            if (wanted & wants_value) this->level = stirling_error(n);
            if (wanted & wants_second) gap = digamma_gap<Real>(n);
        }
        at_mu = fma(rate, mu(), start);
        inverse_at_mu = 1 / at_mu;
    }

    // The failures, less the mean number in n + k trials.
    AR_INLINE L surplus(L k) const { return (k - mu()) * (start * inverse_at_mu); }
    AR_INLINE L excess(L k) const { return rate * (k - mu()) * inverse_at_mu; }

    AR_INLINE L deviance_of_successes(L k, L at_k) const {
        auto far_log = [&]() AR_LAMBDA { return log(at_k) - log(at_mu); };
        L value = deviance<Real>(n, -surplus(k), at_k * inverse_at_mu, excess(k), far_log);
        return where(is_finite(n), value, 0);
    }

    AR_INLINE Mask<Real> supports(L k) const { return is_count<Real>(k) & ((mu() > 0) | (k == 0)); }
    AR_INLINE L log_density(L k) const {
        L at_k = fma(rate, k, start), inverse = 1 / k;
        L failures = deviance<Real>(
            k, surplus(k), (mu() * inverse_at_mu) * (at_k * inverse), -surplus(k) * inverse,
            [&]() AR_LAMBDA { return (log(mu()) - log(at_mu)) + (log(at_k) - log(k)); });
        auto far_log = [&]() AR_LAMBDA { return log(at_k) - log(start); };
        return log_ways<Real>(n, k, inverse, this->level, fma(alpha(), k, 1), far_log) -
               (deviance_of_successes(k, at_k) + failures);
    }

    template <class Give> AR_INLINE void slopes(L k, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, 0, flat);
        if (wanted & wants_first) give(1, where(k == 0, -start * inverse_at_mu, surplus(k) / mu()));
        if (wanted & wants_second) {
            L at_k = fma(rate, k, start), gaps = 0;
            auto small = n < digamma_start<Real>;
            if (any(small)) gaps = n * (n * gap_difference<Real>(gap, n, k));
            if (!all(small)) {
                L inverse = 1 / at_k;
                gaps =
                    where(small, gaps, k * inverse * gap_slope<Real>(alpha(), alpha() * inverse));
            }
            L bent = where(abs(excess(k)) < Real(Format<Real>::epsilon),
                           Real(0.5) * surplus(k) * surplus(k), n * deviance_of_successes(k, at_k));
            give(2, bent - gaps);
        }
    }
};

}  // namespace ar::densities
