// Keys derived from a key, a row each: the block at `index` plus the row's number, in `sub_draw`.
#include "sampling_job.h"

namespace ar {
namespace {

u64 counter_of(u64 sub_draw, u64 index) {
    return (index & ((u64(1) << index_bits) - 1)) | counter_tag(sub_draw & 0xff, 0);
}

void derive_one(const SamplingJob& job, i64 row) {
    auto given = [&](int i) { return read_one<u64>(job.parameters[i], job.rows, row); };
    ListedTile tile = job.stream.tile(row, 1);
    auto [low, high] = philox(tile.key, counter_of(given(0), given(1) + tile.first));
    const u32 words[] = {u32(low), u32(low >> 32), u32(high), u32(high >> 32)};
    char* out = job.out.data + job.out.strides.offset(job.shape, 4 * row);
    for (int i = 0; i < 4; i++)
        std::memcpy(out + i * job.out.strides.step[job.shape.rank - 1], words + i, 4);
}

void derive_tile(const SamplingJob& job, i64 row, int count) {
    ListedTile runs = job.stream.tile(row, count), tile = without_runs(runs);
    auto sub_draw = read<u64>(job.parameters[0], job.rows, row, count);
    auto index = read<u64>(job.parameters[1], job.rows, row, count);
    Column<u64> counters;
    for (int i = 0; i < count; i++)
        counters.values[i] = counter_of(
            sub_draw[i], index[i] + (tile.positions ? tile.positions[i] : tile.first + i));
    Column<u32> words;
    for (int at = 0; at < count; at += tile_size / 4) {
        int rows = std::min(count - at, tile_size / 4);
        KeyList keys = tile.keys.low ? KeyList{tile.keys.low + at, tile.keys.high + at} : KeyList{};
        fill_in_order(tile.key, {0, counters.values + at, 0, 0, rows, keys}, words.values);
        write(job.out, job.shape, 4 * (row + at), 4 * rows, words, Narrowing::integer);
    }
}

void derive_keys(const SamplingJob& job, i64 start, i64 end) {
    for (i64 row = start / 4, count; row < end / 4; row += count) {
        count = job.stream.tile_length(row, end / 4);
        if (count == 1) derive_one(job, row);
        else derive_tile(job, row, int(count));
    }
}

const bool has_derived_keys =
    add_draw_kernel("arrangements/derived_keys",
                    {derive_keys, nullptr, {false, false}, true, true, [](DType dtype) {
                         return dtype == DType::uint32 || dtype == DType::int32;
                     }});

}  // namespace
}  // namespace ar
