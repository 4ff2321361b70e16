// A tile's place in the random stream, and the Philox words that belong to it.
#pragma once

#include <optional>

#include "blocks.h"
#include "selection.h"

namespace ar {

struct Tile : Extent {
    Key key;
    // Element i is at stream position `first + i`, unless `positions` lists them.
    u64 first = 0;
    const u64* positions = nullptr;
    // Beside listed positions, these may take the place of `key`.
    KeyList keys = {};
    // How many elements each listed entry stands for, at its position and those that follow.
    int run = 1;
    Lookahead* ahead = nullptr;

    int entries() const { return count / run; }
};

// A tile that owns its lists, if it has any.
struct ListedTile : Tile {
    AR_INLINE ListedTile(const Tile& tile) : Tile(tile) {}
    // Tiles are made in place: to copy one that was just written stalls the processor.
    AR_INLINE ListedTile(int count, const Key& key, u64 first) : Tile{{count}, key, first} {}

    // fill(positions, keys) writes the entries.
    template <class Fill>
    AR_INLINE ListedTile(const Tile& like, int count, int run, bool has_keys, Fill fill)
        : Tile{{count, like.workspace}, like.key, 0, nullptr, {}, run, like.ahead} {
        auto list = [&](std::optional<PageLoan>& page) {
            return page.emplace(workspace).as<u64, tile_size + 128>();
        };
        u64* listed = list(pages[0]);
        if (has_keys) keys = {list(pages[1]), list(pages[2])};
        fill(listed, keys);
        positions = listed;
    }

  private:
    std::optional<PageLoan> pages[3];
};

// Some of a tile's elements, as a tile of their own.
ListedTile part_of(const Tile& whole, const Selection& selection);

// Neighbouring elements of a tile that has an entry for each, or no list.
inline Tile slice_of(Tile tile, int first, int count) {
    tile.count = count;
    if (!tile.positions) tile.first += first;
    else tile.positions += first;
    if (tile.keys.low) tile.keys = {tile.keys.low + first, tile.keys.high + first};
    return tile;
}

// The same elements of a listed tile, with an entry for each.
ListedTile without_runs(const Tile& tile);

// For listed positions under one key: the tile of all the blocks between their ends. It is empty if
// it would have `spread` times their number of elements, or more.
Tile span_of(const Tile& listed, int per_block, int spread);

// The listed elements' values, out of those of their span.
template <class T>
Column<T> take_from(const Tile& span, const Column<T>& values, const Tile& listed);

// A column for each word of a block.
template <class Word> using BlockColumns = std::array<Column<Word>, 16 / sizeof(Word)>;

template <class Word> AR_INLINE BlockColumns<Word> block_columns(const Extent& tile) {
    auto column = [&] { return Column<Word>(tile.workspace); };
    if constexpr (sizeof(Word) == 8) return {column(), column()};
    else return {column(), column(), column(), column()};
}

// For each element, the words of the block whose index is its position.
template <class Word>
void fill_blocks(const Tile& tile, int sub_draw, int attempt, Column<Word>* words);

// For each element, its own word of a block that it shares with its neighbours.
template <class Word> Column<Word> words(const Tile& tile, int sub_draw);

// For a tile with an entry for each element: the words of its pair, at 2i and 2i + 1.
template <class Word> std::array<Column<Word>, 2> pair_words(const Tile& tile, int sub_draw);

// For any other tile: the whole blocks that hold its words, one after the other. Returns how many
// words that makes.
template <class Word> int fill_packed(const Tile& tile, int sub_draw, Word* words);

// Keeps each element's own, of `count` values that lie as those words do.
template <class T> void keep_own(const Tile& tile, int count, Column<T>& values);

Column<u64> widen(const Tile& tile, const Column<u32>& column);

}  // namespace ar
