// Counts split among a row's categories, down a binary tree with one draw for each node.
#include "sampling.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/common/splits.h"

namespace ar {
namespace {

// Where a tree's levels start, from the leaves up. All but the root are padded to whole pairs.
struct Levels {
    i64 length[50], start[50];
    int root = 0;

    explicit Levels(i64 leaves) : length{leaves}, start{0} {
        for (; length[root] > 1; root++) {
            length[root + 1] = (length[root] + 1) / 2;
            start[root + 1] = start[root] + 2 * length[root + 1];
        }
    }
    i64 size() const { return start[root] + 1; }
};

// Calls visit(an element's place in rows of `width`, its pair's place, whether it has a partner).
// The loops are long, however short the rows.
template <class Visit> AR_INLINE void each_pair(int height, int width, Visit visit) {
    if (width % 2 == 0 || height == 1) {
        const int count = height * width;
        for (int i = 0; i < count / 2; i++) visit(2 * i, i, true);
        if (count % 2) visit(count - 1, count / 2, false);
        return;
    }
    const int pairs = width / 2 + 1;
    for (int k = 0; k + 1 < pairs; k++)
        AR_UNROLL_4 for (int i = 0; i < height; i++) visit(i * width + 2 * k, i * pairs + k, true);
    AR_UNROLL_4 for (int i = 1; i <= height; i++) visit(i * width - 1, i * pairs - 1, false);
}

// Calls visit(first row, rows, first element, elements) for each tile of rows of a length.
template <class Visit> AR_INLINE void each_tile(int rows, i64 length, Visit visit) {
    int rows_a_tile = int(std::max<i64>(tile_size / length, 1));
    for (int row = 0; row < rows; row += rows_a_tile)
        for (i64 at = 0; at < length; at += tile_size) {
            if (at > 0) check_interrupt();
            visit(row, std::min(rows_a_tile, rows - row), at,
                  int(std::min<i64>(length - at, tile_size)));
        }
}

// Draws a few rows at a time: as many as fill a tile with their widest level, or else one.
template <class Split> class SplitLoop {
    using Weight = typename Split::Weight;

  public:
    template <bool by_logits> static void run(const SamplingJob& job, i64 start, i64 end) {
        i64 row = start / job.row_length, last = end / job.row_length;
        SplitLoop(job, last - row, by_logits).draw_all(row, last);
    }

  private:
    AR_LARGE SplitLoop(const SamplingJob& job, i64 rows, bool by_logits)
        : job(job),
          given(job.parameters[Split::weights_at]),
          length(job.row_length),
          levels(length),
          most_rows(int(std::clamp<i64>(tile_size / ((length + 1) / 2), 1, rows))),
          by_logits(by_logits),
          is_repeated(repeats_one_row()),
          trees(new Weight[levels.size() * most_rows + widest_batch]),
          counts(new u64[most_rows * (length + 1)]) {
        if (is_repeated) grow_trees(0, most_rows);
    }

    AR_LARGE void draw_all(i64 row, i64 last) {
        for (int count; row < last; row += count) {
            count = job.stream.tile_length(row, last);
            ListedTile runs = job.stream.tile(row, count), tile = without_runs(runs);
            for (int at = 0; at < count; at += most_rows)
                draw(row + at, slice_of(tile, at, std::min(most_rows, count - at)));
        }
    }

    bool repeats_one_row() const {
        int rank = job.shape.rank - (job.shape.row_length() == length);
        return std::all_of(given.strides.step, given.strides.step + rank,
                           [](i64 step) { return step == 0; });
    }

    // A level holds the left weights of all the rows' pairs, and then the right ones.
    Weight* lefts(int level) const { return trees.get() + levels.start[level] * most_rows; }
    Weight* rights(int level) const { return lefts(level) + levels.length[level + 1] * most_rows; }
    Weight& weight(int level, int row, i64 at) const {
        if (level == levels.root) return lefts(level)[row];
        // Named, since GCC 12 with UBSan miscompiles a subscript of a conditional.
        Weight* side = at % 2 ? rights(level) : lefts(level);
        return side[row * levels.length[level + 1] + at / 2];
    }
    Weight root(int row) const { return weight(levels.root, row, 0); }

    AR_LARGE void put(int level, int row, int height, i64 at, int width,
                      const Weight* __restrict from) const {
        if (level == levels.root) return void(std::copy_n(from, height, lefts(level) + row));
        Weight* __restrict left = &weight(level, row, at), * __restrict right =
                                                               &weight(level, row, at + 1);
        each_pair(height, width, [=](int i, int pair, bool has_right) {
            left[pair] = from[i], right[pair] = has_right ? from[i + 1] : 0;
        });
    }

    // Calls visit(first row, rows, first category, categories, their given weights).
    template <class Visit> void each_given(i64 first_row, int rows, Visit visit) const {
        each_tile(rows, length, [&](int row, int height, i64 at, int width) {
            i64 start = (first_row + row) * length + at;
            auto weights = read<Weight>(given, job.shape, start, height * width);
            weights.spread(height * width);
            visit(row, height, at, width, weights);
        });
    }

    AR_LARGE void plant_logits(i64 first_row, int rows) const {
        Column<double> peaks;
        std::fill_n(peaks.values, rows, -Format<double>::largest);
        each_given(first_row, rows, [&](int row, int height, i64, int width, auto& logits) {
            for (int i = 0; i < height; i++) {
                double peak = peaks.values[row + i];
                for (int k = 0; k < width; k++) peak = std::max(peak, logits.values[i * width + k]);
                peaks.values[row + i] = peak;
            }
        });
        each_given(first_row, rows, [&](int row, int height, i64 at, int width, auto& logits) {
            for (int i = 0; i < height; i++)
                for (int k = 0; k < width; k++) logits.values[i * width + k] -= peaks[row + i];
            auto leaf = [](auto below) { return Split::leaf_of_logit(below); };
            put(0, row, height, at, width, map({height * width}, leaf, logits).values);
        });
    }

    AR_LARGE void plant_weights(i64 first_row, int rows) const {
        each_given(first_row, rows, [&](int row, int height, i64 at, int width, auto& weights) {
            auto leaf = [](auto weight) { return Split::leaf(weight); };
            put(0, row, height, at, width, map({height * width}, leaf, weights).values);
        });
    }

    AR_LARGE void add_up(int rows) const {
        Column<Weight> sums;
        for (int level = 0; level < levels.root; level++) {
            const i64 nodes = levels.length[level + 1];
            each_tile(rows, nodes, [&](int row, int height, i64 at, int width) {
                const Weight *left = lefts(level) + row * nodes + at,
                             *right = rights(level) + row * nodes + at;
                for (int i = 0; i < height * width; i += lane_count<Weight>)
                    store<Weight>(sums.values + i, Split::sum(load(left + i), load(right + i)));
                put(level + 1, row, height, at, width, sums.values);
            });
        }
    }

    // Sums the trees without their last weights, settles those, and mends the sums above them.
    AR_LARGE void add_up_with_last(int rows) const {
        Column<double> last;
        for (int row = 0; row < rows; row++)
            last.values[row] = std::exchange(weight(0, row, length - 1), 0);
        add_up(rows);
        for (int row = 0; row < rows; row++)
            last.values[row] = Split::last_weight(last.values[row], root(row), given.dtype, length);
        for (int level = 0; level < levels.root; level++) {
            const i64 at = levels.length[level] - 1, nodes = levels.length[level + 1];
            double *own = &weight(level, 0, at), *other = &weight(level, 0, at ^ 1);
            for (int row = 0; row < rows; row++)
                own[row * nodes] = last.values[row], last.values[row] += other[row * nodes];
        }
        std::copy_n(last.values, rows, lefts(levels.root));
    }

    void grow_trees(i64 first_row, int rows) const {
        if constexpr (Split::fills_last) {
            if (by_logits) plant_logits(first_row, rows), add_up(rows);
            else plant_weights(first_row, rows), add_up_with_last(rows);
        } else {
            plant_weights(first_row, rows), add_up(rows);
        }
    }

    // Node j of row i is at position i * nodes + j, under the key of its level.
    static ListedTile tile_of_nodes(const Tile& rows, int depth, i64 nodes, i64 first, int width) {
        Tile tile = {{rows.count * width, rows.workspace},
                     level_key(rows.key, depth),
                     rows.first * nodes + first};
        if (!rows.positions) return tile;
        return ListedTile(tile, tile.count, 1, rows.keys.low, [&](u64* positions, KeyList keys) {
            for (int row = 0; row < rows.count; row++) {
                Key key = keys.low ? level_key(rows.keys[row], depth) : Key();
                for (int node = 0, i = row * width; node < width; node++, i++) {
                    positions[i] = rows.positions[row] * nodes + first + node;
                    if (keys.low) keys.set(i, key);
                }
            }
        });
    }

    // With fewer trials than categories, most nodes have nothing to split.
    static Column<u64> to_left_if_any(const Tile& tile, const Column<u64>& count,
                                      const Column<Weight>& left, const Column<Weight>& right) {
        int busy = 0;
        for (int i = 0; i < tile.count; i++) busy += count.values[i] != 0;
        if (2 * busy > tile.count) return to_left(tile, count, left, right);
        Column<u64> drawn(tile.workspace);
        std::fill_n(drawn.values, padded(tile.count), 0);
        drawn.shared = false;
        auto is_busy = [](auto count, auto...) { return count != 0; };
        amend(tile, drawn, is_busy, to_left, count, left, right);
        return drawn;
    }

    static AR_LARGE Column<u64> to_left(const Tile& tile, const Column<u64>& count,
                                        const Column<Weight>& left, const Column<Weight>& right) {
        return Split::to_left(tile, count, left, right);
    }

    // Splits some nodes of each row. Their children's counts take the place of their own.
    void split(const Tile& tile, int rows, int level, i64 first, bool is_shared) {
        Column<u64> count(tile.workspace);
        Column<Weight> left(tile.workspace), right(tile.workspace);
        std::copy_n(counts.get() + first, tile.count, count.values);
        std::copy_n(lefts(level) + first, tile.count, left.values);
        std::copy_n(rights(level) + first, tile.count, right.values);
        count.pad(tile.count), left.pad(tile.count), right.pad(tile.count);
        count.shared = left.shared = right.shared = is_shared;
        auto taken = to_left_if_any(tile, count, left, right);
        taken.spread(tile.count);
        u64* __restrict children = counts.get() + 2 * first;
        const u64* __restrict drawn = taken.values, * __restrict whole = count.values;
        int width = int(std::min<i64>(levels.length[level] - 2 * first, 2 * tile_size));
        each_pair(rows, width, [=](int i, int pair, bool has_right) {
            children[i] = drawn[pair];
            if (has_right) children[i + 1] = whole[pair] - drawn[pair];
        });
    }

    void draw(i64 first_row, const Tile& rows) {
        auto totals =
            read<u64>(job.parameters[1 - Split::weights_at], job.rows, first_row, rows.count);
        if (!is_repeated) grow_trees(first_row, rows.count);
        const bool is_alike = totals.shared && is_repeated;
        const u64 top = largest_count_of(job.out.dtype);
        auto is_good = [&](int row) {
            return Split::valid(totals[row], root(row)) && totals[row] <= top;
        };
        bool are_good = true;
        if (is_alike && is_good(0)) std::fill_n(counts.get(), rows.count, totals[0]);
        else
            for (int row = 0; row < rows.count; row++) {
                are_good &= is_good(row);
                counts[row] = is_good(row) ? totals[row] : 0;
            }
        for (int level = levels.root - 1, depth = 0; level >= 0; level--, depth++) {
            i64 nodes = levels.length[level + 1];
            // From the end, so that children overwrite only counts that have been split.
            for (i64 first = (nodes - 1) / tile_size * tile_size; first >= 0; first -= tile_size) {
                if (first > 0) check_interrupt();
                int width = int(std::min<i64>(nodes - first, tile_size));
                split(tile_of_nodes(rows, depth, nodes, first, width), rows.count, level, first,
                      is_alike && depth == 0);
            }
        }
        for (int row = 0; row < rows.count && !are_good; row++)
            if (!is_good(row)) std::fill_n(counts.get() + row * length, length, ~u64(0));
        Column<u64> column;
        each_tile(rows.count, length, [&](int row, int height, i64 at, int width) {
            std::copy_n(counts.get() + row * length + at, height * width, column.values);
            write(job.out, job.shape, (first_row + row) * length + at, height * width, column,
                  Narrowing::count);
        });
    }

    const SamplingJob& job;
    const Operand& given;
    const i64 length;
    const Levels levels;
    const int most_rows;
    // Whether the weights are logits, and whether all rows have the same.
    const bool by_logits, is_repeated;
    const std::unique_ptr<Weight[]> trees;
    const std::unique_ptr<u64[]> counts;
};

template <class Split, bool by_logits = false> bool register_split(const char* name) {
    constexpr bool weights_lead = Split::weights_at == 0;
    return add_draw_kernel(name, {SplitLoop<Split>::template run<by_logits>,
                                  nullptr,
                                  {weights_lead, !weights_lead},
                                  true,
                                  true});
}

const bool has_splits =
    register_split<BinomialSplit>("arrangements/multinomial") &&
    register_split<BinomialSplit, true>("arrangements/multinomial_by_logits") &&
    register_split<HypergeometricSplit>("arrangements/multivariate_hypergeometric");

}  // namespace
}  // namespace ar
