// One of the standard normal's functions, at any real z. The second input says which.
#pragma once

#include "../math/gaussian.h"
#include "../widest.h"

namespace ar::special {

template <class Real> struct NormalFunction : Map<2, 1> {
    using L = Lanes<Real>;
    // In the order of special/_normal.py.
    enum { sf, log_sf, isf, mills, hazard, excess, variance };

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(at.input(0), at.input(1)));
    }

  private:
    static AR_INLINE L of(L z, L which) {
        if (any(which == int(sf))) return normal_sf<Real>(z);
        if (any(which == int(log_sf))) return normal_log_sf<Real>(z);
        if (any(which == int(isf))) return normal_isf<Real>(z);

        L size = abs(z), near = min(size, mills_limit<Real>);
        auto rest = mills_remainder<Real>(near);
        L beyond = where(size > near, L(1), rest.denominator) /
                   where(size > near, size, fma(size, rest.denominator, rest.numerator));
        L rate = size + beyond, spread = 0;
        if (any(which == int(variance)))
            spread = beyond * where(size > near, beyond, rest.value() - beyond);
        if (Mask<Real> left = z < 0; any(left)) {
            L density = gaussian<Real>(z) * inverse_root_two_pi<Real>;
            rate = where(left, fma(density, density / (rate - density), density), rate);
            beyond = where(left, rate + size, beyond);
            spread = where(left, fma(-rate, rate + near, 1), spread);
        }
        if (any(which == int(mills))) return 1 / rate;
        return any(which == int(hazard)) ? rate : any(which == int(excess)) ? beyond : spread;
    }
};

template <class Real> using normal_function = InWidestFloat<NormalFunction, Real>;

}  // namespace ar::special
