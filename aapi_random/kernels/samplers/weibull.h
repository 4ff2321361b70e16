// The Weibull distribution, by inversion.
#pragma once

#include "common/sampler.h"

namespace ar::samplers {

template <class Real> struct weibull : PackedSampler<Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> a) { return is_non_negative(a); }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& a) {
        auto value = [](auto word, auto a) {
            return where(a > 0, exp(log_regular(exponential_from<Real>(word)) / a), 0);
        };
        return map(tile, value, words<Bits<Real>>(tile, 0), a);
    }
};

}  // namespace ar::samplers
