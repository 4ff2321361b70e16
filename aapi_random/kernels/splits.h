// How a node of the tree in _sampling/_multinomial.py splits its count between its two children.
#pragma once

#include "samplers/binomial.h"
#include "samplers/hypergeometric.h"

namespace ar {

struct BinomialSplit {
    using Weight = double;
    // The last category takes what the others leave of 1.
    static constexpr bool fills_last = true;
    static AR_INLINE double last_weight(double others) { return others < 1 ? 1 - others : 0; }

    // The rarer side is drawn, since the other's probability may round to 1.
    static AR_INLINE Column<u64> to_left(const Tile& tile, const Column<u64>& count,
                                         const Column<double>& left, const Column<double>& right) {
        auto rarer = [](auto left, auto right) {
            return min(left, right) / where(left + right > 0, left + right, 1);
        };
        auto on_left = [](auto drawn, auto count, auto left, auto right) {
            return where(left <= right, drawn, count - drawn);
        };
        auto drawn = samplers::binomial<double>::draw(tile, count, map(tile, rarer, left, right));
        return map(tile, on_left, drawn, count, left, right);
    }
};

struct HypergeometricSplit {
    using Weight = u64;
    static constexpr bool fills_last = false;

    static AR_INLINE Column<u64> to_left(const Tile& tile, const Column<u64>& count,
                                         const Column<u64>& left, const Column<u64>& right) {
        return samplers::hypergeometric<double>::draw(tile, left, right, count);
    }
};

}  // namespace ar
