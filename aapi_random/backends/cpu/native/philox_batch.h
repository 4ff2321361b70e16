// Philox on a batch of counters, with each of its four words in 32-bit SIMD lanes.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "kernels/philox.h"

namespace ar {

#ifdef AR_REGISTER_BYTES

// The lanes of the first halves of a and b in turn, or of their second halves.
template <class T, int half, int... lane>
AR_INLINE Register<u32> zip_half(Register<u32> a, Register<u32> b,
                                 std::integer_sequence<int, lane...>) {
    constexpr int count = sizeof...(lane);
#if defined(__clang__)
    return Register<u32>(__builtin_shufflevector(Register<T>(a), Register<T>(b),
                                                 (half * count + lane) / 2 + lane % 2 * count...));
#else
    return Register<u32>(
        __builtin_shuffle(Register<T>(a), Register<T>(b),
                          Register<T>{(half * count + lane) / 2 + lane % 2 * count...}));
#endif
}

// Two registers hide the multiplier's latency, and leave room for all four words.
struct PhiloxWords {
    using Part = Register<u32>;
    static constexpr int count = 2 * AR_REGISTER_BYTES / 4;
    Part a, b;

    static AR_INLINE PhiloxWords all(u32 word) { return {word + Part{}, word + Part{}}; }
    static AR_INLINE PhiloxWords from(const u32* words) {
        PhiloxWords loaded;
        std::memcpy(&loaded.a, words, sizeof(Part));
        std::memcpy(&loaded.b, words + count / 2, sizeof(Part));
        return loaded;
    }
    AR_INLINE void to(void* words) const {
        std::memcpy(words, &a, sizeof(Part));
        std::memcpy(static_cast<char*>(words) + sizeof(Part), &b, sizeof(Part));
    }
    AR_INLINE PhiloxWords operator+(u32 word) const { return {a + word, b + word}; }
    AR_INLINE PhiloxWords operator^(u32 word) const { return {a ^ word, b ^ word}; }
    AR_INLINE PhiloxWords operator^(const PhiloxWords& other) const {
        return {a ^ other.a, b ^ other.b};
    }

    // The lanes of `even` and `odd` in turn, taken as T.
    template <class T> static AR_INLINE PhiloxWords zip(Part even, Part odd) {
        std::make_integer_sequence<int, AR_REGISTER_BYTES / sizeof(T)> lanes;
        return {zip_half<T, 0>(even, odd, lanes), zip_half<T, 1>(even, odd, lanes)};
    }
};

// One half of each 64-bit lane: in every 128 bits, two from `even` and then two from `odd`.
template <bool high> AR_INLINE Register<u32> halves(Register<u64> even, Register<u64> odd) {
#if AR_REGISTER_BYTES == 64
    return Register<u32>(_mm512_shuffle_ps(__m512(even), __m512(odd), high ? 0xDD : 0x88));
#elif AR_REGISTER_BYTES == 32
    return Register<u32>(_mm256_shuffle_ps(__m256(even), __m256(odd), high ? 0xDD : 0x88));
#else
    return high ? vuzp2q_u32(uint32x4_t(even), uint32x4_t(odd))
                : vuzp1q_u32(uint32x4_t(even), uint32x4_t(odd));
#endif
}

// The products come out with the middle two of every four lanes swapped. Each round sends the
// products of word 0 to words 2 and 3, and those of word 2 to words 0 and 1. So words 2 and 3,
// which start out equal in all lanes, can simply stay swapped until the end.
AR_INLINE Product<PhiloxWords> multiply_wide(const PhiloxWords& x, u32 factor) {
    using Wide = Register<u64>;
    Wide wide_factor = factor + Wide{};
    Wide a_even = machine::multiply(Wide(x.a), wide_factor),
         a_odd = machine::multiply(Wide(x.a) >> 32, wide_factor);
    Wide b_even = machine::multiply(Wide(x.b), wide_factor),
         b_odd = machine::multiply(Wide(x.b) >> 32, wide_factor);
    return {{halves<true>(a_even, a_odd), halves<true>(b_even, b_odd)},
            {halves<false>(a_even, a_odd), halves<false>(b_even, b_odd)}};
}

AR_INLINE PhiloxWords unswapped(const PhiloxWords& x) {
    using Wide = Register<u64>;
    return {halves<false>(Wide(x.a), Wide(x.a) >> 32), halves<false>(Wide(x.b), Wide(x.b) >> 32)};
}

// The blocks of a batch, and the three orders in which they are stored.
struct PhiloxBatch {
    static constexpr int count = PhiloxWords::count;
    PhiloxWords word[4];

    AR_INLINE PhiloxBatch(const Key& key, PhiloxWords low, PhiloxWords high)
        : word{low, high, PhiloxWords::all(key.word[2]), PhiloxWords::all(key.word[3])} {
        philox_rounds(key, word[0], word[1], word[2], word[3]);
        word[2] = unswapped(word[2]);
        word[3] = unswapped(word[3]);
    }

    AR_INLINE void store_word(int k, u32* to) const { word[k].to(to); }
    AR_INLINE void store_word(int k, u64* to) const {
        PhiloxWords::zip<u32>(word[2 * k].a, word[2 * k + 1].a).to(to);
        PhiloxWords::zip<u32>(word[2 * k].b, word[2 * k + 1].b).to(to + count / 2);
    }
    AR_INLINE void store_blocks(char* to) const {
        for (auto part : {&PhiloxWords::a, &PhiloxWords::b}) {
            auto low = PhiloxWords::zip<u32>(word[0].*part, word[1].*part);
            auto high = PhiloxWords::zip<u32>(word[2].*part, word[3].*part);
            PhiloxWords::zip<u64>(low.a, high.a).to(to);
            PhiloxWords::zip<u64>(low.b, high.b).to(to + sizeof(PhiloxWords));
            to += 2 * sizeof(PhiloxWords);
        }
    }
};

#else

struct PhiloxWords {
    u32 value;

    static AR_INLINE PhiloxWords all(u32 word) { return {word}; }
    static AR_INLINE PhiloxWords from(const u32* words) { return {*words}; }
    AR_INLINE PhiloxWords operator+(u32 word) const { return {value + word}; }
};

struct PhiloxBatch {
    static constexpr int count = 1;
    u32 word[4];

    AR_INLINE PhiloxBatch(const Key& key, PhiloxWords low, PhiloxWords high)
        : word{low.value, high.value, key.word[2], key.word[3]} {
        philox_rounds(key, word[0], word[1], word[2], word[3]);
    }

    AR_INLINE void store_word(int k, u32* to) const { *to = word[k]; }
    AR_INLINE void store_word(int k, u64* to) const {
        *to = word[2 * k] | u64(word[2 * k + 1]) << 32;
    }
    AR_INLINE void store_blocks(char* to) const { std::memcpy(to, word, sizeof word); }
};

#endif

}  // namespace ar
