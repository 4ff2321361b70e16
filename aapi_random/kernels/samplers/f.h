// The ratio of two chi-squares, each per degree of freedom.
#pragma once

#include "chisquare.h"

namespace ar {

// `plain` where that is right, and else the ratio formed with an exponent of its own.
template <class Real>
AR_LARGE Lanes<Real> extreme_ratio(Lanes<Real> plain, Lanes<Real> x, Lanes<Real> y,
                                   Lanes<Real> boost, Lanes<Real> dfnum, Lanes<Real> dfden) {
    auto ratio = Unbounded<Real>::of(x).over(y).times(dfden).over(dfnum);
    return unless_spoiled<Real>(plain, ratio.times_exp(boost * boost_unit<Real>));
}

// Draws the denominator for half a chi-square that is already drawn.
template <class Real>
AR_INLINE Column<Real> variance_ratios(const Tile& tile, int sub_draw,
                                       const GammaParts<Real>& numerator, const Column<Real>& dfnum,
                                       const Column<Real>& dfden) {
    auto denominator = GammaParts<Real>::draw(tile, sub_draw, half_of(tile, dfden));
    auto ratio = [](auto x, auto x_boost, auto y, auto y_boost, auto dfs, auto dfnum, auto dfden) {
        constexpr Real least = Format<Real>::least_normal, largest = Format<Real>::largest;
        auto boost = x_boost - y_boost, bases = x / y, product = bases * dfs;
        auto is_normal = (min(min(product, bases), dfs) >= least) & (product <= largest);
        if (all(is_normal & (boost == 0))) return product;
        auto plain = GammaParts<Real>::join(max(min(product, largest), least), boost);
        // Up to here the boost's exponential is a normal number too.
        constexpr Real safe_boost = Real(0.68) * Format<Real>::bias / boost_unit<Real>;
        auto is_safe = is_normal & (abs(boost) <= safe_boost);
        if (all(is_safe)) return plain;
        return where(is_safe, plain, extreme_ratio<Real>(plain, x, y, boost, dfnum, dfden));
    };
    auto dfs = map(tile, [](auto dfnum, auto dfden) { return dfden / dfnum; }, dfnum, dfden);
    return map(tile, ratio, numerator.base, numerator.boost, denominator.base, denominator.boost,
               dfs, dfnum, dfden);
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
