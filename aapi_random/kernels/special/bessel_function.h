// One of the functions of math/bessel.h. The second input says which.
#pragma once

#include "../math/bessel.h"
#include "../widest.h"

namespace ar::special {

template <class Real> struct BesselFunction : Map<2, 1> {
    using L = Lanes<Real>;
    // In the order of _special/_bessel.py.
    enum { logarithm, ratio, complement, slope };

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(at.input(0), at.input(1)));
    }

  private:
    static AR_INLINE L of(L x, L which) {
        if (any(which == int(logarithm))) return log_scaled_i0<Real>(x);
        auto found = BesselRatio<Real>::of(x);
        if (any(which == int(ratio))) return found.value;
        return any(which == int(complement)) ? found.complement : found.slope;
    }
};

template <class Real> using bessel_function = InWidestFloat<BesselFunction, Real>;

}  // namespace ar::special
