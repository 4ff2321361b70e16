// The ratio of two chi-squares, each per degree of freedom.
#pragma once

#include "chisquare.h"

namespace ar {

// Draws the denominator for half a chi-square that is already drawn.
template <class Real>
AR_INLINE Column<Real> variance_ratios(const Tile& tile, int sub_draw,
                                       const GammaParts<Real>& numerator, const Column<Real>& dfnum,
                                       const Column<Real>& dfden) {
    auto denominator = GammaParts<Real>::draw(tile, sub_draw, half_of(tile, dfden));
    auto ratio = [](auto x, auto x_boost, auto y, auto y_boost, auto dfnum, auto dfden) {
        // Held away from 0 and infinity, so that it can meet a boost of either.
        auto plain = max(min((x / y) * (dfden / dfnum), Real(Format<Real>::largest)),
                         Real(Format<Real>::least_normal));
        return GammaParts<Real>::join(plain, x_boost - y_boost);
    };
    return map(tile, ratio, numerator.base, numerator.boost, denominator.base, denominator.boost,
               dfnum, dfden);
}

namespace samplers {

template <class Real> struct f : Sampler<Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> dfnum, Lanes<Real> dfden) {
        return is_positive(dfnum) & is_positive(dfden);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& dfnum,
                                       const Column<Real>& dfden) {
        return variance_ratios<Real>(tile, gamma_sub_draws,
                                     GammaParts<Real>::draw(tile, 0, half_of(tile, dfnum)), dfnum,
                                     dfden);
    }
};

}  // namespace samplers
}  // namespace ar
