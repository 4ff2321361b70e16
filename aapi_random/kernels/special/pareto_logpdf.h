// The Pareto II or Lomax log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Pareto : Elementary<Real, 2> {
    using L = Lanes<Real>;

    AR_INLINE L a() const { return this->parameter[0]; }
    AR_INLINE L scale() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const {
        return is_positive<Real>(a()) & is_positive<Real>(scale());
    }
    AR_INLINE void prepare(u32, u32) { this->log_normaliser = log_ratio<Real>(a(), scale()); }

    AR_INLINE Mask<Real> supports(L x) const { return is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const {
        L z = x / scale();
        auto parts = Factored<Real>::of(1 + z);
        parts.fraction = where(parts.exponent == 0, z, parts.fraction);
        L log_base = parts.log();
        if (!as_usual(is_finite(z)))
            log_base = where(is_finite(z), log_base, log(x) - log(scale()));
        return this->log_normaliser - (a() + 1) * log_base;
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using pareto_logpdf = densities::logpdf<densities::Pareto, Real>;

}  // namespace ar::special
