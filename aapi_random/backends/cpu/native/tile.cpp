#include "tile.h"

namespace ar {
namespace {

// The packed words from position `first` on. The rest of a batch of blocks is written too.
template <class Word>
void fill_consecutive(const Tile& tile, int sub_draw, u64 first, int count, Word* words) {
    constexpr int per_block = 16 / sizeof(Word);
    int skipped = first % per_block, blocks = (skipped + count + per_block - 1) / per_block;
    fill_in_order(tile.key,
                  {counter_tag(sub_draw, 0), nullptr, 0, first / per_block, blocks, tile.ahead},
                  words);
    if (skipped) std::memmove(words, words + skipped, count * sizeof(Word));
}

// The packed word at each listed position, with the bits of `flipped` flipped.
template <class Word>
void fill_listed(const Tile& tile, int sub_draw, int flipped, Column<Word>& words) {
    constexpr int per_block = 16 / sizeof(Word);
    const u64* positions = tile.positions->values;
    // Making every block between the ends can be cheaper than making one for each element.
    u64 first = positions[0] / per_block * per_block;
    u64 span = positions[tile.count - 1] / per_block * per_block + per_block - first, outside = 0;
    for (int i = 0; i < tile.count; i++)
        outside |= (positions[i] - first) | (first + span - 1 - positions[i]);
    if (outside >> 63 == 0 && span <= tile_size + per_block && span < u64(per_block) * tile.count) {
        Column<Word> nearby;
        fill_consecutive(tile, sub_draw, first, int(span), nearby.values);
        AR_UNROLL_4 for (int i = 0; i < tile.count; i++) words.values[i] =
            nearby.values[(positions[i] ^ flipped) - first];
    } else {
        Column<Word> block[per_block];
        fill_columns(tile.key, {counter_tag(sub_draw, 0), positions, per_block / 2, 0, tile.count},
                     block);
        AR_UNROLL_4 for (int i = 0; i < tile.count; i++) words.values[i] =
            block[(positions[i] ^ flipped) % per_block].values[i];
    }
}

}  // namespace

Part::Part(const Tile& whole, const Selection& selection)
    : Tile{{selection.count}, whole.key, 0, &own_positions, whole.ahead} {
    u64* __restrict own = own_positions.values, start = whole.first;
    const int end = padded(count);
    if (const Column<u64>* listed = whole.positions) selection.gather_into(own, listed->values);
    else
        for (int i = 0; i < end; i++) own[i] = start + selection.index[i];
}

template <class Word>
void fill_blocks(const Tile& tile, int sub_draw, int attempt, Column<Word>* words) {
    const u64* listed = tile.positions ? tile.positions->values : nullptr;
    int count = (tile.count + lane_count<Word> - 1) / lane_count<Word> * lane_count<Word>;
    fill_columns(tile.key,
                 {counter_tag(sub_draw, attempt), listed, 0, tile.first, count, tile.ahead}, words);
}

template <class Word> Column<Word> words(const Tile& tile, int sub_draw) {
    Column<Word> result;
    if (tile.positions) fill_listed(tile, sub_draw, 0, result);
    else fill_consecutive(tile, sub_draw, tile.first, tile.count, result.values);
    result.pad(tile.count);
    return result;
}

template <class Word> Column<Word> partner_words(const Tile& tile, int sub_draw) {
    Column<Word> result;
    fill_listed(tile, sub_draw, 1, result);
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
template Column<u32> partner_words(const Tile&, int);
template Column<u64> partner_words(const Tile&, int);

}  // namespace ar
