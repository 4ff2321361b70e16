// The power distribution, by inversion.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct power : PackedSampler<Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> a) { return is_positive(a); }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& a) {
        auto value = [](auto word, auto a) { return exp(-exponential_from<Real>(word) / a); };
        return map(tile, value, words<Bits<Real>>(tile, 0), a);
    }
};

}  // namespace ar::samplers
