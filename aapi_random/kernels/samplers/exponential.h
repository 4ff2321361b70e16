// The exponential distribution, by inversion.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct exponential : PackedSampler<Real, Real> {
    static constexpr Narrowing narrowing = Narrowing::nonzero;

    static AR_INLINE Mask<Real> valid(Lanes<Real> scale) { return scale >= 0; }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& scale) {
        // In a step of their own, since the processor cannot overlap loops with a longer chain.
        auto standard = [](auto word) { return exponential_from<Real>(word); };
        auto value = [](auto standard, auto scale) {
            return max(standard * scale, where(scale > 0, from_bits<Real>(1), 0));
        };
        return map(tile, value, map(tile, standard, words<Bits<Real>>(tile, 0)), scale);
    }
};

}  // namespace ar::samplers
