// The logarithm of a tail of the noncentral F distribution, at (x, a, b, mu, upper).
#pragma once

#include "../widest.h"
#include "beta/mixture.h"
#include "beta/tails.h"

namespace ar::special {

template <class Real> struct NoncentralFTail : Map<5, 1> {
    using L = Lanes<Real>;
    using Mixture = betas::Mixture<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        Mixture mixture = {at.input(0), at.input(1), at.input(2), at.input(3)};
        Mask<Real> upper = at.input(4) != 0, is_found;
        L tail = by_recurrence(mixture, upper, is_found);
        at.emit(
            0, all(is_found) ? tail : where(is_found, tail, by_strides(mixture, upper, !is_found)));
    }

  private:
    static AR_LARGE L log_tail(const betas::Point<Real>& point, Mask<Real> upper) {
        return betas::Shapes<Real>::of(point.a, point.b).tails(point).logarithm(upper);
    }

    static AR_LARGE L log_of_sum(L u, L v) {
        L larger = max(u, v);
        return where(is_finite(larger), larger + log1p(exp(-abs(u - v))), larger);
    }

    // From term j to the next, a step of probability moves from the lower tail to the upper one
    // (DLMF 8.17.20). So each tail is that of one term, and the steps weighted by Poisson tails.
    static AR_LARGE L by_recurrence(const Mixture& mixture, Mask<Real> upper,
                                    Mask<Real>& is_found) {
        constexpr Real epsilon = Format<Real>::epsilon / 4;
        auto first = mixture.component(0);
        L a = mixture.a, mu = mixture.mu, growth = fma(a, first.x, first.bx);
        // In units of the first step and of the first Poisson probability.
        L step = 1, steps = 0, weight = 1, weights = 0, sum = 0, count = 0;
        Mask<Real> live = is_found =
            (mu < (is_double<Real> ? 150 : 16)) & (mixture.x > 0) & is_finite(mixture.x);
        for (int j = 0; j < 320 && any(live); j++) {
            weights = weights + weight, steps = steps + step;
            weight = weight * (mu / Real(j + 1));
            L term = where(upper, weight * steps, weights * step);
            sum = where(live, sum + term, sum), count = where(live, L(Real(j + 1)), count);
            live = live & ((weight > weights * epsilon) | (upper & (term > sum * epsilon)));
            step = step * (fma(first.x, Real(j), growth) / (a + Real(j + 1)));
        }
        is_found = is_found & !live & is_finite(sum);
        if (!any(is_found)) return 0;
        L log_step = (betas::log_peak<Real>(a, mixture.b) - log(a)) - first.deviance();
        return log_of_sum(log_tail(mixture.component(where(upper, L(0), count)), upper),
                          log_step + (log(sum) - mu));
    }

    static AR_LARGE L by_strides(const Mixture& mixture, Mask<Real> upper, Mask<Real> live) {
        auto of = [&](const betas::Point<Real>& point) AR_LAMBDA { return log_tail(point, upper); };
        // A tail that is near 1 leaves the peak to the Poisson probabilities.
        L peak = where(upper, max(mixture.peak(), mixture.mu), min(mixture.peak(), mixture.mu));
        // With two tiny shapes, the first term may stand far above its neighbours.
        return log_of_sum(of(mixture.component(0)) - mixture.mu,
                          mixture.log_sum(peak, 1, live, of));
    }
};

template <class Real> using noncentral_f_tail = InWidestFloat<NoncentralFTail, Real>;

}  // namespace ar::special
