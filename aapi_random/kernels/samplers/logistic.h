// The logistic distribution: inversion of one tail, with a random sign.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct logistic : LocationScaleSampler<Real> {
    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& loc,
                                       const Column<Real>& scale) {
        auto value = [](auto word, auto loc, auto scale) {
            auto tail = open_unit<Real>(word);
            return fma(with_random_sign(log1p(2 * (1 - tail) / tail), word), scale, loc);
        };
        return map(tile, value, words<Bits<Real>>(tile, 0), loc, scale);
    }
};

}  // namespace ar::samplers
