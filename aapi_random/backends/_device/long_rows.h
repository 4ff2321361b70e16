// Dirichlet rows with a thread for each element. Only the sum, whose order fixes its bits, is one
// thread's work.
#pragma once

#include "walks.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/dirichlet.h"

namespace ar {

template <class Real, class Streams, class Alpha>
AR_INLINE void draw_parts(i64 thread, Streams streams, Alpha alpha, i64 length, Real* bases,
                          Real* boosts) {
    i64 row = thread / length;
    Tile tile = single(streams.key(row), streams.position(row) + (thread - row * length));
    auto parts = samplers::dirichlet<Real>::draw(tile, just(alpha.template read<Real>(thread)));
    bases[thread] = parts.base.at[0], boosts[thread] = parts.boost.at[0];
}

// Narrows each row to `width` values, among which is its largest.
template <class Real>
AR_INLINE void keep_largest(i64 thread, Real* from, i64 length, Real* to, i64 width) {
    i64 row = thread / width;
    Real peak = -Format<Real>::largest;
    for (i64 i = thread - row * width; i < length; i += width)
        peak = max<Real>(peak, from[row * length + i]);
    to[thread] = peak;
}

template <class Real>
AR_INLINE void weigh(i64 thread, Real* bases, Real* boosts, Real* peaks, i64 length) {
    bases[thread] =
        samplers::dirichlet<Real>::weight(bases[thread], boosts[thread], peaks[thread / length]);
}

template <class Real> AR_INLINE void sum_row(i64 thread, Real* weights, i64 length, Real* totals) {
    typename samplers::dirichlet<Real>::Total total;
    for (i64 i = 0; i < length; i++) total.add(weights[thread * length + i]);
    totals[thread] = total.sum;
}

template <class Real, class Out>
AR_INLINE void write_shares(i64 thread, Real* weights, Real* totals, i64 length, Out out) {
    using Sampler = samplers::dirichlet<Real>;
    out.write(thread, Sampler::share(weights[thread], totals[thread / length]), Sampler::narrowing);
}

}  // namespace ar
