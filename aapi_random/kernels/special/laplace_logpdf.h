// The Laplace log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Laplace : LocationScale<Real> {
    using L = Lanes<Real>;

    AR_INLINE L log_density(L x) const {
        return (this->log_normaliser - Real(0.6931471805599453)) - abs(this->standardised(x));
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using laplace_logpdf = densities::logpdf<densities::Laplace, Real>;

}  // namespace ar::special
