// Keys derived from keys, a row each: those of `split` and its kin, and those of `fold_in`.
#include "sampling_job.h"

namespace ar {
namespace {

constexpr int rows_a_column = tile_size / 4;

// The block at `index` plus the row's number, in `sub_draw`.
struct Numbered {
    static Key one(const SamplingJob& job, i64 row, const Tile& tile) {
        auto given = [&](int i) { return read_one<u64>(job.parameters[i], job.rows, row); };
        return key_of(philox(tile.key, key_counter(given(0) & 0xff, given(1) + tile.first)));
    }

    static void several(const SamplingJob& job, i64 row, const Tile& tile, Column<u32>& words) {
        auto sub_draw = read<u64>(job.parameters[0], job.rows, row, tile.count);
        auto index = read<u64>(job.parameters[1], job.rows, row, tile.count);
        Column<u64> counters;
        for (int i = 0; i < tile.count; i++)
            counters.values[i] =
                key_counter(sub_draw[i] & 0xff,
                            index[i] + (tile.positions ? tile.positions[i] : tile.first + i));
        fill_in_order(tile.key, {0, counters.values, 0, 0, tile.count, tile.keys}, words.values);
    }
};

struct Folded {
    static bool is_signed(const SamplingJob& job) { return job.parameters[0].dtype < DType::uint8; }

    static Key one(const SamplingJob& job, i64 row, const Tile& tile) {
        u64 id = read_one<u64>(job.parameters[0], job.rows, row);
        return Identity{id, is_signed(job) && i64(id) < 0}.folded_into(tile.key);
    }

    static void several(const SamplingJob& job, i64 row, const Tile& tile, Column<u32>& words) {
        const int count = tile.count;
        const bool has_sign = is_signed(job);
        auto ids = read<u64>(job.parameters[0], job.rows, row, count);
        ids.spread(count);
        auto id = [&](int i) {
            return Identity{ids.values[i], has_sign && i64(ids.values[i]) < 0};
        };
        u64 all_bits = 0;
        for (int i = 0; i < count; i++) all_bits |= ids.values[i];
        if (all_bits >> index_bits == 0) {
            const u64 tag = Identity{}.first_counter();
            return fill_in_order(tile.key, {tag, ids.values, 0, 0, count, tile.keys}, words.values);
        }
        Column<u64> counters;
        for (int i = 0; i < count; i++) counters.values[i] = id(i).first_counter();
        auto first = block_columns<u64>(tile);
        fill_columns(tile.key, {0, counters.values, 0, 0, count, tile.keys}, first.data());
        const KeyList halfway = {first[0].values, first[1].values};
        for (int i = 0; i < count; i++) counters.values[i] = id(i).second_counter();
        fill_in_order(tile.key, {0, counters.values, 0, 0, count, halfway}, words.values);
        for (int i = 0; i < count; i++)
            if (Key key = halfway[i]; !id(i).is_long()) std::memcpy(words.values + 4 * i, &key, 16);
    }
};

template <class Rule> void derive_keys(const SamplingJob& job, i64 start, i64 end) {
    for (i64 row = start / 4, count; row < end / 4; row += count) {
        count = job.stream.tile_length(row, end / 4);
        ListedTile runs = job.stream.tile(row, int(count));
        if (count == 1) {
            const Key key = Rule::one(job, row, runs);
            char* out = job.out.data + job.out.strides.offset(job.shape, 4 * row);
            for (int i = 0; i < 4; i++)
                std::memcpy(out + i * job.out.strides.step[job.shape.rank - 1], key.word + i, 4);
            continue;
        }
        ListedTile tile = without_runs(runs);
        Column<u32> words;
        for (int at = 0; at < count; at += rows_a_column) {
            const int rows = std::min(int(count) - at, rows_a_column);
            Rule::several(job, row + at, slice_of(tile, at, rows), words);
            write(job.out, job.shape, 4 * (row + at), 4 * rows, words, Narrowing::integer);
        }
    }
}

template <class Rule> bool register_keys(const char* name, std::size_t parameters) {
    auto writes = [](DType dtype) { return dtype == DType::uint32 || dtype == DType::int32; };
    return add_draw_kernel(
        name, {derive_keys<Rule>, nullptr, std::vector<bool>(parameters), true, true, writes});
}

const bool has_derived_keys = register_keys<Numbered>("arrangements/derived_keys", 2) &&
                              register_keys<Folded>("arrangements/folded_keys", 1);

}  // namespace
}  // namespace ar
