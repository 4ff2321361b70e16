// Random orders by the shuffle of Fisher and Yates. Its swaps, made one after the other, take a CPU
// a fraction of the time of the sorts that give devices the same result.
#include "sampling.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/integers.h"

namespace ar {
namespace {

// Calls swap(here, there, step) for each step of each row, with its own place and its partner's.
template <class Swap> void each_swap(const SamplingJob& job, i64 start, i64 end, Swap swap) {
    const u64 length = job.row_length;
    const i64 step = job.out.strides.step[job.shape.rank - 1];
    const bool is_flat = job.shape.rank == 1;
    auto row_at = [&](i64 flat) { return job.out.data + job.out.strides.offset(job.shape, flat); };
    Column<u64> zero, one, last;
    zero.share(0);
    one.share(1);
    char* row = row_at(start);
    u64 i = 0;
    for (int count; start < end; start += count) {
        if (length > tile_size) check_interrupt();
        count = job.stream.tile_length(start, end);
        int period = int(std::min<u64>(length, count));
        for (int k = 0; k < period; k++) last.values[k] = i + k < length ? i + k : i + k - length;
        for (int filled = period; filled < count; filled *= 2)
            std::copy_n(last.values, std::min(filled, count - filled), last.values + filled);
        last.pad(count);
        auto drawn = samplers::integers<double>::draw(job.stream.tile(start, count), zero, last,
                                                      one, zero, zero);
        const u64* partner = drawn.values;
        for (int k = 0; k < count; k++) {
            char* here = row + i64(i) * step;
            swap(here, row + i64(partner[k]) * step, i);
            if (++i < length) continue;
            i = 0;
            if (start + k + 1 < end) row = is_flat ? here + step : row_at(start + k + 1);
        }
    }
}

// Inside out, so that the rows need not be filled first.
void permute_rows(const SamplingJob& job, i64 start, i64 end) {
    each_swap(job, start, end, [](char* here, char* there, u64 step) {
        std::memmove(here, there, sizeof step);
        std::memcpy(there, &step, sizeof step);
    });
}

const bool has_permutation = add_draw_kernel(
    "arrangements/permutation",
    {permute_rows, nullptr, {}, true, false, [](DType dtype) { return dtype == DType::int64; }});

// Each row is a run of draws below `population`, with those that repeat an earlier one moved to its
// end, in any order.
void put_repeats_last(const SamplingJob& job, i64 start, i64 end) {
    const i64 length = job.row_length, step = job.out.strides.step[job.shape.rank - 1];
    // Open addressing, at most two thirds full. A slot holds a value's place in the row, from 1.
    const u64 slots = length + length / 2 + 1;
    auto draw_row = [&](i64 first, auto* table) {
        char* row = job.out.data + job.out.strides.offset(job.shape, first);
        const u64 population = read_one<u64>(job.parameters[0], job.rows, first / length);
        const double slot_of_unit = double(slots - 1) / double(population);
        Column<u64> zero, one, last;
        zero.share(0), one.share(1), last.share(population - 1);
        std::fill_n(table, slots, 0);
        const Key key = job.stream.tile(first / length, 1).key;
        for (i64 at = 0, kept = 0, back = length; at < length; at += tile_size) {
            if (at > 0) check_interrupt();
            const Tile tile = {{int(std::min<i64>(length - at, tile_size))}, key, u64(at)};
            auto drawn = samplers::integers<double>::draw(tile, zero, last, one, zero, zero);
            // The values are uniform already, so they need no hash.
            auto slot_of = [&](int i) { return u64(i64(double(i64(drawn[i])) * slot_of_unit)); };
            for (int i = 0; i < tile.count; i++) __builtin_prefetch(table + slot_of(i));
            for (int i = 0; i < tile.count; i++) {
                u64 value = drawn[i], slot = slot_of(i);
                while (table[slot] && std::memcmp(row + (table[slot] - 1) * step, &value, 8))
                    slot = slot + 1 == slots ? 0 : slot + 1;
                std::memcpy(row + (table[slot] ? --back : kept) * step, &value, 8);
                if (!table[slot]) table[slot] = ++kept;
            }
        }
    };
    auto draw_rows = [&](auto place) {
        std::unique_ptr<decltype(place)[]> table(new decltype(place)[slots]);
        for (; start < end; start += length) draw_row(start, table.get());
    };
    length >> 32 ? draw_rows(u64()) : draw_rows(u32());
}

const bool has_repeats_last = add_draw_kernel(
    "arrangements/repeats_last", {put_repeats_last, nullptr, {false}, true, true, [](DType dtype) {
                                      return dtype == DType::int64;
                                  }});

// Reorders what the output holds. The last `item_axes` axes are one item, and the axis before them
// is the row. Positions are those of an order of the rows' shape.
template <class Word> struct ShuffleLaunch : Launch {
    static void swap_words(char* first, char* second) {
        Word a, b;
        std::memcpy(&a, first, sizeof a), std::memcpy(&b, second, sizeof b);
        std::memcpy(first, &b, sizeof b), std::memcpy(second, &a, sizeof a);
    }

    void operator()(const Call& whole) const override {
        View rows = whole.outputs[0];
        i64 item_axes;
        std::memcpy(&item_axes, whole.inputs[1].data, sizeof item_axes);
        rows.rank -= int(item_axes);
        Shape item;
        Strides steps;
        ArrayAxes axes = {rows.shape + rows.rank, rows.strides + rows.rank, int(item_axes),
                          int(item_axes), &steps};
        collapse(axes.shape, int(item_axes), &axes, 1, item);
        Call call = whole;
        call.outputs = &rows, call.position_strides = nullptr;
        const SamplingJob job(call, {nullptr, nullptr, {}, true, false});

        const i64 size = job.shape.size(), words = item.size(), run = item.row_length();
        const i64 unit = std::max(job.stream.unit(), job.row_length);
        const i64 share = ((i64(1) << 16) / words / unit + 1) * unit,
                  step = steps.step[item.rank - 1];
        auto shuffle = [&](i64 task) {
            i64 start = task * share, end = std::min(size, start + share);
            if (words == 1)
                return each_swap(job, start, end,
                                 [](char* here, char* there, u64) { swap_words(here, there); });
            each_swap(job, start, end, [&](char* here, char* there, u64) {
                if (words > tile_size) check_interrupt();
                auto swap_runs = [&](auto step) {
                    for (i64 first = 0; first < words; first += run) {
                        const i64 at = steps.offset(item, first);
                        char* __restrict a = here + at, * __restrict b = there + at;
                        for (i64 i = 0, end = run; i < end; i++)
                            swap_words(a + i * step, b + i * step);
                    }
                };
                if (here == there) return;
                // With a known step, the compiler swaps whole registers.
                if (step == sizeof(Word)) swap_runs(std::integral_constant<i64, sizeof(Word)>());
                else swap_runs(step);
            });
        };
        if (size * words <= tile_size) return shuffle(0);
        run_tasks(call, (size + share - 1) / share, call.threads, shuffle);
    }
};

const bool has_shuffle = add_preparer([](const Signature& signature) -> std::unique_ptr<Launch> {
    if (signature.kernel != "arrangements/shuffle") return nullptr;
    std::size_t width = 0;
    with_storage(signature.dtype, [&](auto stored) { width = sizeof stored; });
    if (width == 1) return std::make_unique<ShuffleLaunch<u8>>();
    if (width == 2) return std::make_unique<ShuffleLaunch<u16>>();
    if (width == 4) return std::make_unique<ShuffleLaunch<u32>>();
    return std::make_unique<ShuffleLaunch<u64>>();
});

}  // namespace
}  // namespace ar
