// Picks that follow weights. Bad weights give all ones.
#pragma once

#include "orders.h"
#include "trees.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/exponential.h"

namespace ar {

template <class Trees, class Tolerance>
AR_INLINE bool has_good_weights(Trees trees, i64 row, Tolerance tolerance) {
    double allowed = tolerance.template read<double>(0);
    return WholeWeights::valid(trees.of_row(row)[1], trees.length, allowed);
}

// The way down the tree ends where a search of the running sums would.
template <class Streams, class Trees, class Tolerance, class Out>
AR_INLINE void pick_by_weight(i64 thread, Streams streams, i64 position_step, Trees trees,
                              Tolerance tolerance, Out out, i64 picks) {
    i64 row = thread / picks, node = 1;
    auto tree = trees.of_row(row);
    if (!has_good_weights(trees, row, tolerance)) return out.write(thread, ~u64(0));
    Tile tile =
        single(streams.key(row), streams.position(row) + (thread - row * picks) * position_step);
    u64 point = integers_up_to(tile, just<u64>(tree[1] - 1)).at[0];
    for (i64 depth = 0; depth < trees.depth; depth++) {
        u64 left = tree[2 * node];
        node = 2 * node + (point >= left);
        point -= point >= left ? left : 0;
    }
    out.write(thread, u64(node - (i64(1) << trees.depth)));
}

// The keys rise as the earliness falls, and are all ones for a weight of 0.
template <class Streams, class Trees, class Weights>
AR_INLINE void start_clocks(i64 thread, Streams streams, Trees trees, Weights weights,
                            Pairs pairs) {
    i64 row = thread / pairs.length, at = thread - row * pairs.length;
    double p = weights.template read<double>(trees.of_rows(row) * pairs.length + at);
    double time =
        samplers::exponential<double>::draw(single(streams.key(row), at), just(1.0)).at[0];
    pairs.put(thread, ~to_bits<double>(WholeWeights::earliness(p, time)), at);
}

template <class Trees, class Tolerance, class Out>
AR_INLINE void take_earliest(i64 thread, Trees trees, Tolerance tolerance, Pairs pairs, Out out,
                             i64 picks) {
    i64 row = thread / picks, first = row * pairs.length;
    bool is_good =
        has_good_weights(trees, row, tolerance) && pairs.keys[first + picks - 1] != ~u64(0);
    out.write(thread, is_good ? pairs.values[first + thread % picks] : ~u64(0));
}

}  // namespace ar
