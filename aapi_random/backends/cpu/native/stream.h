// The key and the stream position of each element of a draw.
#pragma once

#include "plugin/launch.h"
#include "strided.h"
#include "tile.h"

namespace ar {

// The elements, in C order, fall into runs of one length. Each run has one key, and positions that
// follow one another.
class Stream {
  public:
    // With `of_rows`, an element is a whole row, and positions count rows.
    Stream(const plugin::Call& call, bool has_rows, bool of_rows);

    // Tiles start and end at multiples of this.
    i64 unit() const { return is_short ? run : 1; }
    // How many elements from `start` make the next tile, which must end by `end`.
    int tile_length(i64 start, i64 end) const;
    ListedTile tile(i64 start, int count) const;

  private:
    Key key_at(i64 offset) const;
    void list_keys(i64 first_run, int count, KeyList list) const;

    i64 run;
    // Short runs share a tile, and so SIMD goes across keys.
    bool is_short, has_one_key;
    int longest_tile;
    // Where each run starts.
    Shape runs;
    u64 first_position;
    Strides position_strides, key_strides;
    Key first_key;
    const char* keys;
    i64 word_step;
};

}  // namespace ar
