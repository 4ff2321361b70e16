// The triangular log-density.
#pragma once

#include "elementary/density.h"

namespace ar::densities {

template <class Real> struct Triangular : Elementary<Real, 3> {
    using L = Lanes<Real>;

    AR_INLINE L left() const { return this->parameter[0]; }
    AR_INLINE L mode() const { return this->parameter[1]; }
    AR_INLINE L right() const { return this->parameter[2]; }

    AR_INLINE Mask<Real> check() const {
        return (left() <= mode()) & (mode() <= right()) & is_positive<Real>(right() - left());
    }
    AR_INLINE void prepare(u32, u32) {
        this->log_normaliser = Real(0.6931471805599453) - log(right() - left());
    }

    AR_INLINE Mask<Real> supports(L x) const { return (x >= left()) & (x <= right()); }
    AR_INLINE L log_density(L x) const {
        L foot = where((x < mode()) | (mode() == right()), left(), right());
        return this->log_normaliser + log_ratio<Real>(abs(x - foot), abs(mode() - foot));
    }
};

}  // namespace ar::densities

namespace ar::special {

template <class Real> using triangular_logpdf = densities::logpdf<densities::Triangular, Real>;

}  // namespace ar::special
