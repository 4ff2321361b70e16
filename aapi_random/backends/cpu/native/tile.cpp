#include "tile.h"

namespace ar {
namespace {

constexpr int batch = lane_count<u64>;

constexpr auto first_indices = [] {
    std::array<u64, batch> indices{};
    for (int i = 0; i < batch; i++) indices[i] = i;
    return indices;
}();

// Block `listed[i] >> shift`, or without a list block `first + i`.
AR_LARGE void run_philox(Key key, u64 tag, const u64* listed, int shift, u64 first, int count,
                         u64* low, u64* high) {
    Lanes<u64> next = load(first_indices.data()) + first;
    for (int i = 0; i < count; i += batch, next = next + batch) {
        PhiloxBlock block = philox(key, (listed ? load(listed + i) >> shift : next) | tag);
        store<u64>(low + i, block.low);
        store<u64>(high + i, block.high);
    }
}

template <class T>
void interleave(const T* __restrict even, const T* __restrict odd, int pairs,
                void* __restrict both) {
    for (int i = 0; i < pairs; i++) {
        std::memcpy(static_cast<char*>(both) + 2 * i * sizeof(T), even + i, sizeof(T));
        std::memcpy(static_cast<char*>(both) + (2 * i + 1) * sizeof(T), odd + i, sizeof(T));
    }
}

void split_halves(const u64* __restrict wide, int count, u32* __restrict low,
                  u32* __restrict high) {
    for (int i = 0; i < count; i++) {
        low[i] = u32(wide[i]);
        high[i] = u32(wide[i] >> 32);
    }
}

// The packed words from position `first` on. At most a block's worth beyond `count` is written.
template <class Word>
void fill_consecutive(const Key& key, int sub_draw, u64 first, int count, Word* words) {
    constexpr int per_block = 16 / sizeof(Word);
    int skipped = first % per_block, blocks = (skipped + count + per_block - 1) / per_block;
    Column<u64> low, high;
    run_philox(key, counter_tag(sub_draw, 0), nullptr, 0, first / per_block, blocks, low.values,
               high.values);
    interleave(low.values, high.values, blocks, words);
    if (skipped) std::memmove(words, words + skipped, count * sizeof(Word));
}

// The packed word at each listed position, after `adjust` has moved it within its block.
template <class Word, class Adjust>
void fill_listed(const Tile& tile, int sub_draw, Adjust adjust, Column<Word>& words) {
    constexpr int per_block = 16 / sizeof(Word);
    const u64* positions = tile.positions->values;
    auto [least, most] = std::minmax_element(positions, positions + tile.count);
    u64 first = *least / per_block * per_block,
        span = *most / per_block * per_block + per_block - first;
    if (span <= tile_size + per_block && span < u64(per_block) * tile.count) {
        Column<Word> nearby;
        fill_consecutive(tile.key, sub_draw, first, int(span), nearby.values);
        for (int i = 0; i < tile.count; i++)
            words.values[i] = nearby.values[adjust(positions[i]) - first];
    } else {
        Column<u64> halves[2];
        run_philox(tile.key, counter_tag(sub_draw, 0), positions, per_block / 2, 0, tile.count,
                   halves[0].values, halves[1].values);
        for (int i = 0; i < tile.count; i++) {
            int bit = adjust(positions[i]) % per_block * 8 * sizeof(Word);
            words.values[i] = Word(halves[bit / 64].values[i] >> bit % 64);
        }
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
    auto run = [&](u64* low, u64* high) {
        const u64* listed = tile.positions ? tile.positions->values : nullptr;
        run_philox(tile.key, counter_tag(sub_draw, attempt), listed, 0, tile.first, tile.count, low,
                   high);
    };
    if constexpr (sizeof(Word) == 8) {
        run(words[0].values, words[1].values);
    } else {
        Column<u64> low, high;
        run(low.values, high.values);
        split_halves(low.values, tile.count, words[0].values, words[1].values);
        split_halves(high.values, tile.count, words[2].values, words[3].values);
        for (int k = 0; k < 4; k++) words[k].pad(tile.count);
    }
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
        fill_listed(tile, sub_draw, [](u64 position) { return position & ~u64(1); }, first);
        fill_listed(tile, sub_draw, [](u64 position) { return position | 1; }, second);
        return;
    }
    count = int(tile.first % 2 + tile.count + 1) / 2;
    if constexpr (sizeof(Word) == 8) {
        run_philox(tile.key, counter_tag(sub_draw, 0), nullptr, 0, tile.first / 2, count,
                   first.values, second.values);
    } else {
        Column<u64> both;
        fill_consecutive(tile.key, sub_draw, tile.first / 2, count, both.values);
        split_halves(both.values, count, first.values, second.values);
        first.pad(count);
        second.pad(count);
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
