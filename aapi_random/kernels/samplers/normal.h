// Box and Muller, "A note on the generation of random normal deviates" (1958).
#pragma once

#include "common/sampler.h"

namespace ar {

template <class Real> struct BoxMuller {
    using Word = Lanes<Bits<Real>>;

    static AR_INLINE Lanes<Real> start(Word radius_word) {
        return 2 * exponential_from<Real>(radius_word);
    }
    static AR_INLINE Pair<Real> finish(Lanes<Real> squared_radius, Word angle_word) {
        auto radius = sqrt(squared_radius);
        auto angle = sincos_turns(open_unit<Real>(angle_word));
        return {radius * angle.cosine, radius * angle.sine};
    }
    AR_INLINE Pair<Real> operator()(Word radius_word, Word angle_word) const {
        return finish(start(radius_word), angle_word);
    }
};

// Takes one sub-draw.
template <class Real> AR_INLINE Column<Real> standard_normals(const Tile& tile, int sub_draw) {
    return paired<Real>(tile, sub_draw, BoxMuller<Real>());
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
