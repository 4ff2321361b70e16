// A tile's place in the random stream, and the Philox words that belong to it.
#pragma once

#include "kernels/philox.h"
#include "selection.h"

namespace ar {

struct Tile : Extent {
    Key key;
    // Element i is at stream position `first + i`, unless `positions` lists them.
    u64 first;
    const Column<u64>* positions;

    u64 position(int i) const { return positions ? positions->values[i] : first + i; }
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

// The packed words at positions 2i and 2i + 1, for the pairs that a tile touches.
template <class Word> struct WordPairs {
    Column<Word> halves[2];
    int count;
    // Whether neighbours share an entry. Otherwise each element has one to itself.
    bool packed;

    WordPairs(const Tile& tile, int sub_draw);
};

// Gives each element its own half of the pair.
template <class Real>
Column<Real> unpair(const Tile& tile, bool packed, const Column<Real>& first,
                    const Column<Real>& second);

Column<u64> widen(const Tile& tile, const Column<u32>& column);

}  // namespace ar
