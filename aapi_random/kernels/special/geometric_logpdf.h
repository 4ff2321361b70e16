// The geometric log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Geometric : Density<Real, 1> {
    using L = Lanes<Real>;
    L log_failure;

    AR_INLINE L p() const { return this->parameter[0]; }

    AR_INLINE Mask<Real> check() const { return (p() > 0) & (p() <= 1); }
    AR_INLINE void prepare(u32, u32) { this->log_normaliser = log(p()), log_failure = log1p(-p()); }

    AR_INLINE Mask<Real> supports(L x) const { return is_count<Real>(x) & (x >= 1); }
    AR_INLINE L log_density(L x) const {
        return this->log_normaliser + times_log<Real>(x - 1, log_failure);
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using geometric_logpdf = densities::logpdf<densities::Geometric, Real>;

}  // namespace ar::special
