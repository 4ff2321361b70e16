// The Gumbel log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Gumbel : LocationScale<Real> {
    using L = Lanes<Real>;

    AR_INLINE L log_density(L x) const {
        L z = max(this->standardised(x), Real(-1000));
        return this->log_normaliser - (z + Exponentiated<Real>::of(-z).value());
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using gumbel_logpdf = densities::logpdf<densities::Gumbel, Real>;

}  // namespace ar::special
