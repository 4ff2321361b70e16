// Random orders and distinct picks, with no step that waits for another thread.
#pragma once

#include "walks.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/common/whole_weights.h"

namespace ar {

template <class Index> AR_INLINE Index exchange(Index* place, Index value) {
#ifdef __CUDA_ARCH__
    return atomicExch(place, value);
#else
    return __atomic_exchange_n(place, value, __ATOMIC_RELAXED);
#endif
}

// The inside-out shuffle of Fisher and Yates, without taking its steps in turn. Step i copies what
// its partner's place holds to place i, and writes i at the partner's. Each place gets a list of
// the steps that write to it, in any order, with the numbers of steps counted from 1.
template <class Index> struct Shuffle {
    Index *partners, *heads, *nexts;
    i64 length;
};

template <class Streams, class Index>
AR_INLINE void draw_partners(i64 thread, Streams streams, Shuffle<Index> shuffle) {
    i64 row = thread / shuffle.length, step = thread - row * shuffle.length;
    Tile tile = single(streams.key(row), streams.position(row) + step);
    shuffle.partners[thread] = Index(integers_up_to(tile, just<u64>(step)).at[0]);
    shuffle.heads[thread] = 0;
}

template <class Index> AR_INLINE void list_steps(i64 thread, Shuffle<Index> shuffle) {
    i64 step = thread % shuffle.length;
    shuffle.nexts[thread] =
        exchange<Index>(shuffle.heads + (thread - step + shuffle.partners[thread]), step + 1);
}

// A place holds the last step that wrote there, or else what its own step copied. The places fall,
// and a step that is its own partner ends the chain.
template <class Index, class Out>
AR_INLINE void trace_places(i64 thread, Shuffle<Index> shuffle, Out out) {
    Index place = thread % shuffle.length, until = shuffle.length, last = 0;
    i64 first = thread - place;
    for (; last == 0; until = place, place = shuffle.partners[first + place])
        for (Index step = shuffle.heads[first + place]; step;
             step = shuffle.nexts[first + step - 1])
            last = step <= until && step > last ? step : last;
    out.write(thread, u64(last - 1));
}

// Rows of pairs, which are sorted by key.
struct Pairs {
    u64 *keys, *values;
    i64 length;

    AR_INLINE void put(i64 at, u64 key, u64 value) const { keys[at] = key, values[at] = value; }
};

// Merges neighbouring sorted runs, of which only the first `kept` count. Each element finds its
// rank in the other run, and the left one wins a tie.
AR_INLINE void merge_runs(i64 thread, Pairs from, Pairs to, i64 width, i64 kept) {
    i64 at = thread % from.length, first = thread - at, rank = at & (width - 1);
    if (rank >= kept) return;
    i64 own = at - rank, other = own ^ width;
    i64 low = 0, high = min<i64>(from.length - other, min<i64>(width, kept));
    u64 key = from.keys[thread];
    while (low < high) {
        i64 middle = (low + high) / 2;
        u64 seen = from.keys[first + other + middle];
        if (seen < key || (seen == key && other < own)) low = middle + 1;
        else high = middle;
    }
    if (rank + low < kept) to.put(first + (own & ~width) + rank + low, key, from.values[thread]);
}

template <class Streams, class Population>
AR_INLINE void draw_candidates(i64 thread, Streams streams, Pairs pairs, Population population) {
    i64 row = thread / pairs.length, at = thread - row * pairs.length;
    Tile tile = single(streams.key(row), at);
    pairs.put(thread, integers_up_to(tile, just(population.template read<u64>(row) - 1)).at[0], at);
}

// From draws in the order of their values: each one's turn, which for a repeat is last.
AR_INLINE void put_repeats_last(i64 thread, Pairs from, Pairs to) {
    bool is_repeat = thread % from.length > 0 && from.keys[thread] == from.keys[thread - 1];
    to.put(thread, is_repeat ? ~u64(0) : from.values[thread], from.keys[thread]);
}

template <class Out> AR_INLINE void write_values(i64 thread, Pairs pairs, Out out) {
    out.write(thread, pairs.values[thread]);
}

}  // namespace ar
