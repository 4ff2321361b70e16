// Philox blocks for a list of counters.
#pragma once

#include "column.h"
#include "kernels/philox.h"
#include "lookahead.h"

namespace ar {

// Blocks `listed[i] >> shift`, or without a list the blocks from `first` on.
struct Counters {
    u64 tag;
    const u64* listed;
    int shift;
    u64 first;
    int count;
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
