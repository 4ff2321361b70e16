// X / (X + Y) for two gamma draws, with their boosts compared before either can underflow.
#pragma once

#include "gamma.h"

namespace ar::samplers {

template <class Real> struct beta : Sampler<Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> a, Lanes<Real> b) {
        return is_positive(a) & is_positive(b);
    }

    static AR_INLINE Lanes<Real> share(Lanes<Real> x, Lanes<Real> x_boost, Lanes<Real> y,
                                       Lanes<Real> y_boost) {
        auto gap = x_boost - y_boost;
        auto lesser = GammaParts<Real>::join(where(gap < 0, x, y), -abs(gap));
        x = where(gap < 0, lesser, x);
        y = where(gap < 0, y, lesser);
        auto halve = where(is_finite(x + y), Lanes<Real>(1), Real(0.5));
        return x * halve / fma(x, halve, y * halve);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& a,
                                       const Column<Real>& b) {
        auto x = GammaParts<Real>::draw(tile, 0, a);
        auto y = GammaParts<Real>::draw(tile, gamma_sub_draws, b);
        return map(
            tile, [](auto... parts) { return share(parts...); }, x.base, x.boost, y.base, y.boost);
    }
};

}  // namespace ar::samplers
