// The Rayleigh distribution, by inversion.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct rayleigh : PackedSampler<Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> scale) { return scale >= 0; }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& scale) {
        auto value = [](auto word, auto scale) {
            return sqrt(2 * exponential_from<Real>(word)) * scale;
        };
        return map(tile, value, words<Bits<Real>>(tile, 0), scale);
    }
};

}  // namespace ar::samplers
