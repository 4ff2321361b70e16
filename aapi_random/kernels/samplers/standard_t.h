// A normal draw over the root of an independent chi-square per degree of freedom.
#pragma once

#include "chisquare.h"

namespace ar::samplers {

template <class Real> struct standard_t : Sampler<Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> df) { return is_positive(df); }

    // The boost alone overflows before the draw does.
    static AR_LARGE Lanes<Real> huge(Lanes<Real> unboosted, Lanes<Real> boost) {
        return Unbounded<Real>::of(unboosted).times_exp(boost * boost_unit<Real>);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& df) {
        auto shape = half_of(tile, df);
        auto parts = GammaParts<Real>::draw(tile, 1, shape);
        auto value = [](auto z, auto shape, auto base, auto boost) {
            auto unboosted = z * (sqrt(shape) / sqrt(base));
            auto plain = GammaParts<Real>::join(unboosted, -boost / 2);
            if (all(is_finite(plain))) return plain;
            return where(is_finite(plain), plain, huge(unboosted, -boost / 2));
        };
        return map(tile, value, standard_normals<Real>(tile, 0), shape, parts.base, parts.boost);
    }
};

}  // namespace ar::samplers
