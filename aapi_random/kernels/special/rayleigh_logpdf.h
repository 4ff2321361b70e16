// The Rayleigh log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Rayleigh : Elementary<Real, 1> {
    using L = Lanes<Real>;
    Divisor<Real> by_scale;

    AR_INLINE Mask<Real> check() const { return is_positive<Real>(this->parameter[0]); }
    AR_INLINE void prepare(u32, u32) {
        by_scale.prepare(this->parameter[0]);
        this->log_normaliser = -2 * log(this->parameter[0]);
    }

    AR_INLINE Mask<Real> supports(L x) const { return is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const {
        L z = by_scale.divide(x);
        return fma(Real(-0.5) * z, z, this->log_normaliser + quick_log<Real>(x));
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using rayleigh_logpdf = densities::logpdf<densities::Rayleigh, Real>;

}  // namespace ar::special
