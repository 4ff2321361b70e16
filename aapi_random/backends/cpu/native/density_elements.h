// Runs a density whose points are single elements.
#pragma once

#include <memory>

#include "density_streams.h"

namespace ar {

template <class Real> struct ElementTile {
    int count;
    Span<Real> x, cotangent, parameters[DensityJob::max_parameters];
    Real* outputs[DensityJob::slots];
    // Which parameters to prepare anew for the first batch, and for each of the others.
    u32 first_changed, later_changed;
    // Whether each batch keeps its own prepared terms for the next tile.
    bool keeps_batches;
    u32 wanted;
    bool is_log;
};

// `evaluate` is given room for a tile's worth of prepared terms, which lasts through the task.
template <class Real>
void run_elements(const DensityJob& job, const DensityTask& task, void* prepared,
                  void (*evaluate)(void*, const ElementTile<Real>&));

template <template <class> class Density, class Real> struct ElementLoop {
    using D = Density<Real>;
    using L = Lanes<Real>;
    static constexpr int lanes = lane_count<Real>;

    static AR_LARGE L in_float64(const ElementTile<Real>& narrow, int at, bool is_log) {
        if constexpr (is_double<Real> || D::cancellation_limit == 0) {
            return 0;
        } else {
            constexpr int count = D::parameter_count;
            Real own[count + 1][lanes];
            double wide[count + 1][lanes];
            for (int i = 0; i <= count; i++) {
                store<Real>(own[i], (i < count ? narrow.parameters[i] : narrow.x).batch(at));
                std::copy_n(own[i], lanes, wide[i]);
            }
            ElementTile<double> tile = {lanes, {wide[count], -1}};
            for (int i = 0; i < count; i++) tile.parameters[i] = {wide[i], -1};
            tile.outputs[DensityJob::value_slot] = wide[count];
            tile.first_changed = tile.later_changed = densities::all_changed;
            tile.wanted = densities::wants_value;
            tile.is_log = is_log;
            Density<double> prepared;
            ElementLoop<Density, double>::values(&prepared, tile);
            std::copy_n(wide[count], lanes, own[0]);
            return load(own[0]);
        }
    }

    static AR_INLINE void prepare(D& density, const ElementTile<Real>& tile, int at, u32 changed,
                                  u32 wanted) {
        for (int i = 0; i < D::parameter_count; i++)
            density.parameter[i] = tile.parameters[i].batch(at);
        densities::update<Real>(density, changed, wanted);
    }
    static AR_LARGE void call_prepare(D& density, const ElementTile<Real>& tile, int at,
                                      u32 changed) {
        prepare(density, tile, at, changed, tile.wanted);
    }

    template <class Visit>
    static AR_INLINE void each_batch(void* prepared, const ElementTile<Real>& tile, u32 wanted,
                                     Visit visit) {
        // A copy, since the compiler must assume that any store may change the tile.
        const ElementTile<Real> own = tile;
        // Terms that no later batch can use need never leave the registers.
        if (D::prepares_quickly && own.later_changed >> (D::parameter_count - 1) &&
            !own.keeps_batches) {
            for (int at = 0; at < own.count; at += lanes) {
                D density;
                prepare(density, own, at, densities::all_changed, wanted);
                visit(density, own.x.batch(at), at);
            }
            return;
        }
        u32 changed = own.first_changed;
        D* density = static_cast<D*>(prepared);
        for (int at = 0; at < own.count; at += lanes, density += own.keeps_batches) {
            if (changed && D::prepares_quickly) prepare(*density, own, at, changed, wanted);
            else if (changed) call_prepare(*density, tile, at, changed);
            changed = own.later_changed;
            visit(*density, own.x.batch(at), at);
        }
    }

    static __attribute__((noinline)) void values(void* prepared, const ElementTile<Real>& tile) {
        Real* out = tile.outputs[DensityJob::value_slot];
        bool is_log = tile.is_log;
        each_batch(prepared, tile, densities::wants_value,
                   [&](const D& density, L x, int at) AR_LAMBDA {
                       auto wider = [&] { return in_float64(tile, at, is_log); };
                       fetch_ahead_of(out + at);
                       store<Real>(out + at, densities::value_at<Real>(density, x, is_log, wider));
                   });
    }

    static void gradients(void* prepared, const ElementTile<Real>& tile) {
        const ElementTile<Real> own = tile;
        each_batch(prepared, tile, own.wanted, [&](const D& density, L x, int at) AR_LAMBDA {
            densities::gradients_at<Real>(
                density, x, own.cotangent.batch(at), own.is_log, own.wanted,
                [&] { return in_float64(tile, at, false); },
                [&](int slot, L term) AR_LAMBDA {
                    fetch_ahead_of(own.outputs[slot] + at);
                    store<Real>(own.outputs[slot] + at, term);
                });
        });
    }

    static void run(const DensityJob& job, const DensityTask& task) {
        std::unique_ptr<D[]> prepared(new D[job.lanes == kept_axes ? tile_size / lanes : 1]);
        bool is_value = job.outputs[DensityJob::value_slot].data;
        run_elements<Real>(job, task, prepared.get(), is_value ? values : gradients);
    }
};

}  // namespace ar
