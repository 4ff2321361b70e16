// A normal draw over the root of an independent chi-square per degree of freedom.
#pragma once

#include "chisquare.h"

namespace ar::samplers {

template <class Real> struct standard_t : Sampler<Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> df) { return is_positive(df); }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& df) {
        auto shape = half_of(tile, df);
        auto parts = GammaParts<Real>::draw(tile, 1, shape);
        auto value = [](auto z, auto shape, auto base, auto boost) {
            return GammaParts<Real>::join(z * (sqrt(shape) / sqrt(base)), -boost / 2);
        };
        return map(tile, value, standard_normals<Real>(tile, 0), shape, parts.base, parts.boost);
    }
};

}  // namespace ar::samplers
