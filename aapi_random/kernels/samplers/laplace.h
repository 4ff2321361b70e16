// An exponential draw with a random sign.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct laplace : LocationScaleSampler<Real> {
    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& loc,
                                       const Column<Real>& scale) {
        auto value = [](auto word, auto loc, auto scale) {
            return fma(with_random_sign(exponential_from<Real>(word), word), scale, loc);
        };
        return map(tile, value, words<Bits<Real>>(tile, 0), loc, scale);
    }
};

}  // namespace ar::samplers
