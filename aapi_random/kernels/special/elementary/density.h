// What the log-densities in elementary functions share. Each derives from a struct of
// densities/common/density.h, but has no scores: its gradients come from its formulas.
#pragma once

#include "../../densities/common/kernels.h"

namespace ar::densities {

// log(top / bottom), of a quotient that may be near 1, or beyond the floats.
template <class Real> AR_LARGE Lanes<Real> log_ratio(Lanes<Real> top, Lanes<Real> bottom) {
    auto ratio = top / bottom;
    auto is_plain = is_regular<Real>(ratio);
    auto parts = Factored<Real>::of(ratio);
    parts.fraction = where(parts.exponent == 0, (top - bottom) / bottom, parts.fraction);
    if (as_usual(is_plain)) return parts.log();
    return where(is_plain, parts.log(), log(top) - log(bottom));
}

// Their product, with 0 log 0 = 0.
template <class Real> AR_INLINE Lanes<Real> times_log(Lanes<Real> factor, Lanes<Real> logarithm) {
    return zero_if<Real>(factor == 0, factor * logarithm);
}

template <class Real, int count> struct Elementary : Density<Real, count> {
    static constexpr int cancellation_limit = 12;
};

// A law of z = (x - loc) / scale on the real line.
template <class Real> struct LocationScale : Elementary<Real, 2> {
    using L = Lanes<Real>;
    Divisor<Real> by_scale;
    // Beside a large scale, x - loc is halved so that it stays finite.
    L part, inverse;

    AR_INLINE L loc() const { return this->parameter[0]; }
    AR_INLINE L scale() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return is_finite(loc()) & is_positive<Real>(scale()); }
    AR_INLINE void prepare(u32 changed, u32) {
        if (!(changed & second_changed)) return;
        by_scale.prepare(scale());
        part = where(scale() > 1, L(Real(0.5)), 1);
        inverse = where(scale() > 1, 2 * by_scale.inverse, by_scale.inverse);
        this->log_normaliser = -log(scale());
    }

    AR_INLINE Mask<Real> supports(L x) const { return is_finite(x); }
    AR_INLINE L standardised(L x) const {
        return fma(x, part, -loc() * part) * by_scale.unit * inverse;
    }
};

}  // namespace ar::densities
