// Uniform on [low, high).
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct uniform : PackedSampler<Real, Real, Real> {
    static constexpr Narrowing narrowing = Narrowing::down;

    static AR_INLINE Mask<Real> valid(Lanes<Real> low, Lanes<Real> high) {
        return is_non_negative(high - low);
    }

    // The sum is rounded down, so that each float of a narrow range is as likely as its gap is
    // wide.
    static AR_INLINE Lanes<Real> value(Lanes<Bits<Real>> word, Lanes<Real> low, Lanes<Real> width,
                                       Lanes<Real> top) {
        auto offset = width * half_open_unit<Real>(word), x = low + offset;
        // A sum that was rounded up is not 0, so its neighbour has its sign.
        Lanes<Bits<Real>> down = ((to_bits(x) >> (8 * sizeof(Real) - 1)) << 1) - 1;
        return min(from_bits<Real>(to_bits(x) + where(x - low > offset, down, 0)), top);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& low,
                                       const Column<Real>& high) {
        auto width = [](auto low, auto high) { return high - low; };
        auto top = [](auto low, auto high) { return max(next_down(high), low); };
        return map(
            tile, [](auto... x) { return value(x...); }, words<Bits<Real>>(tile, 0), low,
            map(tile, width, low, high), map(tile, top, low, high));
    }
};

}  // namespace ar::samplers
