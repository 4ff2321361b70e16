// The trees of _sampling/_multinomial.py in one call, for rows that share their parameters.
#include "sampling.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/splits.h"

namespace ar {
namespace {

// Purpose.STAGE in _key.py.
constexpr int stage_sub_draw = 250;

Key key_of_level(const Key& key, int depth) {
    auto [low, high] = philox(key, depth | counter_tag(stage_sub_draw, 0));
    return {{u32(low), u32(low >> 32), u32(high), u32(high >> 32)}};
}

// Sums of pairs from the leaves up, one level after the other. Each is padded to whole pairs.
template <class Weight> struct Tree {
    Weight weights[2 * tile_size + 32];
    int starts[16] = {0}, root = 0;

    Tree(const Weight* leaves, int length) {
        std::copy_n(leaves, length, weights);
        for (; length > 1; root++) {
            Weight* level = weights + starts[root];
            level[length] = 0;
            length = (length + 1) / 2;
            starts[root + 1] = starts[root] + 2 * length;
            for (int i = 0; i < length; i++)
                level[2 * length + i] = level[2 * i] + level[2 * i + 1];
        }
    }
};

// Leaves each row's counts `stride` apart, and returns that.
template <class Split>
int split_down(const Key& key, const Tree<typename Split::Weight>& tree, u64 first_row, int rows,
               u64 total, u64* counts) {
    int stride = 0;
    counts[0] = total;
    for (int level = tree.root - 1, depth = 0; level >= 0; level--, depth++) {
        const auto* weights = tree.weights + tree.starts[level];
        int nodes = (tree.starts[level + 1] - tree.starts[level]) / 2;
        Tile tile = {{rows * nodes}, key_of_level(key, depth), first_row * nodes, nullptr};
        Column<u64> count;
        Column<typename Split::Weight> left, right;
        for (int row = 0, i = 0; row < rows; row++)
            for (int node = 0; node < nodes; node++, i++) {
                count.values[i] = counts[row * stride + node];
                left.values[i] = weights[2 * node], right.values[i] = weights[2 * node + 1];
            }
        count.pad(tile.count), left.pad(tile.count), right.pad(tile.count);
        count.shared = left.shared = right.shared = depth == 0;
        auto to_left = Split::to_left(tile, count, left, right);
        for (int i = 0; i < tile.count; i++)
            counts[2 * i] = to_left[i], counts[2 * i + 1] = count[i] - to_left[i];
        stride = 2 * nodes;
    }
    return stride;
}

// The parameters are the total and one row of 2 to tile_size weights, and have been checked.
// `out` is a C-contiguous int64 array.
template <class Split> void split_rows(const SamplingJob& job, i64 start, i64 end) {
    using Weight = typename Split::Weight;
    int length = int(job.unit);
    auto leaves = read<Weight>(job.parameters[1], job.shape, 0, length);
    leaves.spread(length);
    if constexpr (Split::fills_last) {
        leaves.values[length - 1] = 0;
        Tree<Weight> others(leaves.values, length);
        leaves.values[length - 1] = Split::last_weight(others.weights[others.starts[others.root]]);
    }
    Tree<Weight> tree(leaves.values, length);
    u64 total = read<u64>(job.parameters[0], job.shape, 0, 1)[0], counts[2 * tile_size];
    u64* out = reinterpret_cast<u64*>(job.out.data);
    for (i64 first = start / length, last = end / length; first < last;) {
        int rows = int(std::min<i64>(last - first, tile_size / ((length + 1) / 2)));
        int stride = split_down<Split>(job.key, tree, first, rows, total, counts);
        for (int row = 0; row < rows; row++, first++)
            std::copy_n(counts + row * stride, length, out + first * length);
    }
}

const bool has_splits = [] {
    samplers_by_name()["binomial_splits"].float64 = split_rows<BinomialSplit>;
    samplers_by_name()["hypergeometric_splits"].float64 = split_rows<HypergeometricSplit>;
    return true;
}();

}  // namespace
}  // namespace ar
