// The quantiles of stats.Poisson, at (q, lam, upper, is_float32), by the search of
// _generic/count_quantile.py. It compares the very values of poisson_tail, so it inverts them.
#pragma once

#include "count_ties.h"
#include "poisson_tail.h"

namespace ar::special {

template <class Real> struct PoissonQuantile : Map<4, 1> {
    using L = Lanes<Real>;
    // Steps that double and then halve cross the gap from the guess in this many.
    static constexpr int most_probes = 2 * Format<Real>::fraction_bits + 24;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(at.input(0), at.input(1), at.input(2) != 0, any(at.input(3) != 0)));
    }

    static AR_LARGE L of(L q, L lam, Mask<Real> upper, bool is_float32) {
        Mask<Real> defined = (q >= 0) & (q <= 1) & (lam >= 0) & is_finite(lam);
        Mask<Real> live = defined & (q > 0) & (q < 1) & (lam > 0);
        Mask<Real> endless = (lam > 0) & (q == where(upper, L(0), 1));
        L z = normal_isf<Real>(q), probe = where(live, guess(where(upper, z, -z), lam), 0);
        L below = -1, above = where(live | endless, infinity<Real>(), 0);
        L stride = max(floor(lam * (2 * Format<Real>::epsilon)), 1);
        L level = is_float32 ? rounding_edge(q, upper) : q;
        L tail_below = not_a_number<Real>(), tail_above = where(upper, L(0), 1);
        for (int n = 0; n < most_probes && any(live); n++, stride = stride + stride) {
            L tail = PoissonTail<Real>::of(probe, lam, upper, false);
            Mask<Real> reaches = where(upper, level - tail, tail - level) >= 0;
            above = where(live & reaches, probe, above);
            below = where(live & !reaches, probe, below);
            tail_above = where(live & reaches, tail, tail_above);
            tail_below = where(live & !reaches, tail, tail_below);
            L middle = floor(fma(below, Real(0.5), above * Real(0.5)));
            L next = where(reaches, max(above - stride, middle), min(below + stride, middle));
            live = live & (next > below) & (next < above);
            probe = where(live, next, probe);
        }
        above = where(is_tie<Real>(q, tail_below, tail_above), below, above);
        return where(defined, above, not_a_number<Real>());
    }

    // Cornish and Fisher's, with its last term held back. One too few costs no more probes.
    static AR_INLINE L guess(L z, L lam) {
        L root = sqrt(lam), skew = fma(z, z, 2) * (Real(1) / 6);
        L correction = min(max(z / (12 * root), Real(-0.25)), Real(0.5));
        return max(floor((lam - Real(0.5)) + fma(root, z, skew * (1 - correction))), 0);
    }

    // The farthest tail that float32 rounds to q.
    static AR_INLINE L rounding_edge(L q, Mask<Real> upper) {
        if constexpr (!is_double<Real>) return q;
        L binade = from_bits<Real>(to_bits(where(upper, q, next_down(q))) & infinity_bits<Real>);
        L half_step = max(binade, Real(Format<float>::least_normal)) * Real(0x1p-24f);
        return where(upper, q + half_step, q - half_step);
    }
};

template <class Real> using poisson_quantile = InWidestFloat<PoissonQuantile, Real>;

}  // namespace ar::special
