// The Cauchy distribution: a cotangent for one tail, with a random sign.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct standard_cauchy : PackedSampler<Real> {
    static AR_INLINE Mask<Real> valid() { return Lanes<Real>(0) == 0; }

    static AR_INLINE Column<Real> draw(const Tile& tile) {
        auto value = [](auto word) {
            auto angle = open_unit<Real>(word) / 2;
            return with_random_sign(sin_pi(Real(0.5) - angle) / sin_pi(angle), word);
        };
        return map(tile, value, words<Bits<Real>>(tile, 0));
    }
};

}  // namespace ar::samplers
