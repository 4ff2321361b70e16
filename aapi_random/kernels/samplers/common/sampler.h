// What a sampler's header is written against.
//
// samplers/NAME.h defines `template <class Real> struct ar::samplers::NAME`, derived from one of
// the bases below, with `valid(parameters...)` on Lanes and `draw(tile, parameters...)` on Columns.
// A Tile is a set of elements and a Column<T> holds a T for each: hundreds on the CPU, one on a
// device. Before it includes a sampler, a driver defines those two types and these steps:
//
//   map(tile, f, columns...)                f on Lanes, for every element.
//   choose(tile, test, a, b, columns...)    a(tile, columns...) where `test` holds, else b.
//   amend(tile, value, test, a, columns...) sets `value` to a(tile, columns...) where `test`
//                                           holds, which should be seldom.
//   words<Word>(tile, sub_draw)             each element's own u32 or u64 of a packed block.
//   blocks_at(tile, sub_draw, index)        the `low` and `high` u64 of the block that has the low
//                                           48 bits of `index` in place of the element's position.
//   widen(tile, column)                     u32 to u64.
//   paired<Real>(tile, sub_draw, f)         f(word, word) is the Pair of two neighbours. It equals
//                                           f.finish(f.start(word), word).
//   reject<Method>(tile, sub_draw, columns...)
//       Method::prepare(parameters...), then a block an attempt: `propose(block)` gives a `value`
//       and whether it is `sure`; `accepts(proposal)` settles the others.
//   transform<Method>(tile, sub_draw, columns...)
//       Method::prepare(parameters...), as seldom as may be, then `value(word)` of a packed word.
//   invert<Method>(tile, sub_draw, columns...)
//       Method::quantile(word, parameters...): a count that never falls as the word grows. The
//       word's leading 32 bits come from this sub-draw, and any others from the next.
//
// docs/stream.md gives the counter layout behind them.
#pragma once

#include "../../math/elementary.h"
#include "../../simd/storage.h"

namespace ar {

template <class... T> struct Types {};

template <class Result, class... Parameter> struct Sampler {
    using Value = Result;
    using Parameters = Types<Parameter...>;
    static constexpr Narrowing narrowing = is_real<Result> ? Narrowing::nearest : Narrowing::count;
    // Whether a count that the result's dtype cannot hold gets `invalid()`, and does not saturate.
    static constexpr bool marks_overflow = !is_real<Result>;
    // How many neighbours share a block in the common case. A device gives them to one thread.
    static constexpr int neighbours = 1;
    static constexpr bool normalises_rows = false;

    // What an element with bad parameters gets.
    static AR_INLINE Lanes<Value> invalid() {
        if constexpr (is_real<Value>) return not_a_number<Value>();
        else return ~Value(0);
    }
};

// A sampler that takes one packed word an element.
template <class Real, class... Parameter> struct PackedSampler : Sampler<Real, Parameter...> {
    static constexpr int neighbours = 16 / sizeof(Real);
};

// As in NumPy, a location or a scale may be infinite.
template <class Real> struct LocationScaleSampler : PackedSampler<Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> loc, Lanes<Real> scale) {
        return (loc == loc) & (scale >= 0);
    }
};

// Counts are unsigned, so that arithmetic on a rejected proposal may wrap.
template <class Real> using Count = Bits<Real>;

// The largest count that an array's element can hold. The wider floats round, but hold any.
template <class Stored> AR_INLINE constexpr u64 largest_count(Stored) {
    if constexpr (same_type<Stored, Float16>) return 65504;
    else if constexpr (is_real<Stored> || is_half<Stored> || same_type<Stored, Boolean>)
        return ~u64(0);
    else return ~u64(0) >> (64 - 8 * sizeof(Stored) + (Stored(-1) < 0));
}

template <class Real> struct Pair {
    Lanes<Real> first, second;
};

// One attempt's block: two 64-bit words, or four 32-bit ones.
template <class Word> struct Block {
    Lanes<Word> word[16 / sizeof(Word)];
};

// On [0, 1), from the word's leading 53 or 24 bits.
template <class Real> AR_INLINE Lanes<Real> half_open_unit(Lanes<Bits<Real>> word) {
    constexpr int unused = 8 * sizeof(Real) - Format<Real>::fraction_bits - 1;
#if AR_REGISTER_BYTES == 32
    // AVX2 converts no 64-bit integers. The leading bit becomes the last one of an exponent, which
    // makes x twice the uniform if it is set, and else the uniform plus a half.
    if constexpr (is_double<Real>) {
        auto x = from_bits<Real>(word >> unused | 0x3fe0000000000000u);
        return min(x * 0.5, x - 0.5);
    }
#endif
    return count_to_real<Real>(word >> unused) * (Format<Real>::epsilon / 2);
}

// On (0, 1): the middle of one of 2^52 cells, or of 2^31 rounded to float32, whose finer spacing
// near 0 carries a normal past 6 sigma.
template <class Real> AR_INLINE Lanes<Real> open_unit(Lanes<Bits<Real>> word) {
    constexpr Real below_one = 1 - Format<Real>::epsilon / 2;
    if constexpr (is_double<Real>)
        return from_bits<Real>(word >> 12 | 0x3ff0000000000000u) - below_one;
    else return min(fma(count_to_real<Real>(word >> 1), 0x1p-31f, 0x1p-32f), below_one);
}

// A positive standard exponential.
template <class Real> AR_INLINE Lanes<Real> exponential_from(Lanes<Bits<Real>> word) {
    return -Factored<Real>::of(open_unit<Real>(word)).log();
}

// The sign is the word's last bit, which open_unit leaves unused.
template <class Real>
AR_INLINE Lanes<Real> with_random_sign(Lanes<Real> x, Lanes<Bits<Real>> word) {
    return flip_sign(x, word << (8 * sizeof(Real) - 1));
}

template <class Real> AR_INLINE Mask<Real> is_positive(Lanes<Real> x) {
    return (x > 0) & is_finite(x);
}
template <class Real> AR_INLINE Mask<Real> is_non_negative(Lanes<Real> x) {
    return (x >= 0) & is_finite(x);
}

}  // namespace ar
