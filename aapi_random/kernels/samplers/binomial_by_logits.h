// The binomial distribution from the log-odds of a trial, by the count of the rarer outcome.
#pragma once

#include "binomial.h"

namespace ar::samplers {

template <class Real> struct binomial_by_logits : binomial<Real> {
    using Counts = Column<Count<Real>>;

    static AR_INLINE Mask<Real> valid(Lanes<Count<Real>> n, Lanes<Real> logits) {
        return (n <= most_trials<Real>)&(logits == logits);
    }

    static AR_INLINE Counts draw(const Tile& tile, const Counts& n, const Column<Real>& logits) {
        auto chance = [](auto logits) {
            auto odds = exp(-abs(logits));
            return odds / (1 + odds);
        };
        auto rarer = binomial<Real>::draw(tile, n, map(tile, chance, logits));
        return map(
            tile, [](auto k, auto n, auto logits) { return where(logits > 0, n - k, k); }, rarer, n,
            logits);
    }
};

}  // namespace ar::samplers
