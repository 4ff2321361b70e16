// A chi-square with df + 2 N degrees of freedom, for N from Poisson(nonc / 2).
//
// N is 0 if the first arrival E of that Poisson process comes after nonc / 2. Otherwise the draw is
// noncentral with df + 2 degrees and nonc - 2 E left, which is a central chi-square with df + 1
// degrees plus the square of a shifted normal. So no count is ever drawn.
#pragma once

#include "chisquare.h"

namespace ar {

constexpr int noncentral_sub_draws = gamma_sub_draws + 2;

// Half of a draw.
template <class Real>
AR_LARGE GammaParts<Real> noncentral_halves(const Tile& tile, const Column<Real>& df,
                                            const Column<Real>& nonc) {
    auto after_first = [](auto word, auto nonc) { return nonc / 2 - exponential_from<Real>(word); };
    auto left = map(tile, after_first, words<Bits<Real>>(tile, gamma_sub_draws), nonc);
    auto central_df =
        map(tile, [](auto df, auto left) { return where(left > 0, df + 1, df); }, df, left);
    auto parts = GammaParts<Real>::draw(tile, 0, half_of(tile, central_df));
    auto base = [](auto base, auto boost, auto z, auto left) {
        auto shifted = fma(z, Real(0.7071067811865476), sqrt(max(left, 0)));
        // Only rounding can take the sum of the two halves past the largest float.
        auto sum = fma(shifted, shifted, GammaParts<Real>::join(base, boost));
        return where(left > 0, min(sum, Real(Format<Real>::largest)), base);
    };
    return {map(tile, base, parts.base, parts.boost,
                standard_normals<Real>(tile, gamma_sub_draws + 1), left),
            map(
                tile, [](auto boost, auto left) { return where(left > 0, Lanes<Real>(0), boost); },
                parts.boost, left)};
}

namespace samplers {

template <class Real> struct noncentral_chisquare : Sampler<Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> df, Lanes<Real> nonc) {
        return is_positive(df) & is_non_negative(nonc);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& df,
                                       const Column<Real>& nonc) {
        auto parts = noncentral_halves<Real>(tile, df, nonc);
        return map(
            tile, [](auto base, auto boost) { return 2 * GammaParts<Real>::join(base, boost); },
            parts.base, parts.boost);
    }
};

}  // namespace samplers
}  // namespace ar
