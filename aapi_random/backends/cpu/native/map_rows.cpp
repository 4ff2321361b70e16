#include "map_rows.h"

#include <utility>

namespace ar::maps {
namespace {

constexpr int lanes = lane_count<double>, short_rows_in_tile = 128;

u32 all_of(int count) { return (1 << count) - 1; }

}  // namespace

Rows::Rows(const Pass& pass)
    : length(pass.shape[core_axis].size()),
      wanted(pass.wanted),
      is_long(pass.lanes == core_axis),
      pass(pass) {
    double numbers[lanes];
    for (int i = 0; i < lanes; i++) numbers[i] = i;
    lane_numbers = load(numbers);
    i64 strip_count = is_long ? 1 : length;
    strips.reset(new Strip[strip_count]);
    auto fill = [&](auto& streams, i64 count, const Walk& walk) {
        streams.reserve(count);
        for (i64 i = 0; i < count; i++) count_long_tile(), streams.emplace_back(pass, walk);
    };
    for (int i = 0; i < pass.kernel.input_count; i++)
        fill(sources[i], pass.kernel.core_inputs >> i & 1 ? strip_count : 1, pass.inputs[i]);
    each_bit(wanted, [&](int i) {
        const Walk& walk = pass.outputs[i];
        i64 count = is_long && walk.is_summed ? (length + tile_size - 1) / tile_size : strip_count;
        fill(sinks[i], pass.kernel.core_outputs >> i & 1 ? count : 1, walk);
    });
}

Lanes<double> Rows::largest(Lanes<double> running) const {
    if (!is_long) return running;
    double values[lanes], found;
    store<double>(values, running);
    found = values[0];
    for (double value : values)
        if (value > found || value != value) found = value;
    return found;
}

void Rows::run(const Task& task, void (*evaluate)(Rows&, int, u32)) {
    auto visit = [&](const Place& place) {
        evaluate(*this, place.count, open(place));
        close(place);
    };
    for_each_tile(pass, task, short_rows_in_tile, visit, [&] {
        each_bit(wanted, [&](int i) {
            for (Sink<double>& sink : sinks[i]) count_long_tile(), sink.finish(task.part);
        });
    });
}

u32 Rows::open(const Place& place) {
    const Kernel& kernel = pass.kernel;
    u32 changed = 0;
    auto open_strip = [&](Strip& strip, u32 inputs, u32 outputs, i64 entry) {
        tile.index[core_axis] = entry;
        each_bit(inputs, [&](int i) {
            Span<double> span = strip.inputs[i] = sources[i][entry].fetch(tile);
            if (kernel.prepared_inputs >> i & 1) changed |= span.varies | span.changed;
        });
        each_bit(outputs, [&](int i) { strip.outputs[i] = sinks[i][entry].open(tile); });
    };
    tile = place;
    open_strip(coreless, all_of(kernel.input_count) & ~kernel.core_inputs,
               wanted & ~kernel.core_outputs, 0);
    for (i64 entry = 0; entry < length && !is_long; entry++)
        open_strip(strips[entry], kernel.core_inputs, wanted & kernel.core_outputs, entry);
    each_bit(is_long ? kernel.prepared_inputs & kernel.core_inputs : 0, [&](int i) {
        const Walk& walk = pass.inputs[i];
        const char* address = walk.data;
        for (int axes : {kept_axes, summed_axes})
            address += walk.strides[axes].offset(pass.shape[axes], place.index[axes]);
        changed |= std::exchange(addresses[i], address) != address;
    });
    return changed;
}

void Rows::close(const Place& place) {
    tile = place;
    each_bit(is_long ? wanted & ~pass.kernel.core_outputs : wanted, [&](int i) {
        tile.index[core_axis] = 0;
        for (Sink<double>& sink : sinks[i]) sink.close(tile), tile.index[core_axis]++;
    });
}

void Rows::count_long_tile() {
    if (is_long && ++long_tiles % tiles_between_checks == 0) check_interrupt();
}

int Rows::open_long(i64 first) {
    count_long_tile();
    tile.index[core_axis] = first;
    tile.count = int(std::min<i64>(length - first, tile_size));
    opened = 0;
    each_bit(pass.kernel.core_inputs,
             [&](int i) { strips[0].inputs[i] = sources[i][0].fetch(tile); });
    return tile.count;
}

Sink<double>& Rows::long_sink(int i) {
    return sinks[i][pass.outputs[i].is_summed ? tile.index[core_axis] / tile_size : 0];
}

void Rows::open_long_output(int i) {
    strips[0].outputs[i] = long_sink(i).open(tile);
    opened |= 1 << i;
}

void Rows::close_long() {
    each_bit(opened, [&](int i) { long_sink(i).close(tile); });
}

}  // namespace ar::maps
