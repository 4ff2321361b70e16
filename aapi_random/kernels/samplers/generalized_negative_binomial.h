// Mean mu and variance mu + alpha mu^2: Poisson, with a rate of mu times Gamma(1 / alpha, alpha).
#pragma once

#include "gamma.h"
#include "poisson.h"

namespace ar::samplers {

template <class Real> struct generalized_negative_binomial : Sampler<Count<Real>, Real, Real> {
    using Reals = Column<Real>;

    static AR_INLINE Mask<Real> valid(Lanes<Real> mu, Lanes<Real> alpha) {
        return (mu >= 0) & (mu <= largest_mean<Real>)&is_non_negative(alpha);
    }

    static AR_INLINE Column<Count<Real>> draw(const Tile& tile, const Reals& mu,
                                              const Reals& alpha) {
        // Below epsilon squared the gamma factor rounds to 1.
        auto is_mixed = [](auto, auto alpha) {
            return alpha >= Format<Real>::epsilon * Format<Real>::epsilon;
        };
        auto mixed = [](const Tile& part, const Reals& mu, const Reals& alpha) {
            auto shape = map(part, [](auto alpha) { return 1 / alpha; }, alpha);
            auto rate = [](auto factor, auto mu) {
                return min(factor, Real(Format<Real>::largest)) * mu;
            };
            return map(part, rate, gammas<Real>(part, poisson_sub_draws, shape, alpha), mu);
        };
        auto rate = map(tile, [](auto mu) { return mu; }, mu);
        amend(tile, rate, is_mixed, mixed, mu, alpha);
        return mixed_poissons<Real>(tile, rate);
    }
};

}  // namespace ar::samplers
