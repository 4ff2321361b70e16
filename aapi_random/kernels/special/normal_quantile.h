// A normal distribution's quantile. The inputs are q, loc, scale and the flag upper.
#pragma once

#include "../map.h"
#include "../math/gaussian.h"

namespace ar::special {

template <class Real> struct normal_quantile : Map<4, 1> {
    template <class At> AR_INLINE void evaluate(const At& at) const {
        Lanes<Real> z = normal_isf<Real>(at.input(0)), loc = at.input(1), scale = at.input(2);
        Lanes<Real> x = fma(z, where(at.input(3) != 0, scale, -scale), loc);
        at.emit(0, where(is_finite(loc) & (scale > 0) & is_finite(scale), x, not_a_number<Real>()));
    }
};

}  // namespace ar::special
