// A Bernoulli trial from its log-odds, by the probability of the rarer outcome.
#pragma once

#include "bernoulli.h"

namespace ar::samplers {

template <class Real> struct bernoulli_by_logits : bernoulli<Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> logits) { return logits == logits; }

    static AR_INLINE Column<Count<Real>> draw(const Tile& tile, const Column<Real>& logits) {
        auto chance = [](auto logits) {
            // No uniform is below exp(-64), and unlike 0 that can have a sign.
            auto odds = exp(-min(abs(logits), 64));
            return where(logits > 0, -odds, odds) / (1 + odds);
        };
        return trials<Real>(tile, map(tile, chance, logits));
    }
};

}  // namespace ar::samplers
