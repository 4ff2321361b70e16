// Michael, Schucany and Haas, "Generating random variates using transformations with multiple
// roots" (1976). The roots are mean / r and mean * r, a form in which nothing cancels.
#pragma once

#include "normal.h"

namespace ar::samplers {

template <class Real> struct wald : PackedSampler<Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> mean, Lanes<Real> scale) {
        return is_positive(mean) & is_positive(scale);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& mean,
                                       const Column<Real>& scale) {
        auto value = [](auto z, auto word, auto mean, auto scale) {
            auto w = min(mean / scale, Real(Format<Real>::largest)) * (z * z / 2);
            auto r = 1 + w + sqrt(w) * sqrt(w + 2);
            // For a huge w, r is 2 w to rounding but may overflow.
            auto lesser = where(w > 1 / Format<Real>::epsilon, scale / (z * z), mean / r);
            return where(open_unit<Real>(word) * (1 + 1 / r) <= 1, lesser, mean * r);
        };
        return map(tile, value, standard_normals<Real>(tile, 0), words<Bits<Real>>(tile, 1), mean,
                   scale);
    }
};

}  // namespace ar::samplers
