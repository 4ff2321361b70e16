// The Weibull log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Weibull : Elementary<Real, 2> {
    using L = Lanes<Real>;

    AR_INLINE L a() const { return this->parameter[0]; }
    AR_INLINE L scale() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const {
        return is_positive<Real>(a()) & is_positive<Real>(scale());
    }
    AR_INLINE void prepare(u32, u32) { this->log_normaliser = log_ratio<Real>(a(), scale()); }

    AR_INLINE Mask<Real> supports(L x) const { return is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const {
        L log_z = log_ratio<Real>(x, scale()), power = Exponentiated<Real>::of(a() * log_z).value();
        L term = where(is_finite(power), times_log<Real>(a() - 1, log_z) - power, -power);
        return this->log_normaliser + term;
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using weibull_logpdf = densities::logpdf<densities::Weibull, Real>;

}  // namespace ar::special
