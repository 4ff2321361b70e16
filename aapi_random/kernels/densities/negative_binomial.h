// The probability of k failures before n successes.
#pragma once

#include "../digamma.h"
#include "../saddle.h"

namespace ar::densities {

// What the deviances leave of the binomial coefficient. `growth` is (n + k) / n, and `level` is
// stirling_error(n).
template <class Real, class FarLog>
AR_INLINE Lanes<Real> log_ways(Lanes<Real> n, Lanes<Real> k, Lanes<Real> inverse, Lanes<Real> level,
                               Lanes<Real> growth, FarLog far_log_growth) {
    auto count = max(k, 1);
    auto far_log = [&]() AR_LAMBDA { return far_log_growth() + log(count); };
    auto errors = stirling_error(n + count) - count_stirling_error<Real>(count, inverse) - level;
    auto ways = fma(log_of_product<Real>(growth * count, far_log), Real(-0.5), errors);
    return zero_if<Real>(k == 0, ways - log_root_two_pi<Real>);
}

// digamma_gap(n) - digamma_gap(n + k), given the first.
template <class Real>
AR_INLINE Lanes<Real> gap_difference(Lanes<Real> gap, Lanes<Real> n, Lanes<Real> k) {
    return zero_if<Real>(k == 0, gap - digamma_gap<Real>(n + k));
}

template <class Real> struct negative_binomial : Density<Real, 2> {
    using L = Lanes<Real>;
    L inverse_n, gap;

    AR_INLINE L n() const { return this->parameter[0]; }
    AR_INLINE L p() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return is_positive<Real>(n()) & (p() > 0) & (p() <= 1); }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (!(changed & first_changed)) return;
        inverse_n = 1 / n();
        if (wanted & wants_value) this->level = stirling_error(n());
        if (wanted & wants_first) gap = digamma_gap<Real>(n());
    }

    AR_INLINE Mask<Real> supports(L k) const { return is_count<Real>(k) & ((p() < 1) | (k == 0)); }
    AR_INLINE L log_density(L k) const {
        L trials = n() + k, inverse = 1 / k, surplus = share_surplus<Real>(n(), k, p());
        auto far_log = [&]() AR_LAMBDA { return log(trials) - log(n()); };
        return log_ways<Real>(n(), k, inverse, this->level, trials * inverse_n, far_log) -
               (share_deviance<Real>(n(), inverse_n, surplus, trials, p()) +
                share_deviance<Real>(k, inverse, -surplus, trials, 1 - p()));
    }

    template <class Give> AR_INLINE void slopes(L k, u32 wanted, Give give) const {
        L surplus = share_surplus<Real>(n(), k, p());
        if (wanted & wants_x) give(0, 0, flat);
        if (wanted & wants_first) {
            auto far_log = [&]() AR_LAMBDA { return log(p()) + (log(n() + k) - log(n())); };
            L ratio = (n() + k) * inverse_n * p();
            give(1, log_of_ratio<Real>(ratio, -surplus * inverse_n, far_log) +
                        gap_difference<Real>(gap, n(), k));
        }
        if (wanted & wants_second)
            give(2, where(k == 0, n(), surplus) / where(k == 0, p(), p() * (1 - p())));
    }
};

}  // namespace ar::densities
