#include "map_elements.h"

namespace ar::maps {

bool repeats_prepared_inputs(const Pass& pass) {
    const Shape& summed = pass.shape[summed_axes];
    if (pass.lanes != kept_axes || summed.size() == 1) return false;
    i64 steps = 0;
    each_bit(pass.kernel.prepared_inputs, [&](int i) {
        for (int axis = 0; axis < summed.rank; axis++)
            steps |= pass.inputs[i].strides[summed_axes].step[axis];
    });
    return steps == 0;
}

template <class Real>
void run_elements(const Pass& pass, const Task& task, void* prepared,
                  void (*evaluate)(void*, const ElementTile<Real>&)) {
    const Kernel& kernel = pass.kernel;
    std::optional<Source<Real>> sources[most_map_operands];
    std::optional<Sink<Real>> sinks[most_map_operands];
    for (int i = 0; i < kernel.input_count; i++) sources[i].emplace(pass, pass.inputs[i]);
    each_bit(pass.wanted, [&](int i) { sinks[i].emplace(pass, pass.outputs[i]); });

    ElementTile<Real> tile;
    tile.wanted = pass.wanted;
    bool repeats = repeats_prepared_inputs(pass);
    auto visit = [&](const Place& place) {
        tile.count = place.count;
        u32 changed = 0, varying = 0;
        for (int i = 0; i < kernel.input_count; i++) {
            tile.inputs[i] = sources[i]->fetch(place);
            changed |= u32(tile.inputs[i].changed) << i;
            varying |= u32(tile.inputs[i].varies & 1) << i;
        }
        changed &= kernel.prepared_inputs;
        varying &= kernel.prepared_inputs;
        tile.keeps_batches = repeats && varying;
        if (tile.keeps_batches) {
            tile.first_changed = tile.later_changed = changed ? kernel.prepared_inputs : 0;
        } else {
            tile.first_changed = changed | varying;
            tile.later_changed = varying;
        }
        each_bit(pass.wanted, [&](int i) { tile.outputs[i] = sinks[i]->open(place); });
        evaluate(prepared, tile);
        each_bit(pass.wanted, [&](int i) { sinks[i]->close(place); });
    };
    for_each_tile(pass, task, tile_size, visit,
                  [&] { each_bit(pass.wanted, [&](int i) { sinks[i]->finish(task.part); }); });
}

template void run_elements(const Pass&, const Task&, void*,
                           void (*)(void*, const ElementTile<float>&));
template void run_elements(const Pass&, const Task&, void*,
                           void (*)(void*, const ElementTile<double>&));

}  // namespace ar::maps
