// Terms in saddle-point form, which keep their digits near a mode. Loader, "Fast and accurate
// computation of binomial probabilities" (2000).
#pragma once

#include "../../math/elementary.h"

namespace ar::betas {

// Positive, finite and not subnormal.
template <class Real> AR_INLINE Mask<Real> is_regular(Lanes<Real> x) {
    return (x >= Real(Format<Real>::least_normal)) & (x <= Real(Format<Real>::largest));
}

// all(mask), for a test whose failure is rare. The hint keeps spills out of the usual path.
template <class M> AR_INLINE bool as_usual(M mask) { return __builtin_expect(all(mask), 1); }

// log(1 + excess) - excess. Away from 1 both terms come from the ratio, so that its rounding errors
// cancel as they do.
template <class Real> AR_LARGE Lanes<Real> log1pmx(Lanes<Real> ratio, Lanes<Real> excess) {
    auto parts = Factored<Real>::of(ratio);
    auto near_one = parts.exponent == 0;
    auto linear = fma(parts.exponent, log2_high<Real>, parts.fraction - (ratio - 1));
    parts.fraction = where(near_one, excess, parts.fraction);
    return linear + fma(parts.exponent, log2_low<Real>, parts.curvature());
}

// a - (a + b) p, as a (1 - p) - b p with the rounding errors of 1 - p and of b p put back.
template <class Real>
AR_INLINE Lanes<Real> binomial_residual(Lanes<Real> a, Lanes<Real> b, Lanes<Real> p) {
    auto q = 1 - p, product = b * p;
    return fma(a, q, -product) + fma(a, (1 - q) - p, fma(b, -p, product));
}

}  // namespace ar::betas
