// Draws an index from each row of weights: across the lanes for short rows that are used seldom,
// and else from a table of the row's running sums.
#include "kernels/rows/categorical.h"

#include "sampling.h"

namespace ar {
namespace {

using Doubles = Lanes<double>;
constexpr int double_lanes = lane_count<double>;

// A call with its axes reordered, so that all the draws from one row follow one another.
struct RowsFirst {
    std::int64_t shape[65], out_steps[64], position_steps[64];
    // Of the key, each array of indices, and the rows of weights.
    std::int64_t steps[2 + Stream::max_indices][65];
    View out, inputs[2 + 3 * Stream::max_indices];
    Call call;
    const int index_count;
    i64 draws_per_row = 1;

    RowsFirst(const Call& given, int index_count)
        : out(given.outputs[0]), call(given), index_count(index_count) {
        const int rank = out.rank, last = 1 + 3 * index_count;
        auto step_of = [&](int input, int axis) {
            const View& view = given.inputs[input];
            int own = axis - rank + view.rank - (input == 0 || input == last);
            return own < 0 || view.shape[own] == 1 ? 0 : view.strides[own];
        };
        auto input_of = [](int array) { return std::max(3 * array - 2, 0); };
        std::int64_t c_order[64];
        for (i64 axis = rank - 1, later = 1; axis >= 0; later *= out.shape[axis--])
            c_order[axis] = later;
        int at = 0;
        for (bool repeats : {false, true})
            for (int axis = 0; axis < rank; axis++) {
                if ((step_of(last, axis) == 0) != repeats) continue;
                if (repeats) draws_per_row *= out.shape[axis];
                shape[at] = out.shape[axis], out_steps[at] = out.strides[axis];
                for (int i = 0; i < 2 + index_count; i++) steps[i][at] = step_of(input_of(i), axis);
                position_steps[at++] =
                    (call.position_strides ? call.position_strides : c_order)[axis];
            }
        std::copy_n(given.inputs, last + 1, inputs);
        shape[rank] = 4, steps[0][rank] = inputs->strides[inputs->rank - 1];
        for (int i = 0; i < 2 + index_count; i++) {
            View& view = inputs[input_of(i)];
            view.shape = shape, view.strides = steps[i], view.rank = rank + (i == 0);
        }
        out.shape = shape, out.strides = out_steps;
        call.inputs = inputs, call.outputs = &out, call.position_strides = position_steps;
    }
};

struct CategoricalJob {
    Stream stream;
    Shape shape;
    // `rows` leads to each draw's first weight.
    Operand out, rows;
    i64 length, step, draws_per_row;
    Categories categories;

    CategoricalJob(const RowsFirst& layout, const View& weights, bool are_logits)
        : stream(layout.call, false, false, layout.index_count),
          length(weights.shape[weights.rank - 1]),
          step(weights.strides[weights.rank - 1]),
          draws_per_row(layout.draws_per_row),
          categories(Categories::of(are_logits, length)) {
        out.data = layout.out.data, out.dtype = DType(layout.out.dtype);
        rows.data = weights.data, rows.dtype = DType(weights.dtype);
        const int rank = layout.out.rank;
        ArrayAxes walks[] = {
            {layout.shape, layout.out_steps, rank, rank, &out.strides},
            {layout.shape, layout.steps[1 + layout.index_count], rank, rank, &rows.strides}};
        collapse(layout.shape, rank, walks, 2, shape);
    }

    // pick(first, count, words) gives the indices of one tile.
    template <class Pick> void draw(i64 start, i64 end, Pick pick) const {
        for (int count; start < end; start += count) {
            count = stream.tile_length(start, end);
            Lookahead ahead;
            ListedTile tile = stream.tile(start, count);
            if (count > tile_size / 2)
                add_tile(*(tile.ahead = &ahead), out, shape, start, count, 0);
            write(out, shape, start, count, pick(start, count, words<u64>(tile, 0)),
                  Narrowing::count);
        }
    }
};

// Each lane has a row of its own.
AR_LARGE Lanes<u64> pick_across(const CategoricalJob& job, const u64* offsets, Doubles* sums,
                                Doubles uniform) {
    const i64 length = job.length, step = job.step;
    const Categories categories = job.categories;
    const char* data = job.rows.data;
    with_storage(job.rows.dtype, [=](auto stored) {
        for (i64 k = 0; k < length; k++) {
            double entries[double_lanes];
            AR_UNROLL for (int lane = 0; lane < double_lanes; lane++) {
                std::memcpy(&stored, data + k * step + i64(offsets[lane]), sizeof stored);
                entries[lane] = from_stored<double>(stored);
            }
            sums[k] = load(entries);
        }
    });
    Doubles peak = sums[0];
    for (i64 k = 1; k < length; k++) peak = max(peak, sums[k]);
    const Doubles reference = categories.reference(peak);
    SplitWeight<Doubles> sum = {0, 0};
    for (i64 k = 0; k < length; k++) {
        sum = sum + categories.weight(sums[k], reference);
        sums[k] = sum.rounded();
    }
    const Doubles total = sum.rounded(), point = uniform * total;
    Lanes<u64> index = 0;
    for (i64 k = 0; k + 1 < length; k++) index = where(sums[k] <= point, index + 1, index);
    return where(total > 0, index, ~u64(0));
}

void draw_across(const CategoricalJob& job, i64 start, i64 end) {
    std::unique_ptr<Doubles[]> sums(new Doubles[job.length]);
    job.draw(start, end, [&](i64 first, int count, const Column<u64>& word) {
        Column<u64> offsets, index;
        list_offsets(job.rows.strides, job.shape, first, count, 0, offsets.values);
        offsets.pad(count);
        for (int i = 0; i < count; i += double_lanes)
            store<u64>(index.values + i, pick_across(job, offsets.values + i, sums.get(),
                                                     half_open_unit<double>(word.batch(i))));
        return index;
    });
}

// One row's running sums. For many draws, a guide says where the search starts in each of some
// equal buckets: Chen and Asau, "On generating random variates from an empirical distribution"
// (1974). It changes no draw.
class RunningSums {
  public:
    explicit RunningSums(const CategoricalJob& job)
        : job(job),
          buckets(job.draws_per_row < job.length / 8 || job.length >> 32
                      ? 0
                      : std::max(job.length, std::min<i64>(job.draws_per_row / 8, 4096))),
          sums(new double[job.length + widest_batch]),
          guide(buckets ? new u32[buckets + 2] : nullptr) {}

    void build(i64 row) {
        const Doubles reference = job.categories.reference(read_row(row));
        const Categories categories = job.categories;
        SplitWeight<double> sum = {0, 0};
        Column<double> coarse, fine;
        each_tile([&](i64 at, int count) {
            double* own = sums.get() + at;
            for (int i = 0; i < count; i += double_lanes) {
                auto weight = categories.weight(load(own + i), reference);
                store<double>(coarse.values + i, weight.coarse);
                store<double>(fine.values + i, weight.fine);
            }
            // By pairs, which halves the chain of additions. The row's padding is not read again.
            coarse.values[count] = fine.values[count] = 0;
            auto running = sum;
            for (int i = 0; i < count; i += 2) {
                SplitWeight<double> first = {coarse.values[i], fine.values[i]},
                                    second = {coarse.values[i + 1], fine.values[i + 1]};
                own[i] = (running + first).rounded();
                running = running + (first + second);
                own[i + 1] = running.rounded();
            }
            sum = running;
        });
        total = sum.rounded();
        if (buckets && total > 0) build_guide();
    }

    void draw(i64 start, i64 end) const {
        job.draw(start, end, [&](i64, int count, const Column<u64>& word) {
            Column<u64> index;
            auto scaled = [total = total](auto word) {
                return half_open_unit<double>(word) * total;
            };
            if (total > 0) search(map({count}, scaled, word).values, count, index.values);
            else index.share(~u64(0));
            return index;
        });
    }

  private:
    template <class Visit> AR_INLINE void each_tile(Visit visit) const {
        for (i64 at = 0; at < job.length; at += tile_size) {
            if (at % (64 * tile_size) == 63 * tile_size) check_interrupt();
            visit(at, int(std::min<i64>(job.length - at, tile_size)));
        }
    }

    // Copies the row into `sums`, and returns its largest entry.
    double read_row(i64 row) {
        Operand from;
        Shape along;
        from.data = job.rows.data + job.rows.strides.offset(job.shape, row * job.draws_per_row);
        from.dtype = job.rows.dtype, from.strides.step[0] = job.step;
        along.rank = 1, along.length[0] = job.length;
        Doubles peak = -infinity<double>();
        each_tile([&](i64 at, int count) {
            auto entries = read<double>(from, along, at, count);
            for (int i = 0; i < count; i += double_lanes) {
                peak = max(peak, entries.batch(i));
                store<double>(sums.get() + at + i, entries.batch(i));
            }
        });
        double peaks[double_lanes];
        store<double>(peaks, peak);
        return *std::max_element(peaks, peaks + double_lanes);
    }

    void build_guide() {
        const double* from = sums.get();
        const double scale = double(buckets) / total;
        u32* start = guide.get();
        std::fill_n(start, buckets + 2, 0);
        each_tile([=](i64 at, int count) {
            for (i64 k = at; k < at + count; k++) start[i64(from[k] * scale) + 1] = u32(k + 1);
        });
        u32 passed = 0;
        for (i64 j = 0, last = buckets; j <= last; j++)
            start[j] = passed = std::max(passed, start[j]);
    }

    // Every point is below the last sum.
    void search(const double* points, int count, u64* index) const {
        const double* from = sums.get();
        if (!buckets) {
            for (int i = 0; i < count; i++)
                index[i] = std::upper_bound(from, from + job.length, points[i]) - from;
            return;
        }
        // In separate loops, so that the cache misses of a long row overlap.
        const double scale = double(buckets) / total;
        const u32* start = guide.get();
        for (int i = 0; i < count; i++) index[i] = start[i64(points[i] * scale)];
        for (int i = 0; i < count; i++) index[i] += from[index[i]] <= points[i];
        for (int i = 0; i < count; i++) {
            u64 k = index[i] + (from[index[i]] <= points[i]);
            while (from[k] <= points[i]) k++;
            index[i] = k;
        }
    }

    const CategoricalJob& job;
    const i64 buckets;
    const std::unique_ptr<double[]> sums;
    const std::unique_ptr<u32[]> guide;
    double total;
};

struct CategoricalLaunch : Launch {
    const bool are_logits;
    const int index_count;

    CategoricalLaunch(bool are_logits, int index_count)
        : are_logits(are_logits), index_count(index_count) {}

    void operator()(const Call& call) const override {
        const CategoricalJob job(RowsFirst(call, index_count), call.inputs[1 + 3 * index_count],
                                 are_logits);
        const i64 size = job.shape.size(), draws = job.draws_per_row, unit = job.stream.unit();
        // Shares out items, each of which costs about as much as so many weights or draws.
        auto share_out = [&](i64 count, i64 cost, i64 multiple, auto work) {
            int threads = count < (1 << 17) / cost ? 1 : std::max(call.threads, 1);
            i64 least = (1 << 14) / cost + 1, most = (1 << 18) / cost + 1;
            i64 share = std::clamp(count / (8 * threads), least, most);
            share = (share + multiple - 1) / multiple * multiple;
            run_tasks(call, (count + share - 1) / share, threads,
                      [&](i64 task) { work(task * share, std::min(count, (task + 1) * share)); });
        };
        if (draws <= 256 / job.length && size >= double_lanes / 2) {
            share_out(size, job.length, unit > 1 ? unit : widest_batch,
                      [&](i64 start, i64 end) { draw_across(job, start, end); });
        } else if (draws < 1 << 17) {
            share_out(size / draws, job.length + draws + 128, 1, [&](i64 row, i64 end) {
                for (RunningSums sums(job); row < end; row++) {
                    sums.build(row);
                    sums.draw(row * draws, (row + 1) * draws);
                }
            });
        } else {
            RunningSums sums(job);
            for (i64 first = 0; first < size; first += draws) {
                run_tasks(call, 1, 1, [&](i64) { sums.build(first / draws); });
                share_out(draws, 1, unit > 1 ? unit : tile_size,
                          [&](i64 start, i64 end) { sums.draw(first + start, first + end); });
            }
        }
    }
};

const bool has_categorical = add_preparer([](const Signature& given) -> std::unique_ptr<Launch> {
    bool are_logits = given.kernel == "rows/categorical.logits";
    const int index_count = count_indices(given, {true});
    if ((!are_logits && given.kernel != "rows/categorical.p") || index_count < 0 ||
        given.outputs.size() != 1 || given.outputs[0].has_core)
        return nullptr;
    return std::make_unique<CategoricalLaunch>(are_logits, index_count);
});

}  // namespace
}  // namespace ar
