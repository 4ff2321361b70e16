// Counts split among a row's categories, a level of the tree at each launch.
#pragma once

#include "trees.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/common/splits.h"

namespace ar {

// A thread for each tree, which was summed without its last weight.
template <class Trees, class Weights>
AR_INLINE void fill_last(i64 thread, Trees trees, Weights weights, i64 dtype) {
    auto tree = trees.tree(thread);
    double given = weights.template read<double>((thread + 1) * trees.length - 1);
    i64 node = (i64(1) << trees.depth) + trees.length - 1;
    tree[node] =
        BinomialSplit::last_weight(BinomialSplit::leaf(given), tree[1], DType(dtype), trees.length);
    while (node /= 2) tree[node] = BinomialSplit::sum(tree[2 * node], tree[2 * node + 1]);
}

// The root of a tree of these is the largest logit.
struct Largest {
    static AR_INLINE double leaf(double logit) { return logit; }
    static AR_INLINE double sum(double left, double right) { return max(left, right); }
};

// A thread for each leaf of such trees.
template <class Trees> AR_INLINE void weigh_logits(i64 thread, Trees trees) {
    i64 number = thread >> trees.depth, leaf = thread - (number << trees.depth);
    auto tree = trees.tree(number), own = tree + (i64(1) << trees.depth) + leaf;
    *own = leaf < trees.length ? BinomialSplit::leaf_of_logit(*own - tree[1]) : 0;
}

// A thread for each of the `nodes` that a row has at this depth. A node's count waits in `counts`
// at the place of its first pair of leaves.
template <class Split, class Streams, class Trees, class Totals, class Out>
AR_INLINE void split_level(i64 thread, Streams streams, Trees trees, Totals totals, u64* counts,
                           Out out, i64 depth, i64 nodes) {
    using Weight = typename Split::Weight;
    i64 row = thread / nodes, node = thread - row * nodes, length = trees.length;
    i64 pairs = (length + 1) / 2, span = i64(1) << (trees.depth - depth - 1), place = node * span;
    auto tree = trees.of_row(row);
    u64 total = totals.template read<u64>(row), left = ~u64(0), right = left;
    counts += row * pairs;
    if (Split::valid(total, tree[1]) && total <= largest_count(out.data[0])) {
        u64 count = depth == 0 ? total : counts[place];
        i64 child = 2 * ((i64(1) << depth) + node);
        Tile tile = single(level_key(streams.key(row), int(depth)),
                           streams.position(row) / length * nodes + node);
        left = Split::to_left(tile, just(count), just<Weight>(tree[child]),
                              just<Weight>(tree[child + 1]))
                   .at[0];
        right = count - left;
    }
    if (span > 1) {
        counts[place] = left;
        if (place + span / 2 < pairs) counts[place + span / 2] = right;
    } else {
        out.write(row * length + 2 * node, left, Narrowing::count);
        if (2 * node + 1 < length) out.write(row * length + 2 * node + 1, right, Narrowing::count);
    }
}

}  // namespace ar
