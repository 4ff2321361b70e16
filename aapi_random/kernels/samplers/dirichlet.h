// A row of gamma draws over their sum.
//
// A sampler that normalises rows draws a `base` and a `boost` for each element. For each row the
// driver finds the largest boost, adds the `weight`s from left to right in a Total, and stores
// each weight's `share`.
#pragma once

#include "gamma.h"

namespace ar::samplers {

template <class Real> struct dirichlet : Sampler<Real, Real> {
    static constexpr bool normalises_rows = true;

    // The limit keeps the sum of the longest row finite.
    static AR_INLINE Mask<Real> valid(Lanes<Real> alpha) {
        return (alpha >= 0) & (alpha <= Format<Real>::largest * Real(0x1p-48f));
    }

    // A bad element is NaN, and through the total so is its row.
    static AR_INLINE GammaParts<Real> draw(const Tile& tile, const Column<Real>& alpha) {
        auto parts = GammaParts<Real>::draw(
            tile, 0, map(tile, [](auto a) { return where(valid(a), a, 1); }, alpha));
        auto is_bad = [](auto a) { return !valid(a); };
        auto mark = [](const Tile& part, const Column<Real>&) {
            return map(part, [] { return not_a_number<Real>(); });
        };
        amend(tile, parts.base, is_bad, mark, alpha);
        return parts;
    }

    static AR_INLINE Lanes<Real> weight(Lanes<Real> base, Lanes<Real> boost, Lanes<Real> peak) {
        return GammaParts<Real>::join(base, boost - max(peak, -Format<Real>::largest));
    }

    // Kahan's compensated sum, which keeps a long float32 row accurate.
    struct Total {
        Real sum = 0, surplus = 0;
        AR_INLINE void add(Real weight) {
            Real term = weight - surplus, next = sum + term;
            surplus = (next - sum) - term;
            sum = next;
        }
    };

    // A row of zeros stays zero, as in NumPy.
    static AR_INLINE Lanes<Real> share(Lanes<Real> weight, Lanes<Real> total) {
        return where(total > 0, weight / total, where(total == 0, total, not_a_number<Real>()));
    }
};

}  // namespace ar::samplers
