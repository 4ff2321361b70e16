// A tile's place in the random stream, and the Philox words that belong to it.
#pragma once

#include "blocks.h"
#include "selection.h"

namespace ar {

struct Tile : Extent {
    Key key;
    // Element i is at stream position `first + i`, unless `positions` lists them.
    u64 first;
    const Column<u64>* positions;
    Lookahead* ahead = nullptr;
};

// Some of a tile's elements, as a tile of their own.
struct Part : Tile {
    Column<u64> own_positions;

    Part(const Tile& whole, const Selection& selection);
    Part(const Part&) = delete;
};

// For each element, the words of the block whose index is its position.
template <class Word>
void fill_blocks(const Tile& tile, int sub_draw, int attempt, Column<Word>* words);

// For each element, its own word of a block that it shares with its neighbours.
template <class Word> Column<Word> words(const Tile& tile, int sub_draw);

// For listed positions: the word of the other element of each one's pair, 2i and 2i + 1.
template <class Word> Column<Word> partner_words(const Tile& tile, int sub_draw);

Column<u64> widen(const Tile& tile, const Column<u32>& column);

}  // namespace ar
