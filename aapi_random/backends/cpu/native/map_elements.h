// Runs a map kernel that has no core axis.
#pragma once

#include <memory>

#include "map_streams.h"

namespace ar::maps {

template <class Real> struct ElementTile {
    int count;
    Span<Real> inputs[most_map_operands];
    Real* outputs[most_map_operands];
    // Which inputs to prepare anew for the first batch, and for each of the others.
    u32 first_changed, later_changed;
    // Whether each batch keeps its own prepared terms for the next tile.
    bool keeps_batches;
    u32 wanted;
};

// Whether tile after tile has the same prepared inputs, lane for lane.
bool repeats_prepared_inputs(const Pass& pass);

// `prepared` goes to `evaluate`. It has a kernel for each batch of a tile if the inputs repeat.
template <class Real>
void run_elements(const Pass& pass, const Task& task, void* prepared,
                  void (*evaluate)(void*, const ElementTile<Real>&));

template <class K, class Real> struct ElementLoop;

template <class Wide> AR_LARGE Lanes<float> widened(const ElementTile<float>& narrow, int at) {
    constexpr int lanes = lane_count<float>;
    float own[lanes];
    double inputs[Wide::input_count][lanes], output[lanes];
    ElementTile<double> tile = {lanes, {}, {output}};
    for (int i = 0; i < Wide::input_count; i++) {
        store<float>(own, narrow.inputs[i].batch(at));
        std::copy_n(own, lanes, inputs[i]);
        tile.inputs[i] = {inputs[i], -1};
    }
    tile.first_changed = tile.later_changed = Wide::prepared_inputs;
    tile.wanted = 1;
    Wide kernel;
    ElementLoop<Wide, double>::evaluate(&kernel, tile);
    std::copy_n(output, lanes, own);
    return load(own);
}

// What a kernel sees of one batch.
template <class Real> struct Batch {
    // Two with the same contents: only `shared` is ever handed to a call.
    const ElementTile<Real>&own, &shared;
    const int at;
    const u32 wanted = own.wanted;

    AR_INLINE Lanes<Real> input(int i) const { return own.inputs[i].batch(at); }
    AR_INLINE void emit(int i, const Lanes<Real>& value) const {
        fetch_ahead_of(own.outputs[i] + at);
        store<Real>(own.outputs[i] + at, value);
    }
    template <class Wide> AR_INLINE Lanes<Real> in_float64() const {
        return widened<Wide>(shared, at);
    }
};

template <class K, class Real> struct ElementLoop {
    static constexpr int lanes = lane_count<Real>;

    static AR_LARGE void call_prepare(K& kernel, const ElementTile<Real>& tile, int at,
                                      u32 changed) {
        kernel.prepare(Batch<Real>{tile, tile, at}, changed);
    }

    static __attribute__((noinline)) void evaluate(void* prepared, const ElementTile<Real>& tile) {
        // A copy, since the compiler must assume that any store may change the tile.
        ElementTile<Real> own;
        AR_UNROLL for (int i = 0; i < K::input_count; i++) own.inputs[i] = tile.inputs[i];
        AR_UNROLL for (int i = 0; i < K::output_count; i++) own.outputs[i] = tile.outputs[i];
        own.wanted = K::output_count == 1 ? 1 : tile.wanted;
        const int count = tile.count, step = tile.keeps_batches;
        const u32 later_changed = tile.later_changed;
        u32 changed = tile.first_changed;
        K* kernel = static_cast<K*>(prepared);
        for (int at = 0; at < count; at += lanes, kernel += step) {
            Batch<Real> batch = {own, tile, at};
            if (changed) call_prepare(*kernel, tile, at, changed);
            changed = later_changed;
            kernel->evaluate(batch);
        }
    }

    static void run(const Pass& pass, const Task& task) {
        K one;
        std::unique_ptr<K[]> many(repeats_prepared_inputs(pass) ? new K[tile_size / lanes]
                                                                : nullptr);
        run_elements<Real>(pass, task, many ? many.get() : &one, evaluate);
    }
};

}  // namespace ar::maps
