// Uniform on [low, high).
#pragma once

#include "../sampler.h"

namespace ar::samplers {

template <class Real> struct uniform : PackedSampler<Real, Real, Real> {
    static constexpr Narrowing narrowing = Narrowing::down;

    static AR_INLINE Mask<Real> valid(Lanes<Real> low, Lanes<Real> high) {
        return is_non_negative(high - low);
    }

    // The sum is rounded down, so that each float of a narrow range is as likely as its gap is
    // wide.
    static AR_INLINE Lanes<Real> value(Lanes<Bits<Real>> word, Lanes<Real> low, Lanes<Real> high) {
        auto offset = (high - low) * half_open_unit<Real>(word), x = low + offset;
        return max(where((x - low > offset) | (x >= high), next_down(x), x), low);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& low,
                                       const Column<Real>& high) {
        return map(
            tile, [](auto... x) { return value(x...); }, words<Bits<Real>>(tile, 0), low, high);
    }
};

}  // namespace ar::samplers
