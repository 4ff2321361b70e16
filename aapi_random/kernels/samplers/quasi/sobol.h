// Sobol's points in Gray-code order, with a hash for the nested scrambling of Owen, "Randomly
// permuted (t,m,s)-nets and (t,s)-sequences" (1995).
//
// A coordinate is kept reversed, with its first binary digit in the lowest bit. Sums and products
// then let each digit depend on the earlier ones alone, as Laine and Karras (2011) observed.
#pragma once

#include "../../math/philox.h"
#include "../common/sampler.h"

namespace ar::samplers::quasi {

// The block whose index is a dimension holds the keys of that dimension's scrambling.
constexpr int scrambling_sub_draw = 0;

AR_INLINE u32 gray_code(u32 point) { return point ^ point >> 1; }

AR_INLINE u32 swapped(u32 x, int bits, u32 mask) { return (x >> bits & mask) | (x & mask) << bits; }

AR_INLINE u32 reversed(u32 x) {
    x = swapped(swapped(swapped(x, 1, 0x55555555u), 2, 0x33333333u), 4, 0x0f0f0f0fu);
    return swapped(swapped(x, 8, 0x00ff00ffu), 16, 0x0000ffffu);
}

// Digits 1 to 32, still reversed, and in the high bits of `trailing` those that follow.
struct Digits {
    Lanes<u32> leading, trailing;
};

// The second keyed step alone gives each pair of points the law that Owen's scrambling does, and so
// each integral his variance. The other steps bring the higher moments to his.
AR_INLINE Digits scrambled(Lanes<u32> x, const Block<u32>& key) {
    auto stirred = [](Lanes<u32> x, u32 even) AR_LAMBDA { return x ^ x * even; };
    x = stirred(x, 0xfb1918cau) * (key.word[0] | 1) + key.word[1];
    x = stirred(stirred(x, 0xda8b387eu), 0x07f51296u);
    return {stirred(x * (key.word[2] | 1) + key.word[3], 0xdbb718eeu), (x ^ x >> 16) * 0x9e3779b9u};
}

// The middle of one of 2^52 cells, or of 2^23, so that no rounding takes it out of its stratum.
template <class Real> AR_INLINE Real middle_of_cell(u32 leading, u32 trailing) {
    constexpr Real below_one = 1 - Format<Real>::epsilon / 2;
    leading = reversed(leading);
    if constexpr (is_double<Real>) {
        u32 high = 0x3ff00000u | leading >> 12, low = leading << 20 | trailing >> 12;
        return reinterpret<Real>(u64(high) << 32 | low) - below_one;
    } else {
        return reinterpret<Real>(0x3f800000u | leading >> 9) - below_one;
    }
}

// The parameters are a table with a row for each bit of the Gray code, its width, and the number of
// dimensions. The CPU has a driver of its own, which takes each point from the one before.
template <class Real> struct sobol : Sampler<Real, const i32*, u64, u64> {
    static constexpr Narrowing narrowing = Narrowing::down;

    static AR_INLINE bool valid(const i32*, u64, u64) { return true; }

    template <class Tile, class... Columns>
    static AR_INLINE auto draw(const Tile& tile, const Columns&... parameters) {
        auto element = [](Key key, u64 position, const i32* row, u64 width, u64 d) AR_LAMBDA {
            u32 x = 0, dimension = position % d;
            for (u32 code = gray_code(position / d); code; code >>= 1, row += width)
                x ^= code & 1 ? row[dimension] : 0;
            Key own = key_of(philox(key, dimension | counter_tag(scrambling_sub_draw, 0)));
            Digits digits = scrambled(x, {{own.word[0], own.word[1], own.word[2], own.word[3]}});
            return middle_of_cell<Real>(digits.leading, digits.trailing);
        };
        return map(tile, element, tile.key, tile.position, parameters...);
    }
};

}  // namespace ar::samplers::quasi
