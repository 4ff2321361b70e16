// The exponential of a normal draw.
#pragma once

#include "normal.h"

namespace ar::samplers {

template <class Real> struct lognormal : LocationScaleSampler<Real> {
    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& mean,
                                       const Column<Real>& sigma) {
        auto value = [](auto z, auto mean, auto sigma) { return exp(fma(z, sigma, mean)); };
        return map(tile, value, standard_normals<Real>(tile, 0), mean, sigma);
    }
};

}  // namespace ar::samplers
