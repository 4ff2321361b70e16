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
    static constexpr int max_indices = 8;

    // With `of_rows`, an element is a whole row, and positions count rows. The key is followed by
    // `index_count` arrays of indices, each with its axis's length and step.
    Stream(const plugin::Call& call, bool has_rows, bool of_rows, int index_count = 0);

    // Tiles start and end at multiples of this.
    i64 unit() const { return is_short ? run : 1; }
    // How many elements from `start` make the next tile, which must end by `end`.
    int tile_length(i64 start, i64 end) const;
    ListedTile tile(i64 start, int count) const;

  private:
    struct Index {
        Operand values;
        u64 length, step;

        u64 offset(u64 index) const { return (index + (i64(index) < 0 ? length : 0)) * step; }
    };

    u64 position_of(i64 run_number) const;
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
    int index_count;
    Index indices[max_indices];
};

}  // namespace ar
