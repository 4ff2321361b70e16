// The Cauchy log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Cauchy : LocationScale<Real> {
    using L = Lanes<Real>;

    AR_INLINE L log_density(L x) const {
        constexpr Real log_pi = Real(1.1447298858494002);
        L z = this->standardised(x), square = fma(z, z, L(1)), log_spread = quick_log<Real>(square);
        if (!as_usual(is_finite(square))) {
            L halved = abs(x * Real(0.5) - this->loc() * Real(0.5));
            L far = 2 * (log(halved) + this->log_normaliser + Real(0.6931471805599453));
            log_spread = where(is_finite(square), log_spread, far);
        }
        return (this->log_normaliser - log_pi) - log_spread;
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using cauchy_logpdf = densities::logpdf<densities::Cauchy, Real>;

}  // namespace ar::special
