// Twice a gamma draw of shape df / 2.
#pragma once

#include "gamma.h"

namespace ar {

// The gamma shape for some degrees of freedom. It stays positive even for the least of them.
template <class Real> AR_INLINE Column<Real> half_of(const Tile& tile, const Column<Real>& df) {
    return map(tile, [](auto df) { return max(df / 2, from_bits<Real>(1)); }, df);
}

namespace samplers {

template <class Real> struct chisquare : Sampler<Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> df) { return is_positive(df); }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& df) {
        return gammas<Real>(tile, 0, half_of(tile, df), map(tile, [] { return Lanes<Real>(2); }));
    }
};

}  // namespace samplers
}  // namespace ar
