// The power distribution's log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Power : Elementary<Real, 1> {
    using L = Lanes<Real>;

    AR_INLINE Mask<Real> check() const { return is_positive<Real>(this->parameter[0]); }
    AR_INLINE void prepare(u32, u32) { this->log_normaliser = log(this->parameter[0]); }

    AR_INLINE Mask<Real> supports(L x) const { return (x >= 0) & (x <= 1); }
    AR_INLINE L log_density(L x) const {
        return this->log_normaliser + times_log<Real>(this->parameter[0] - 1, quick_log<Real>(x));
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using power_logpdf = densities::logpdf<densities::Power, Real>;

}  // namespace ar::special
