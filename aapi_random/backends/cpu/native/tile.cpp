#include "tile.h"

namespace ar {
namespace {

template <class Word> constexpr int per_block = 16 / sizeof(Word);

// For each run, `length` entries that count up from its position, less the last `shift` bits.
ListedTile counting_up(const Tile& tile, int length, int shift) {
    int runs = tile.entries();
    return ListedTile(tile, runs * length, 1, tile.keys.low, [&](u64* positions, KeyList keys) {
        // Whole vectors are stored, and the next run overwrites their surplus.
        auto spread = [&](u64* __restrict to, const u64* from, int shift, u64 step) AR_LAMBDA {
            for (int run = 0; run < runs; run++, to += length) {
                u64 first = from[run] >> shift;
                for (int i = 0; i < length; i += 4)
                    AR_UNROLL for (int k = 0; k < 4; k++) to[i + k] = first + i * step + k * step;
            }
        };
        spread(positions, tile.positions, shift, 1);
        if (!keys.low) return;
        spread(keys.low, tile.keys.low, 0, 0);
        spread(keys.high, tile.keys.high, 0, 0);
    });
}

// For each listed position, the block that holds its packed word.
template <class Word> BlockColumns<Word> packed_blocks(const Tile& tile, int sub_draw) {
    auto blocks = block_columns<Word>(tile);
    fill_columns(
        tile.key,
        {counter_tag(sub_draw, 0), tile.positions, per_block<Word> / 2, 0, tile.count, tile.keys},
        blocks.data());
    return blocks;
}

// Puts `other` in the place of `words` where this bit of the position is set.
template <class Word>
void select_by(const Tile& tile, int bit, Column<Word>& words, const Column<Word>& other) {
    Word* __restrict to = words.values;
    const Word* from = other.values;
    const u64* positions = tile.positions;
    for (int i = 0, end = padded(tile.count); i < end; i++)
        to[i] ^= (to[i] ^ from[i]) & -(Word(positions[i]) >> bit & 1);
}

}  // namespace

ListedTile part_of(const Tile& whole, const Selection& selection) {
    auto fill = [&](u64* __restrict positions, KeyList keys) {
        const int end = padded(selection.count);
        const u16* index = selection.index;
        auto gather = [&](const Selection& entries) {
            entries.gather_into(positions, whole.positions);
            if (!keys.low) return;
            entries.gather_into(keys.low, whole.keys.low);
            entries.gather_into(keys.high, whole.keys.high);
        };
        if (!whole.positions) {
            for (u64 i = 0, first = whole.first; i < u64(end); i++) positions[i] = first + index[i];
        } else if (whole.run == 1) {
            gather(selection);
        } else {
            // Exact division, for an index and a run up to tile_size.
            const u32 run = whole.run, inverse = (1 << 21) / run + 1;
            Selection runs(whole.workspace);
            runs.count = selection.count;
            for (int i = 0; i < end; i++) runs.index[i] = u16(index[i] * inverse >> 21);
            gather(runs);
            for (int i = 0; i < end; i++) positions[i] += index[i] - runs.index[i] * run;
        }
    };
    return ListedTile(whole, selection.count, 1, whole.keys.low, fill);
}

ListedTile without_runs(const Tile& tile) {
    return tile.run == 1 ? ListedTile(tile) : counting_up(tile, tile.run, 0);
}

template <class Word>
void fill_blocks(const Tile& tile, int sub_draw, int attempt, Column<Word>* words) {
    if (tile.run > 1) return fill_blocks(without_runs(tile), sub_draw, attempt, words);
    int count = (tile.count + lane_count<Word> - 1) / lane_count<Word> * lane_count<Word>;
    u64 tag = counter_tag(sub_draw, attempt);
    fill_columns(tile.key, {tag, tile.positions, 0, tile.first, count, tile.keys, tile.ahead},
                 words);
}

template <class Word> int fill_packed(const Tile& tile, int sub_draw, Word* words) {
    constexpr int size = per_block<Word>;
    const u64 tag = counter_tag(sub_draw, 0);
    auto blocks_for = [](u64 start, int length) {
        return int(start % size + length + size - 1) / size;
    };
    if (!tile.positions) {
        int count = blocks_for(tile.first, tile.count);
        fill_in_order(tile.key, {tag, nullptr, 0, tile.first / size, count, {}, tile.ahead}, words);
        return count * size;
    }
    u64 starts = 0;
    for (int run = 0, runs = tile.entries(); run < runs; run++) starts |= tile.positions[run];
    ListedTile blocks = counting_up(tile, blocks_for(starts, tile.run), size / 2);
    fill_in_order(tile.key, {tag, blocks.positions, 0, 0, blocks.count, blocks.keys, tile.ahead},
                  words);
    return blocks.count * size;
}

template <class T> void keep_own(const Tile& tile, int count, Column<T>& values) {
    if (!tile.positions) {
        if (int skipped = tile.first % per_block<T>)
            std::memmove(values.values, values.values + skipped, tile.count * sizeof(T));
    } else if (count > tile.count) {
        Column<T> own(tile.workspace);
        const int runs = tile.entries(), length = tile.run, stride = count / runs;
        const u64* starts = tile.positions;
        T *to = own.values, *from = values.values;
        for (int run = 0; run < runs; run++, to += length, from += stride) {
            const T* first = from + starts[run] % per_block<T>;
            for (int i = 0; i < length; i += 32 / sizeof(T)) std::memcpy(to + i, first + i, 32);
        }
        values = std::move(own);
    }
    values.pad(tile.count);
}

Tile span_of(const Tile& listed, int per_block, int spread) {
    const u64 *positions = listed.positions, in_block = per_block - 1;
    const int count = listed.count;
    u64 first = positions[0] & ~in_block, length = (positions[count - 1] | in_block) + 1 - first;
    Tile span = {{0, listed.workspace}, listed.key, first};
    if (listed.keys.low || length > u64(tile_size + per_block) || length >= u64(spread) * count)
        return span;
    u64 outside = 0;
    for (int i = 0; i < count; i++)
        outside |= (positions[i] - first) | (first + length - 1 - positions[i]);
    if (outside >> 63 == 0) span.count = int(length);
    return span;
}

template <class T>
Column<T> take_from(const Tile& span, const Column<T>& values, const Tile& listed) {
    Column<T> own(listed.workspace);
    T* __restrict to = own.values;
    const T* from = values.values;
    const u64 *positions = listed.positions, first = span.first;
    const int count = listed.count;
    AR_UNROLL_4 for (int i = 0; i < count; i++) to[i] = from[positions[i] - first];
    own.pad(count);
    return own;
}

template <class Word> static Column<Word> listed_words(const Tile& tile, int sub_draw) {
    // Making every block between the ends can be cheaper than making one for each element.
    if (Tile span = span_of(tile, per_block<Word>, per_block<Word>); span.count > 0)
        return take_from(span, words<Word>(span, sub_draw), tile);
    auto pair = pair_words<Word>(tile, sub_draw);
    select_by(tile, 0, pair[0], pair[1]);
    return std::move(pair[0]);
}

template <class Word> Column<Word> words(const Tile& tile, int sub_draw) {
    if (tile.positions && tile.run == 1) return listed_words<Word>(tile, sub_draw);
    Column<Word> result(tile.workspace);
    keep_own(tile, fill_packed(tile, sub_draw, result.values), result);
    return result;
}

template <class Word> std::array<Column<Word>, 2> pair_words(const Tile& tile, int sub_draw) {
    auto blocks = packed_blocks<Word>(tile, sub_draw);
    if constexpr (per_block<Word> == 4)
        for (int k : {0, 1}) select_by(tile, 1, blocks[k], blocks[2 + k]);
    return {std::move(blocks[0]), std::move(blocks[1])};
}

Column<u64> widen(const Tile& tile, const Column<u32>& column) {
    Column<u64> wide(tile.workspace);
    wide.shared = column.shared;
    const int count = padded(column.shared ? 1 : tile.count);
    AR_UNROLL_4 for (int i = 0; i < count; i++) wide.values[i] = column.values[i];
    return wide;
}

template void fill_blocks(const Tile&, int, int, Column<u32>*);
template void fill_blocks(const Tile&, int, int, Column<u64>*);
template Column<u32> words(const Tile&, int);
template Column<u64> words(const Tile&, int);
template std::array<Column<u32>, 2> pair_words(const Tile&, int);
template std::array<Column<u64>, 2> pair_words(const Tile&, int);
template Column<float> take_from(const Tile&, const Column<float>&, const Tile&);
template Column<double> take_from(const Tile&, const Column<double>&, const Tile&);
template int fill_packed(const Tile&, int, u32*);
template int fill_packed(const Tile&, int, u64*);
template void keep_own(const Tile&, int, Column<float>&);
template void keep_own(const Tile&, int, Column<double>&);

}  // namespace ar
