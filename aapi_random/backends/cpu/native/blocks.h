// Philox blocks for a list of counters.
#pragma once

#include "column.h"
#include "kernels/math/philox.h"
#include "lookahead.h"

namespace ar {

// A key for each entry of a list, in halves. Both are null where all entries have one key.
struct KeyList {
    u64 *low, *high;

    Key operator[](int i) const { return key_of({low[i], high[i]}); }
    void set(int i, const Key& key) const {
        low[i] = key.word[0] | u64(key.word[1]) << 32;
        high[i] = key.word[2] | u64(key.word[3]) << 32;
    }
};

// Blocks `listed[i] >> shift`, or without a list the blocks from `first` on.
struct Counters {
    u64 tag;
    const u64* listed;
    int shift;
    u64 first;
    int count;
    // Only beside a list. They take the place of the one key.
    KeyList keys = {};
    // Philox leaves memory idle, so it is the time to work on this, if there is one.
    Lookahead* ahead = nullptr;
};

// Both go on to the end of a SIMD register of counters.

// Whole blocks, one after the other.
void fill_in_order(const Key& key, const Counters& counters, void* to);

// Each word of the blocks in a column of its own.
template <class Word>
void fill_columns(const Key& key, const Counters& counters, Column<Word>* columns);

}  // namespace ar
