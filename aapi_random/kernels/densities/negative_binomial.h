// The probability of k failures before n successes.
#pragma once

#include "../special/digamma.h"
#include "common/saddle_point.h"

namespace ar::densities {

// What the deviances leave of the binomial coefficient. `growth` is (n + k) / n, and `error_at_n`
// is stirling_error(n).
template <class Real, class FarLog>
AR_INLINE Lanes<Real> log_binomial_remainder(Lanes<Real> n, Lanes<Real> k, Lanes<Real> inverse,
                                             Lanes<Real> error_at_n, Lanes<Real> growth,
                                             FarLog far_log_growth) {
    auto count = max(k, 1);
    auto far_log = [&]() AR_LAMBDA { return far_log_growth() + log(count); };
    auto errors =
        stirling_error(n + count) - count_stirling_error<Real>(count, inverse) - error_at_n;
    auto coefficient = fma(log_of_product<Real>(growth * count, far_log), Real(-0.5), errors);
    return zero_if<Real>(k == 0, coefficient - log_root_two_pi<Real>);
}

// log((n + k) / n), even where the sum or the quotient overflows.
template <class Real> AR_LARGE Lanes<Real> log_growth(Lanes<Real> n, Lanes<Real> k) {
    return (log(max(n, k)) - log(n)) + log1p(min(n, k) / max(n, k));
}

// log_minus_digamma(n) - log_minus_digamma(n + k), given the first.
template <class Real>
AR_INLINE Lanes<Real> digamma_remainder(Lanes<Real> remainder_at_n, Lanes<Real> n, Lanes<Real> k) {
    return zero_if<Real>(k == 0, remainder_at_n - log_minus_digamma<Real>(n + k));
}

template <class Real> struct negative_binomial : Density<Real, 2> {
    using L = Lanes<Real>;
    L inverse_n, remainder_at_n;

    AR_INLINE L n() const { return this->parameter[0]; }
    AR_INLINE L p() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return is_positive<Real>(n()) & (p() > 0) & (p() <= 1); }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (!(changed & first_changed)) return;
        inverse_n = 1 / n();
        if (wanted & wants_value) this->log_normaliser = stirling_error(n());
        if (wanted & wants_first) remainder_at_n = log_minus_digamma<Real>(n());
    }

    AR_INLINE Mask<Real> supports(L k) const { return is_count<Real>(k) & ((p() < 1) | (k == 0)); }
    AR_INLINE L log_density(L k) const {
        L inverse = 1 / k, residual = binomial_residual<Real>(n(), k, p()), q = 1 - p();
        L growth = fma(k, inverse_n, 1);
        auto far_log = [&]() AR_LAMBDA { return log_growth<Real>(n(), k); };
        L successes = deviance<Real>(n(), residual, growth * p(), -residual * inverse_n,
                                     [&]() AR_LAMBDA { return log(p()) + far_log(); });
        L failures = deviance<Real>(k, -residual, fma(n(), inverse, 1) * q, residual * inverse,
                                    [&]() AR_LAMBDA { return log(q) + log_growth<Real>(k, n()); });
        return log_binomial_remainder<Real>(n(), k, inverse, this->log_normaliser, growth,
                                            far_log) -
               (successes + failures);
    }

    template <class Give> AR_INLINE void scores(L k, u32 wanted, Give give) const {
        L residual = binomial_residual<Real>(n(), k, p());
        if (wanted & wants_x) give(0, 0, identically_zero);
        if (wanted & wants_first) {
            auto far_log = [&]() AR_LAMBDA { return log(p()) + log_growth<Real>(n(), k); };
            L ratio = fma(k, inverse_n, 1) * p();
            give(1, log_of_ratio<Real>(ratio, -residual * inverse_n, far_log) +
                        digamma_remainder<Real>(remainder_at_n, n(), k));
        }
        if (wanted & wants_second)
            give(2, where(k == 0, n(), residual) / where(k == 0, p(), p() * (1 - p())));
    }

    static constexpr int boundary_input = 2;
    AR_INLINE L boundary_derivative(L k) const { return where((p() == 1) & (k == 1), -n(), 0); }

    static AR_INLINE Quotient<Real> steep_score(int i, L k, const L* parameter) {
        L n = parameter[0], p = parameter[1];
        if (i == 1) return {1, n};
        return {binomial_residual<Real>(n, k, p), p * (1 - p)};
    }
};

}  // namespace ar::densities
