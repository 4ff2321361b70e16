#include "stream.h"

namespace ar {

static u64 read_number(const plugin::View& number) {
    u64 value;
    std::memcpy(&value, number.data, sizeof value);
    return value;
}

Stream::Stream(const plugin::Call& call, bool has_rows, bool of_rows, int index_count)
    : index_count(index_count) {
    const plugin::View &out = call.outputs[0], &key = call.inputs[0];
    int rank = out.rank - of_rows;
    std::int64_t row_length = of_rows ? out.shape[rank] : 1, steps[64];
    for (i64 axis = rank - 1, later = 1; axis >= 0; later *= out.shape[axis--])
        steps[axis] = call.position_strides ? call.position_strides[axis] / row_length : later;
    first_position = of_rows ? call.first_position / row_length : call.first_position;
    keys = key.data, word_step = key.strides[key.rank - 1];
    first_key = key_at(0);
    const int end_axis = out.rank - has_rows;
    ArrayAxes walks[2 + max_indices];
    walks[0] = {out.shape, steps, rank, rank, &position_strides};
    walks[1] = {key.shape, key.strides, key.rank - 1, end_axis, &key_strides};
    for (int i = 0; i < index_count; i++) {
        const plugin::View* given = call.inputs + 1 + 3 * i;
        Index& index = indices[i];
        index.values.data = given->data, index.values.dtype = DType(given->dtype);
        index.length = read_number(given[1]), index.step = read_number(given[2]) / row_length;
        walks[2 + i] = {given->shape, given->strides, given->rank, end_axis, &index.values.strides};
    }
    collapse(out.shape, rank, walks, 2 + index_count, runs);

    int last = runs.rank - 1;
    run = position_strides.step[last] == 1 ? runs.length[last] : 1;
    for (int i = 1; i < 2 + index_count; i++) run = walks[i].collapsed->step[last] ? 1 : run;
    if (run > 1 && last == 0) runs.length[0] = 1;
    else if (run > 1) runs.rank--;
    is_short = run < tile_size / 4 && runs.length[0] > 1;
    has_one_key = true;
    u64 starts = first_position;
    for (int axis = 0; axis < runs.rank; axis++) {
        has_one_key &= key_strides.step[axis] == 0;
        starts |= position_strides.step[axis];
    }
    for (int i = 0; i < index_count; i++) starts |= indices[i].step;
    // The whole blocks that hold a tile's runs must fit a column too.
    longest_tile = tile_size;
    if (is_short && run > 1)
        longest_tile = tile_size / ((run + (starts % 4 ? 6 : 3)) / 4 * 4) * run;
}

int Stream::tile_length(i64 start, i64 end) const {
    if (!is_short && runs.length[0] > 1) end = std::min(end, (start / run + 1) * run);
    return int(std::min<i64>(end - start, longest_tile));
}

u64 Stream::position_of(i64 run_number) const {
    u64 position = first_position + position_strides.offset(runs, run_number);
    for (int i = 0; i < index_count; i++)
        position += indices[i].offset(read_one<u64>(indices[i].values, runs, run_number));
    return position;
}

Key Stream::key_at(i64 offset) const {
    Key key;
    if (word_step == 4) std::memcpy(&key, keys + offset, sizeof key);
    else
        for (int i = 0; i < 4; i++) std::memcpy(key.word + i, keys + offset + i * word_step, 4);
    return key;
}

void Stream::list_keys(i64 first_run, int count, KeyList list) const {
    if (word_step == 4 && key_strides.step[runs.rank - 1] == sizeof(Key) &&
        key_strides.is_one_run(runs, first_run, count)) {
        const char* dense = keys + key_strides.offset(runs, first_run);
        for (int i = 0; i < count; i++) {
            std::memcpy(list.low + i, dense + i * sizeof(Key), 8);
            std::memcpy(list.high + i, dense + i * sizeof(Key) + 8, 8);
        }
    } else {
        list_offsets(key_strides, runs, first_run, count, 0, list.low);
        for (int i = 0; i < count; i++) list.set(i, key_at(list.low[i]));
    }
}

ListedTile Stream::tile(i64 start, int count) const {
    if (runs.length[0] == 1 && index_count == 0) return {count, first_key, first_position + start};
    i64 first_run = start / run;
    Key key = key_at(key_strides.offset(runs, first_run));
    if (count <= run) return {count, key, position_of(first_run) + start % run};
    int listed = count / int(run);
    auto fill = [&](u64* positions, KeyList list) {
        list_offsets(position_strides, runs, first_run, listed, first_position, positions);
        for (int k = 0; k < index_count; k++) {
            const Index& index = indices[k];
            auto values = read<u64>(index.values, runs, first_run, listed);
            values.spread(listed);
            for (int i = 0; i < listed; i++) positions[i] += index.offset(values.values[i]);
        }
        if (!has_one_key) list_keys(first_run, listed, list);
    };
    return ListedTile({{count}, key}, count, int(run), !has_one_key, fill);
}

}  // namespace ar
