#include "tile.h"

#include "philox_batch.h"

namespace ar {
namespace {

constexpr int batch = PhiloxBatch::count;

constexpr auto first_indices = [] {
    std::array<u32, batch> indices{};
    for (int i = 0; i < batch; i++) indices[i] = i;
    return indices;
}();

// Blocks `listed[i] >> shift`, or without a list the blocks from `first` on.
struct Counters {
    u64 tag;
    const u64* listed;
    int shift;
    u64 first;
    int count;
};

// Calls keep(i, blocks) for the batch of blocks from each i on.
template <class Keep> AR_INLINE void for_each_batch(Key key, Counters counters, Keep keep) {
    auto [tag, listed, shift, first, count] = counters;
    // With one upper word for all counters, part of the first two rounds leaves the loop.
    if (!listed && first >> 32 == (first + count) >> 32) {
        auto low = PhiloxWords::from(first_indices.data()) + u32(first);
        for (int i = 0; i < count; i += batch, low = low + batch)
            keep(i, PhiloxBatch(key, low, PhiloxWords::all(u32((first | tag) >> 32))));
        return;
    }
    Column<u32> low, high;
    for (int i = 0; i < (count + batch - 1) / batch * batch; i++) {
        u64 counter = (listed ? listed[i] >> shift : first + i) | tag;
        low.values[i] = u32(counter);
        high.values[i] = u32(counter >> 32);
    }
    for (int i = 0; i < count; i += batch)
        keep(i, PhiloxBatch(key, PhiloxWords::from(low.values + i),
                            PhiloxWords::from(high.values + i)));
}

template <class T>
void interleave(const T* __restrict even, const T* __restrict odd, int pairs,
                void* __restrict both) {
    for (int i = 0; i < pairs; i++) {
        std::memcpy(static_cast<char*>(both) + 2 * i * sizeof(T), even + i, sizeof(T));
        std::memcpy(static_cast<char*>(both) + (2 * i + 1) * sizeof(T), odd + i, sizeof(T));
    }
}

// Each word of the blocks in a column of its own.
template <class Word>
AR_LARGE void fill_columns(const Key& key, const Counters& counters, Column<Word>* columns) {
    for_each_batch(key, counters,
                   [=](int i, const PhiloxBatch& blocks) __attribute__((always_inline)) {
                       for (int k = 0; k < int(16 / sizeof(Word)); k++)
                           blocks.store_word(k, columns[k].values + i);
                   });
}

// Whole blocks, one after the other.
AR_LARGE void fill_in_order(const Key& key, const Counters& counters, void* to) {
    for_each_batch(key, counters,
                   [=](int i, const PhiloxBatch& blocks) __attribute__((always_inline)) {
                       blocks.store_blocks(static_cast<char*>(to) + 16 * i);
                   });
}

// The packed words from position `first` on. The rest of a batch of blocks is written too.
template <class Word>
void fill_consecutive(const Key& key, int sub_draw, u64 first, int count, Word* words) {
    constexpr int per_block = 16 / sizeof(Word);
    int skipped = first % per_block, blocks = (skipped + count + per_block - 1) / per_block;
    fill_in_order(key, {counter_tag(sub_draw, 0), nullptr, 0, first / per_block, blocks}, words);
    if (skipped) std::memmove(words, words + skipped, count * sizeof(Word));
}

// The packed word at each listed position, after `adjust` has moved it within its block.
template <class Word, class Adjust>
void fill_listed(const Tile& tile, int sub_draw, Adjust adjust, Column<Word>& words) {
    constexpr int per_block = 16 / sizeof(Word);
    const u64* positions = tile.positions->values;
    // Making every block between the ends can be cheaper than making one for each element.
    u64 first = positions[0] / per_block * per_block;
    u64 span = positions[tile.count - 1] / per_block * per_block + per_block - first, outside = 0;
    for (int i = 0; i < tile.count; i++)
        outside |= (positions[i] - first) | (first + span - 1 - positions[i]);
    if (outside >> 63 == 0 && span <= tile_size + per_block && span < u64(per_block) * tile.count) {
        Column<Word> nearby;
        fill_consecutive(tile.key, sub_draw, first, int(span), nearby.values);
        for (int i = 0; i < tile.count; i++)
            words.values[i] = nearby.values[adjust(positions[i]) - first];
    } else {
        Column<Word> block[per_block];
        fill_columns(tile.key, {counter_tag(sub_draw, 0), positions, per_block / 2, 0, tile.count},
                     block);
        for (int i = 0; i < tile.count; i++)
            words.values[i] = block[adjust(positions[i]) % per_block].values[i];
    }
    words.pad(tile.count);
}

}  // namespace

Part::Part(const Tile& whole, const Selection& selection)
    : Tile{{selection.count}, whole.key, 0, &own_positions} {
    for (int i = 0; i < count; i++) own_positions.values[i] = whole.position(selection.index[i]);
    own_positions.pad(count);
}

template <class Word>
void fill_blocks(const Tile& tile, int sub_draw, int attempt, Column<Word>* words) {
    const u64* listed = tile.positions ? tile.positions->values : nullptr;
    int count = (tile.count + lane_count<Word> - 1) / lane_count<Word> * lane_count<Word>;
    fill_columns(tile.key, {counter_tag(sub_draw, attempt), listed, 0, tile.first, count}, words);
}

template <class Word> Column<Word> words(const Tile& tile, int sub_draw) {
    Column<Word> result;
    if (tile.positions) {
        fill_listed(tile, sub_draw, [](u64 position) { return position; }, result);
    } else {
        fill_consecutive(tile.key, sub_draw, tile.first, tile.count, result.values);
        result.pad(tile.count);
    }
    return result;
}

template <class Word>
WordPairs<Word>::WordPairs(const Tile& tile, int sub_draw)
    : count(tile.count), packed(!tile.positions) {
    if (!packed) {
        fill_listed(tile, sub_draw, [](u64 position) { return position & ~u64(1); }, halves[0]);
        fill_listed(tile, sub_draw, [](u64 position) { return position | 1; }, halves[1]);
        return;
    }
    count = int(tile.first % 2 + tile.count + 1) / 2;
    if constexpr (sizeof(Word) == 8) {
        fill_columns(tile.key, {counter_tag(sub_draw, 0), nullptr, 0, tile.first / 2, count},
                     halves);
    } else {
        Column<u64> both;
        fill_consecutive(tile.key, sub_draw, tile.first / 2, count, both.values);
        for (int i = 0; i < count; i++) {
            halves[0].values[i] = u32(both.values[i]);
            halves[1].values[i] = u32(both.values[i] >> 32);
        }
        for (auto& half : halves) half.pad(count);
    }
}

template <class Real>
Column<Real> unpair(const Tile& tile, bool packed, const Column<Real>& first,
                    const Column<Real>& second) {
    Column<Real> result;
    if (!packed)
        for (int i = 0; i < tile.count; i++)
            result.values[i] = (tile.position(i) % 2 ? second : first).values[i];
    else if (tile.first % 2)
        interleave(second.values, first.values + 1, (tile.count + 1) / 2, result.values);
    else interleave(first.values, second.values, (tile.count + 1) / 2, result.values);
    result.pad(tile.count);
    return result;
}

Column<u64> widen(const Tile& tile, const Column<u32>& column) {
    Column<u64> wide;
    wide.shared = column.shared;
    std::copy_n(column.values, padded(column.shared ? 1 : tile.count), wide.values);
    return wide;
}

template void fill_blocks(const Tile&, int, int, Column<u32>*);
template void fill_blocks(const Tile&, int, int, Column<u64>*);
template Column<u32> words(const Tile&, int);
template Column<u64> words(const Tile&, int);
template struct WordPairs<u32>;
template struct WordPairs<u64>;
template Column<float> unpair(const Tile&, bool, const Column<float>&, const Column<float>&);
template Column<double> unpair(const Tile&, bool, const Column<double>&, const Column<double>&);

}  // namespace ar
