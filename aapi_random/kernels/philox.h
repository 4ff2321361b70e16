// Philox4x32-10 and the counter layout.
// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
#pragma once

#include "portability.h"

namespace ar {

// Words 0 and 1 are Philox's key; 2 and 3 are the stream word, the counter's upper half.
struct Key {
    u32 word[4];
};

constexpr int index_bits = 48;
constexpr int max_attempts = 256;

// The bits above the block index in the counter's lower half.
AR_INLINE u64 counter_tag(int sub_draw, int attempt) {
    return u64(sub_draw << 8 | attempt) << index_bits;
}

// A block's four words, as word 0 | word 1 << 32 and word 2 | word 3 << 32.
struct PhiloxBlock {
    Lanes<u64> low, high;
};

// Each word sits in the low half of a 64-bit lane, where SIMD multiplies it. The upper halves
// hold leftovers that no step reads.
AR_INLINE PhiloxBlock philox(const Key& key, Lanes<u64> counter) {
    Lanes<u64> c0 = counter, c1 = counter >> 32, c2 = key.word[2], c3 = key.word[3];
    u32 k0 = key.word[0], k1 = key.word[1];
#if defined(__GNUC__) && !defined(__CUDACC_RTC__)
#pragma GCC unroll 10
#else
#pragma unroll
#endif
    for (int round = 0; round < 10; round++) {
        auto first = multiply_low_words(c0, 0xD2511F53u);
        c0 = c1 ^ k0;
        c1 = multiply_low_words(c2, 0xCD9E8D57u);
        c0 = c0 ^ (c1 >> 32);
        c2 = (c3 ^ k1) ^ (first >> 32);
        c3 = first;
        k0 += 0x9E3779B9u;
        k1 += 0xBB67AE85u;
    }
    return {(c0 & 0xffffffffu) | c1 << 32, (c2 & 0xffffffffu) | c3 << 32};
}

}  // namespace ar
