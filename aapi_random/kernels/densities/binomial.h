// The binomial probability.
#pragma once

#include "../saddle.h"

namespace ar::densities {

template <class Real> struct binomial : Density<Real, 2> {
    using L = Lanes<Real>;

    AR_INLINE L n() const { return this->parameter[0]; }
    AR_INLINE L p() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return is_count<Real>(n()) & (p() >= 0) & (p() <= 1); }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        if (wanted & wants_value && changed & first_changed)
            this->level = count_stirling_error<Real>(n(), 1 / n()) - log_root_two_pi<Real>;
    }

    AR_INLINE Mask<Real> supports(L k) const {
        return is_count<Real>(k) & (k <= n()) & ((p() > 0) | (k == 0)) & ((p() < 1) | (k == n()));
    }
    AR_INLINE L log_density(L k) const {
        L rest = n() - k, inverse = 1 / k, inverse_rest = 1 / rest, surplus = fma(n(), -p(), k);
        L errors =
            count_stirling_error<Real>(k, inverse) + count_stirling_error<Real>(rest, inverse_rest);
        L ways = fma(log_regular(inverse + inverse_rest), Real(0.5), this->level - errors);
        return zero_if<Real>((k == 0) | (rest == 0), ways) -
               (share_deviance<Real>(k, inverse, surplus, n(), p()) +
                share_deviance<Real>(rest, inverse_rest, -surplus, n(), 1 - p()));
    }

    template <class Give> AR_INLINE void slopes(L k, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, 0, flat);
        if (wanted & wants_first) give(1, 0, flat);
        if (wanted & wants_second) {
            // At an end, p or 1 - p cancels from the quotient, and may be 0.
            L by_p = where(k == 0, L(1), p()), by_q = where(k == n(), L(1), 1 - p());
            L top = where(k == 0, -n(), where(k == n(), k, fma(n(), -p(), k)));
            give(2, top / (by_p * by_q));
        }
    }
};

}  // namespace ar::densities
