// The least count whose binomial cdf is at least q, or whose upper tail is at most q, at
// (q, n, p, upper, is_float32). It compares the values of binomial_tail itself, so it inverts them.
#pragma once

#include "../math/gaussian.h"
#include "binomial_tail.h"
#include "count_ties.h"

namespace ar::special {

template <class Real> struct BinomialQuantile : Map<5, 1> {
    using L = Lanes<Real>;
    // Steps that double and then halve cross any gap between floats in this many.
    static constexpr int most_probes = 2 * Format<Real>::fraction_bits + 24;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0,
                of(at.input(0), at.input(1), at.input(2), at.input(3) != 0, any(at.input(4) != 0)));
    }

  private:
    static AR_LARGE L of(L q, L n, L p, Mask<Real> upper, bool is_float32) {
        Mask<Real> defined =
            (q >= 0) & (q <= 1) & densities::is_count<Real>(n) & (p >= 0) & (p <= 1);
        L least = where(p < 1, L(0), n), greatest = where(p > 0, n, 0);
        Mask<Real> live = defined & (q > 0) & (q < 1) & (least < greatest);
        L below = -1, above = where(q == where(upper, L(1), 0), least, greatest);
        L z = normal_isf<Real>(q), mean = n * p;
        // The Cornish-Fisher expansion.
        L probe =
            mean + fma(sqrt(mean * (1 - p)), where(upper, z, -z), fma(z, z, -1) * (1 - 2 * p) / 6);
        probe = where(live, max(min(floor(probe), n - 1), 0), 0);
        L stride = max(floor(mean * (2 * Format<Real>::epsilon)), 1);
        L tail_below = not_a_number<Real>(), tail_above = where(upper, L(0), 1);
        for (int i = 0; i < most_probes && any(live); i++) {
            L tail = BinomialTail<Real>::inside(probe, n, p, upper, false);
            if constexpr (is_double<Real>) tail = is_float32 ? as_float32(tail) : tail;
            Mask<Real> reaches = where(upper, q - tail, tail - q) >= 0;
            above = where(live & reaches, probe, above),
            below = where(live & !reaches, probe, below);
            tail_above = where(live & reaches, tail, tail_above);
            tail_below = where(live & !reaches, tail, tail_below);
            L middle = floor(below / 2 + above / 2);
            L next = where(reaches, max(above - stride, middle), min(below + stride, middle));
            live = live & (next > below) & (next < above);
            probe = where(live, next, probe), stride = i ? stride + stride : stride;
        }
        above = where(is_tie<Real>(q, tail_below, tail_above), below, above);
        return where(defined, above, not_a_number<Real>());
    }

    // Adding 2^29 units in float32's last place leaves only its digits.
    static AR_INLINE L as_float32(L x) {
        L binade = from_bits<Real>(to_bits(x) & infinity_bits<Real>);
        L shift = max(binade, Real(Format<float>::least_normal)) * Real(0x1p29f);
        return (x + shift) - shift;
    }
};

template <class Real> using binomial_quantile = InWidestFloat<BinomialQuantile, Real>;

}  // namespace ar::special
