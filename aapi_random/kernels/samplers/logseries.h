// A geometric draw whose chance to go on is 1 - (1 - p)^U. Kemp, "Efficient generation of
// logarithmically distributed pseudo-random variables" (1981).
#pragma once

#include "common/counts.h"

namespace ar::samplers {

template <class Real> struct logseries : Sampler<Count<Real>, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> p) { return (p >= 0) & (p < 1); }

    static AR_INLINE Column<Count<Real>> draw(const Tile& tile, const Column<Real>& p) {
        auto trials = [](auto first, auto second, auto log_rest) {
            // -log(1 - exp(-t)) = log(1 + 1 / expm1(t)), which is accurate for every t.
            auto rate = log1p(1 / abs(expm1(-open_unit<Real>(first) * log_rest)));
            return 1 + exponential_from<Real>(second) / rate;
        };
        auto log_rest = map(tile, [](auto p) { return log1p(-p); }, p);
        return whole_parts<Real>(
            tile, 2,
            map(tile, trials, words<Bits<Real>>(tile, 0), words<Bits<Real>>(tile, 1), log_rest));
    }
};

}  // namespace ar::samplers
