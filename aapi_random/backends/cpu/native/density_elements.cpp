#include "density_elements.h"

namespace ar {
namespace {

bool is_constant(const DensityJob& job, const Walk& walk, int axes) {
    const i64* steps = walk.strides[axes].step;
    return std::all_of(steps, steps + job.shape[axes].rank, [](i64 step) { return step == 0; });
}

// Whether tile after tile has the same parameters, lane for lane.
bool repeats_parameters(const DensityJob& job) {
    return job.lanes == kept_axes && job.shape[summed_axes].size() > 1 &&
           std::all_of(job.parameters, job.parameters + job.parameter_count,
                       [&](const Walk& walk) { return is_constant(job, walk, summed_axes); });
}

}  // namespace

template <class Real>
void run_elements(const DensityJob& job, const DensityTask& task, void* prepared,
                  void (*evaluate)(void*, const ElementTile<Real>&)) {
    Source<Real> x, cotangent, parameters[DensityJob::max_parameters];
    Sink<Real> sinks[DensityJob::slots];
    x.bind(job, job.x);
    cotangent.bind(job, job.cotangent);
    for (int i = 0; i < job.parameter_count; i++) parameters[i].bind(job, job.parameters[i]);
    auto each_output = [&](auto visit) {
        for (int slot = 0; slot < DensityJob::slots; slot++)
            if (job.outputs[slot].data) visit(slot, sinks[slot]);
    };
    each_output([&](int slot, Sink<Real>& sink) { sink.bind(job, job.outputs[slot]); });

    ElementTile<Real> tile;
    tile.wanted = job.wanted;
    tile.is_log = job.is_log;
    bool repeats = repeats_parameters(job);
    auto visit = [&](const Place& place) {
        tile.count = place.count;
        tile.x = x.fetch(place);
        if (!job.outputs[DensityJob::value_slot].data) tile.cotangent = cotangent.fetch(place);
        u32 changed = 0, varying = 0;
        for (int i = 0; i < job.parameter_count; i++) {
            tile.parameters[i] = parameters[i].fetch(place);
            changed |= u32(tile.parameters[i].changed) << i;
            varying |= u32(tile.parameters[i].varies & 1) << i;
        }
        tile.keeps_batches = repeats && varying;
        if (tile.keeps_batches) {
            tile.first_changed = tile.later_changed = changed ? densities::all_changed : 0;
        } else {
            tile.first_changed = changed | varying;
            tile.later_changed = varying;
        }
        each_output([&](int slot, Sink<Real>& sink) { tile.outputs[slot] = sink.open(place); });
        evaluate(prepared, tile);
        each_output([&](int, Sink<Real>& sink) { sink.close(place); });
    };
    for_each_tile(job, task, tile_size, visit,
                  [&] { each_output([&](int, Sink<Real>& sink) { sink.finish(task.part); }); });
}

template void run_elements(const DensityJob&, const DensityTask&, void*,
                           void (*)(void*, const ElementTile<float>&));
template void run_elements(const DensityJob&, const DensityTask&, void*,
                           void (*)(void*, const ElementTile<double>&));

}  // namespace ar
