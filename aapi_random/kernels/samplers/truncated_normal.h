// The normal distribution held to an interval, by inversion.
#pragma once

#include "../math/truncation.h"
#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct truncated_normal : PackedSampler<Real, Real, Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> loc, Lanes<Real> scale, Lanes<Real> low,
                                      Lanes<Real> high) {
        auto has_room = (low <= high) & (low < infinity<Real>()) & (high > -infinity<Real>());
        return is_finite(loc) & is_non_negative(scale) & has_room;
    }

    struct Inversion {
        using Value = Real;
        Truncation<Real> law;

        template <class... T> static AR_INLINE Inversion prepare(T... parameters) {
            return {Truncation<Real>::prepare(parameters...)};
        }
        // The word's complement gives 1 - u, and so both tails have the fine spacing near 0.
        AR_INLINE Lanes<Real> value(Lanes<Bits<Real>> word) const {
            return law.quantile(open_unit<Real>(word), open_unit<Real>(word ^ ~Bits<Real>(0)));
        }
    };

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& loc,
                                       const Column<Real>& scale, const Column<Real>& low,
                                       const Column<Real>& high) {
        return transform<Inversion>(tile, 0, loc, scale, low, high);
    }
};

}  // namespace ar::samplers
