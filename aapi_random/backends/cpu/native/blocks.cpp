#include "blocks.h"

#include <cstdint>
#include <numeric>

#include "shuffles.h"

namespace ar {

#ifdef AR_REGISTER_BYTES

namespace {

using Words = Register<u32>;
using Wide = Register<u64>;
constexpr int width = AR_REGISTER_BYTES / 4;

// One of the four words of a register's worth of blocks.
struct Word {
    Words lanes;
};

AR_INLINE Word mixed(const Word& product, const Word& word, const Word& key) {
#if AR_REGISTER_BYTES == 64
    // One instruction, which GCC does not always find.
    return {Words(_mm512_ternarylogic_epi32(__m512i(product.lanes), __m512i(word.lanes),
                                            __m512i(key.lanes), 0x96))};
#else
    return {product.lanes ^ (word.lanes ^ key.lanes)};
#endif
}

// The products come out with the middle two of every four lanes swapped. Each round sends the
// products of word 0 to words 2 and 3, and those of word 2 to words 0 and 1. So words 2 and 3,
// which start out equal in all lanes, simply stay swapped.
AR_INLINE Product<Word> multiply_wide(const Word& x, u32 factor) {
    auto even = Words(machine::multiply(Wide(x.lanes), factor + Wide{}));
    auto odd = Words(machine::multiply(Wide(x.lanes) >> 32, factor + Wide{}));
    return {{pick<1, 3, 5, 7>(even, odd)}, {pick<0, 2, 4, 6>(even, odd)}};
}

// Makes the compiler finish a round here. Its own order of work needs more registers than exist.
AR_INLINE void settle(Word (&word)[4]) {
#if defined(__x86_64__)
#define AR_IN_REGISTER(i) "+v"(word[i].lanes)
#else
#define AR_IN_REGISTER(i) "+w"(word[i].lanes)
#endif
#ifndef AR_EMULATED_REGISTERS  // See tests/cross/avx512_on_avx2.h.
    asm volatile("" : AR_IN_REGISTER(0), AR_IN_REGISTER(1), AR_IN_REGISTER(2), AR_IN_REGISTER(3));
#endif
}

AR_INLINE void put(void* to, int at, Words words) {
    std::memcpy(static_cast<Words*>(to) + at, &words, sizeof words);
}

// A layout gives each lane the block that lets it store them with no lane leaving its group.
struct InOrder {
    void* to;

    static constexpr int block(int lane) { return lane % 4 * groups + lane / 4; }
    AR_INLINE void store(int first, const Word (&word)[4]) const {
        auto [w0, w1, w2, w3] = word;
        Words low01 = pick<0, 4, 1, 5>(w0.lanes, w1.lanes);
        Words low23 = pick<2, 6, 3, 7>(w0.lanes, w1.lanes);
        Words high02 = pick<0, 4, 1, 5>(w2.lanes, w3.lanes);
        Words high13 = pick<2, 6, 3, 7>(w2.lanes, w3.lanes);
        char* blocks = static_cast<char*>(to) + 16 * first;
        put(blocks, 0, pick<0, 2>(low01, high02));
        put(blocks, 1, pick<1, 2>(low01, high13));
        put(blocks, 2, pick<0, 3>(low23, high02));
        put(blocks, 3, pick<1, 3>(low23, high13));
    }
};

template <class T> struct InColumns {
    Column<T>* to;

    static constexpr int block(int lane) {
        return sizeof(T) == 4 ? lane : lane % 4 / 2 * 2 * groups + lane / 4 * 2 + lane % 2;
    }
    AR_INLINE void store(int first, const Word (&word)[4]) const {
        auto [w0, w1, w2, w3] = word;
        Words w2_in_order = pick<0, 2, 1, 3>(w2.lanes, w2.lanes);
        Words w3_in_order = pick<0, 2, 1, 3>(w3.lanes, w3.lanes);
        if constexpr (sizeof(T) == 4) {
            put(to[0].values + first, 0, w0.lanes);
            put(to[1].values + first, 0, w1.lanes);
            put(to[2].values + first, 0, w2_in_order);
            put(to[3].values + first, 0, w3_in_order);
        } else {
            put(to[0].values + first, 0, pick<0, 4, 1, 5>(w0.lanes, w1.lanes));
            put(to[0].values + first, 1, pick<2, 6, 3, 7>(w0.lanes, w1.lanes));
            put(to[1].values + first, 0, pick<0, 4, 1, 5>(w2_in_order, w3_in_order));
            put(to[1].values + first, 1, pick<2, 6, 3, 7>(w2_in_order, w3_in_order));
        }
    }
};

template <class Layout, int half, bool is_swapped> struct HalfOfEach {
    static constexpr unsigned source(int lane) {
        bool moves = is_swapped && (lane % 4 == 1 || lane % 4 == 2);
        return 2 * Layout::block(moves ? lane ^ 3 : lane) + half;
    }
};

// A register's worth of 64-bit values, whose halves go to the lanes of their blocks.
template <class Layout> struct Halves {
    Wide a, b;

    AR_INLINE explicit Halves(const u64* values) {
        std::memcpy(&a, values, sizeof a);
        std::memcpy(&b, values + width / 2, sizeof b);
    }
    template <int half, bool is_swapped = false> AR_INLINE Word get() const {
        return {shuffle<u32, HalfOfEach<Layout, half, is_swapped>>(Words(a), Words(b))};
    }
};

// Keys give `of_register(first)`, and that the register's `stream` words and round keys.
struct OneKey {
    Word key[philox_round_count][2], stream[2];

    explicit OneKey(const Key& from) {
        for (int i : {0, 1}) {
            stream[i] = {from.word[2 + i] + Words{}};
            for (int round = 0; round < philox_round_count; round++)
                key[round][i] = {round_key(from, round, i) + Words{}};
        }
    }

    struct Register {
        const OneKey* all;
        AR_INLINE Word stream(int i) const { return all->stream[i]; }
        AR_INLINE Word key(int round, int i) const { return all->key[round][i]; }
    };
    AR_INLINE Register of_register(int) const { return {this}; }
};

template <class Layout> struct ListedKeys {
    KeyList list;

    struct Register {
        Word word[4];
        AR_INLINE Word stream(int i) const { return word[2 + i]; }
        AR_INLINE Word key(int round, int i) const {
            return {word[i].lanes + round_key({}, round, i)};
        }
    };
    // All but the first word meet words 2 and 3 of the block, and so are swapped as those are.
    AR_INLINE Register of_register(int first) const {
        Halves<Layout> low(list.low + first), high(list.high + first);
        return {{low.template get<0>(), low.template get<1, true>(), high.template get<0, true>(),
                 high.template get<1, true>()}};
    }
};

// `count` registers of blocks, whose rounds take turns to hide the multiplier's latency.
// set_counter(first, low, high) gives a register's counters.
template <int count, class Keys, class Layout, class SetCounter>
AR_INLINE void run_batch(const Keys& keys, int first, Layout layout, SetCounter set_counter) {
    Word word[count][4];
    typename Keys::Register own[count];
    AR_UNROLL for (int r = 0; r < count; r++) {
        set_counter(first + r * width, word[r][0].lanes, word[r][1].lanes);
        own[r] = keys.of_register(first + r * width);
        word[r][2] = own[r].stream(0), word[r][3] = own[r].stream(1);
    }
    AR_UNROLL for (int round = 0; round < philox_round_count; round++)
        AR_UNROLL for (int r = 0; r < count; r++) {
        auto& [w0, w1, w2, w3] = word[r];
        philox_round(own[r].key(round, 0), own[r].key(round, 1), w0, w1, w2, w3);
        // Parts of the first two rounds are the same for all blocks, and may leave the loop.
        if (round >= 2) settle(word[r]);
    }
    AR_UNROLL for (int r = 0; r < count; r++) layout.store(first + r * width, word[r]);
}

template <class Keys, class Given, class Layout, class SetCounter>
AR_LARGE void run_all(const Given& given, int count, Lookahead* ahead, Layout layout,
                      SetCounter set_counter) {
    // Three registers of each word leave four of AVX2's sixteen for the factors and products.
    constexpr int together = 3;
    const Keys keys{given};
    int first = 0;
    for (; count - first > (together - 1) * width; first += together * width) {
        if (ahead) ahead->fetch<together * width / 2>();
        run_batch<together>(keys, first, layout, set_counter);
    }
    for (; first < count; first += width) run_batch<1>(keys, first, layout, set_counter);
}

template <class Layout> void fill(const Key& key, const Counters& counters, Layout layout) {
    u64 first = counters.first, tag = counters.tag;
    const u64* listed = counters.listed;
    int count = counters.count, shift = counters.shift;
    if (!listed && first >> 32 == (first + count) >> 32) {
        Words low, high = u32((first | tag) >> 32) + Words{};
        AR_UNROLL for (int lane = 0; lane < width; lane++) low[lane] = Layout::block(lane);
        low += u32(first);
        return run_all<OneKey>(
            key, count, counters.ahead, layout,
            [=](int at, Words& w0, Words& w1) { w0 = low + u32(at), w1 = high; });
    }
    if (!listed) {
        Column<u64> consecutive;
        std::iota(consecutive.values, consecutive.values + padded(count), first);
        return fill(key, {tag, consecutive.values, 0, 0, count}, layout);
    }
    auto set_counter = [=](int at, Words& w0, Words& w1) {
        Halves<Layout> index(listed + at);
        index.a = index.a >> shift | tag, index.b = index.b >> shift | tag;
        w0 = index.template get<0>().lanes, w1 = index.template get<1>().lanes;
    };
    if (!counters.keys.low) return run_all<OneKey>(key, count, counters.ahead, layout, set_counter);
    run_all<ListedKeys<Layout>>(counters.keys, count, counters.ahead, layout, set_counter);
}

}  // namespace

void fill_in_order(const Key& key, const Counters& counters, void* to) {
    fill(key, counters, InOrder{to});
}

template <class T> void fill_columns(const Key& key, const Counters& counters, Column<T>* columns) {
    fill(key, counters, InColumns<T>{columns});
}

#else

static PhiloxBlock block_at(const Key& key, const Counters& counters, int i) {
    auto [tag, listed, shift, first, count, keys, ahead] = counters;
    return philox(keys.low ? keys[i] : key, (listed ? listed[i] >> shift : first + i) | tag);
}

void fill_in_order(const Key& key, const Counters& counters, void* to) {
    for (int i = 0; i < counters.count; i++) {
        PhiloxBlock block = block_at(key, counters, i);
        std::memcpy(static_cast<char*>(to) + i * sizeof block, &block, sizeof block);
    }
}

template <class T> void fill_columns(const Key& key, const Counters& counters, Column<T>* columns) {
    for (int i = 0; i < counters.count; i++) {
        PhiloxBlock block = block_at(key, counters, i);
        T words[sizeof block / sizeof(T)];
        std::memcpy(words, &block, sizeof block);
        for (std::size_t k = 0; k < std::size(words); k++) columns[k].values[i] = words[k];
    }
}

#endif

template void fill_columns(const Key&, const Counters&, Column<u32>*);
template void fill_columns(const Key&, const Counters&, Column<u64>*);

}  // namespace ar

// For scalar.cpp: the first block under each of 48 stream words in a row.
void fill_first_blocks(std::uint64_t philox_key, std::uint64_t stream, void* to) {
    constexpr int count = 48;
    static const ar::u64 zeros[count] = {};
    ar::u64 low[count], high[count];
    for (int i = 0; i < count; i++) low[i] = philox_key, high[i] = stream + i;
    ar::fill_in_order({}, {0, zeros, 0, 0, count, {low, high}}, to);
}
