// Philox4x32-10 and the counter layout.
// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
#pragma once

#include "../simd/portability.h"

namespace ar {

// Words 0 and 1 are Philox's key; 2 and 3 are the stream word, the counter's upper half.
struct Key {
    u32 word[4];
};

constexpr int index_bits = 48;
constexpr u64 last_index = (u64(1) << index_bits) - 1;
constexpr int max_attempts = 256;

// The bits above the block index in the counter's lower half.
AR_INLINE u64 counter_tag(int sub_draw, int attempt) {
    return u64(sub_draw << 8 | attempt) << index_bits;
}

template <class Word> struct Product {
    Word high, low;
};

AR_INLINE Product<u32> multiply_wide(u32 word, u32 factor) {
    u64 product = u64(word) * factor;
    return {u32(product >> 32), u32(product)};
}

AR_INLINE u32 mixed(u32 product, u32 word, u32 key) { return product ^ (word ^ key); }

constexpr int philox_round_count = 10;

// Word 0 or 1 of a round's key.
AR_INLINE u32 round_key(const Key& key, int round, int word) {
    return key.word[word] + u32(round) * (word == 0 ? 0x9E3779B9u : 0xBB67AE85u);
}

// A Word is a u32, or a driver's batch of them.
template <class Word>
AR_INLINE void philox_round(Word k0, Word k1, Word& c0, Word& c1, Word& c2, Word& c3) {
    Product<Word> first = multiply_wide(c0, 0xD2511F53u), second = multiply_wide(c2, 0xCD9E8D57u);
    c0 = mixed(second.high, c1, k0);
    c1 = second.low;
    c2 = mixed(first.high, c3, k1);
    c3 = first.low;
}

// A block's four words, as word 0 | word 1 << 32 and word 2 | word 3 << 32.
struct PhiloxBlock {
    u64 low, high;
};

AR_INLINE Key key_of(PhiloxBlock block) {
    return {{u32(block.low), u32(block.low >> 32), u32(block.high), u32(block.high >> 32)}};
}

// `counter` is the block's index and its tag.
AR_INLINE PhiloxBlock philox(const Key& key, u64 counter) {
    u32 c0 = u32(counter), c1 = u32(counter >> 32), c2 = key.word[2], c3 = key.word[3];
    // C++ for OpenCL would deduce an address space along with the type.
    AR_UNROLL for (int round = 0; round < philox_round_count; round++)
        philox_round<u32>(round_key(key, round, 0), round_key(key, round, 1), c0, c1, c2, c3);
    return {c0 | u64(c1) << 32, c2 | u64(c3) << 32};
}

// The counter of a derived key. Only the low 48 bits of the index count.
AR_INLINE u64 key_counter(int sub_draw, u64 index) {
    return (index & last_index) | counter_tag(sub_draw, 0);
}

// `fold_in` takes an id in one step, or in two if it is long. A negative id was not checked, and
// gets a key that no other id gets.
struct Identity {
    u64 bits;
    bool is_negative;

    AR_INLINE u64 top() const { return is_negative ? ~(~bits >> index_bits) : bits >> index_bits; }
    AR_INLINE bool is_long() const { return top() + is_negative != 0; }
    AR_INLINE u64 last_counter(u64 index) const {
        return key_counter(is_negative ? 249 : 254, index);
    }
    AR_INLINE u64 first_counter() const {
        return is_long() ? key_counter(251, bits) : last_counter(bits);
    }
    AR_INLINE u64 second_counter() const { return last_counter(top()); }

    AR_INLINE Key folded_into(const Key& key) const {
        Key first = key_of(philox(key, first_counter()));
        if (is_long()) return key_of(philox(first, second_counter()));
        return first;
    }
};

}  // namespace ar
