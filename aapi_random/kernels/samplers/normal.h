// Box and Muller, "A note on the generation of random normal deviates" (1958).
#pragma once

#include "common/sampler.h"

namespace ar {

// Takes one sub-draw.
template <class Real> AR_INLINE Column<Real> standard_normals(const Tile& tile, int sub_draw) {
    return paired<Real>(tile, sub_draw, [](auto radius_word, auto angle_word) {
        auto radius = sqrt(2 * exponential_from<Real>(radius_word));
        auto angle = sincos_turns(open_unit<Real>(angle_word));
        return Pair<Real>{radius * angle.cosine, radius * angle.sine};
    });
}

namespace samplers {

template <class Real> struct normal : LocationScaleSampler<Real> {
    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& loc,
                                       const Column<Real>& scale) {
        auto shift = [](auto z, auto loc, auto scale) { return fma(z, scale, loc); };
        return map(tile, shift, standard_normals<Real>(tile, 0), loc, scale);
    }
};

}  // namespace samplers
}  // namespace ar
