// The logistic log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Logistic : LocationScale<Real> {
    using L = Lanes<Real>;

    AR_INLINE L log_density(L x) const {
        L distance = abs(this->standardised(x));
        L small = Exponentiated<Real>::of(-distance).value();
        return this->log_normaliser - fma(L(2), Factored<Real>::of(1 + small).log(), distance);
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using logistic_logpdf = densities::logpdf<densities::Logistic, Real>;

}  // namespace ar::special
