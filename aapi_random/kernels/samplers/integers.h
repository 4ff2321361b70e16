// Lemire, "Fast random integer generation in an interval" (2019).
#pragma once

#include "common/sampler.h"

namespace ar {

// Scales a word of `width` bits to [0, span]: the high half of word * (span + 1), unless the low
// half is one of the 2^width mod (span + 1) that would favour some values.
template <int width> struct Lemire {
    using Word = u64;
    using Value = u64;
    struct Proposal {
        Lanes<u64> value;
        Mask<u64> sure;
        Lanes<u64> rest;
    };

    Lanes<u64> span;

    static AR_INLINE Lemire prepare(Lanes<u64> span) { return {span}; }

    // The product is formed as word * span + word, since span + 1 may not fit.
    AR_INLINE Proposal scale(Lanes<u64> word) const {
        constexpr u64 low_half = 0xffffffffu;
        auto low = multiply_low_words(word, span) + (word & low_half);
        if constexpr (width == 32) {
            return {low >> 32, (low & low_half) > span, low & low_half};
        } else {
            auto middle = multiply_low_words(word >> 32, span) + (word >> 32) + (low >> 32);
            auto cross = multiply_low_words(word, span >> 32) + (middle & low_half);
            auto rest = cross << 32 | (low & low_half);
            return {multiply_low_words(word >> 32, span >> 32) + (middle >> 32) + (cross >> 32),
                    rest > span, rest};
        }
    }

    AR_INLINE Proposal propose(const Block<u64>& block) const {
        return scale(block.word[0] & (~u64(0) >> (64 - width)));
    }

    static AR_LARGE Mask<u64> is_fair(Lanes<u64> rest, Lanes<u64> span) {
        // A power of two favours no value.
        Mask<u64> sure = (rest > span) | ((span & (span + 1)) == 0);
        if (all(sure)) return sure;
        return rest >= ((~u64(0) >> (64 - width)) - span) % max(span + 1, 1);
    }

    AR_INLINE Mask<u64> accepts(const Proposal& proposal) const {
        // A mask that is known to be full spares its caller a look at each lane.
        return __builtin_expect(all(proposal.sure), 1) ? Lanes<u64>(0) == 0
                                                       : is_fair(proposal.rest, span);
    }

    // `low` plus a draw. The first try takes a packed word, and only its rare rejects take blocks
    // of their own.
    static AR_INLINE Column<u64> draw(const Tile& tile, int sub_draw, const Column<u64>& word,
                                      const Column<u64>& low, const Column<u64>& span) {
        using Words = Column<u64>;
        auto is_unfair = [](auto word, auto, auto span) {
            return !prepare(span).accepts(prepare(span).scale(word));
        };
        auto value = [](auto word, auto low, auto span) {
            return low + prepare(span).scale(word).value;
        };
        auto retry = [=](const Tile& part, const Words&, const Words& low, const Words& span) {
            return map(
                part, [](auto low, auto offset) { return low + offset; }, low,
                reject<Lemire>(part, sub_draw, span));
        };
        auto values = map(tile, value, word, low, span);
        amend(tile, values, is_unfair, retry, word, low, span);
        return values;
    }
};

namespace samplers {

// Bounds are in two's complement. `least` and `most` are the ends of the result's dtype, and
// serve only to tell good bounds from bad. An `endpoint` above 1 marks bad bounds too.
template <class Real> struct integers : Sampler<u64, u64, u64, u64, u64, u64> {
    using Words = Column<u64>;
    static constexpr Narrowing narrowing = Narrowing::integer;
    static constexpr bool marks_overflow = false;
    static constexpr int neighbours = 4;

    static AR_INLINE Mask<u64> valid(Lanes<u64> low, Lanes<u64> high, Lanes<u64> endpoint,
                                     Lanes<u64> least, Lanes<u64> most) {
        auto last = high + endpoint - 1 - least;
        return (low - least <= last) & (last <= most - least) &
               ((endpoint == 1) | ((endpoint == 0) & (high != least)));
    }

    static AR_INLINE Words draw(const Tile& tile, const Words& low, const Words& high,
                                const Words& endpoint, const Words&, const Words&) {
        auto span = [](auto low, auto high, auto endpoint) { return high + endpoint - 1 - low; };
        return choose(
            tile, [](auto, auto span) { return span >> 32 == 0; },
            [](const Tile& part, const Words& low, const Words& span) {
                return Lemire<32>::draw(part, 1, widen(part, words<u32>(part, 0)), low, span);
            },
            [](const Tile& part, const Words& low, const Words& span) {
                return Lemire<64>::draw(part, 3, words<u64>(part, 2), low, span);
            },
            low, map(tile, span, low, high, endpoint));
    }
};

}  // namespace samplers
}  // namespace ar
