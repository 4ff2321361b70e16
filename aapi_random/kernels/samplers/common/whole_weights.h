// The weights of `choice` as whole numbers, whose sums are the same in any order.
#pragma once

#include "../integers.h"

namespace ar {

// A draw from 0 to `last`, as `integers` makes it.
AR_INLINE Column<u64> integers_up_to(const Tile& tile, const Column<u64>& last) {
    auto zero = map(tile, [] { return Lanes<u64>(0); });
    auto one = map(tile, [] { return Lanes<u64>(1); });
    return samplers::integers<float>::draw(tile, zero, last, one, zero, zero);
}

#if AR_FLOAT64
struct WholeWeights {
    using Weight = u64;
    static constexpr int bits = 56;
    // A bad weight. Sums stop here, so that they cannot wrap.
    static constexpr u64 too_many = u64(1) << 62;

    static AR_INLINE Lanes<u64> leaf(Lanes<double> p) {
        return real_to_count(abs(floor(where((p >= 0) & (p <= 2), p, 64) * -0x1p56)));
    }
    static AR_INLINE u64 sum(u64 left, u64 right) {
        return left + right < too_many ? left + right : too_many;
    }

    // The slack covers the leaves' rounding, and that of the sum by which weights are checked.
    static AR_INLINE bool valid(u64 total, i64 length, double tolerance) {
        double excess = double(total) * 0x1p-56 - 1;
        return (excess < 0 ? -excess : excess) <= tolerance + 0x1p-40 + double(length) * 0x1p-56;
    }

    // Without replacement, picks come by falling p / exponential. The factor keeps the least
    // positive weight ahead of a weight of 0.
    static AR_INLINE Lanes<double> earliness(Lanes<double> p, Lanes<double> exponential) {
        return abs(p) * 0x1p64 / exponential;
    }
};
#endif

}  // namespace ar
