// The triangular distribution, by inversion.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct triangular : PackedSampler<Real, Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> left, Lanes<Real> mode, Lanes<Real> right) {
        return (left <= mode) & (mode <= right) & is_positive(right - left);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& left,
                                       const Column<Real>& mode, const Column<Real>& right) {
        auto value = [](auto word, auto left, auto mode, auto right) {
            auto u = open_unit<Real>(word), width = right - left, rising = (mode - left) / width;
            auto is_rising = u <= rising;
            auto reach =
                width * sqrt(where(is_rising, u * rising, (1 - u) * ((right - mode) / width)));
            return min(max(where(is_rising, left + reach, right - reach), left), right);
        };
        return map(tile, value, words<Bits<Real>>(tile, 0), left, mode, right);
    }
};

}  // namespace ar::samplers
