// The number of trials up to the first success, by inversion.
#pragma once

#include "common/counts.h"

namespace ar::samplers {

template <class Real> struct geometric : Sampler<Count<Real>, Real> {
    static constexpr bool marks_overflow = false;  // It saturates, as NumPy's does.

    static AR_INLINE Mask<Real> valid(Lanes<Real> p) { return (p > 0) & (p <= 1); }

    static AR_INLINE Column<Count<Real>> draw(const Tile& tile, const Column<Real>& p) {
        auto rate = map(tile, [](auto p) { return -log1p(-p); }, p);
        auto trials = [](auto word, auto rate) { return 1 + exponential_from<Real>(word) / rate; };
        return whole_parts<Real>(tile, 1, map(tile, trials, words<Bits<Real>>(tile, 0), rate));
    }
};

}  // namespace ar::samplers
