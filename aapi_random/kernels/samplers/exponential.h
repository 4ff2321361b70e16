// The exponential distribution, by inversion.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct exponential : PackedSampler<Real, Real> {
    static constexpr Narrowing narrowing = Narrowing::nonzero;

    static AR_INLINE Mask<Real> valid(Lanes<Real> scale) { return scale >= 0; }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& scale) {
        auto value = [](auto word, auto scale) {
            auto least = where(scale > 0, from_bits<Real>(1), 0);
            return max(exponential_from<Real>(word) * scale, least);
        };
        return map(tile, value, words<Bits<Real>>(tile, 0), scale);
    }
};

}  // namespace ar::samplers
