// Uniform on [0, 1).
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct random : PackedSampler<Real> {
    static constexpr Narrowing narrowing = Narrowing::down;

    static AR_INLINE Mask<Real> valid() { return Lanes<Real>(0) == 0; }

    static AR_INLINE Column<Real> draw(const Tile& tile) {
        return map(
            tile, [](auto word) { return half_open_unit<Real>(word); }, words<Bits<Real>>(tile, 0));
    }
};

}  // namespace ar::samplers
