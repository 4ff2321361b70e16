// A normal distribution's tail. The inputs are x, loc, scale, and the flags upper and log.
#pragma once

#include "../map.h"
#include "../math/gaussian.h"

namespace ar::special {

template <class Real> struct normal_tail : Map<5, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b11110;
    // `part` keeps x - loc finite and mirrors the lower tail, and `unit` keeps 1 / scale finite.
    L part, unit, centre, scale, inverse;
    bool is_log;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L loc = at.input(1), given = at.input(2);
        part = where(given > 1, L(Real(0.5)), 1);
        unit = where(given < Real(0x1p-64f), L(Real(0x1p64f)), 1);
        scale = given * part * unit;
        inverse =
            where(is_finite(loc) & (given > 0) & is_finite(given), 1 / scale, not_a_number<Real>());
        part = where(at.input(3) != 0, part, -part);
        centre = -loc * part;
        is_log = any(at.input(4) != 0);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0) * part, sum = x + centre, z = sum * unit * inverse;
        // The tail's relative error is z^2 times that of z, so what rounding took is put back.
        L taken = sum - x, error = (x - (sum - taken)) + (centre - taken);
        L low = where(abs(z) < 40, fma(error, unit, fma(-z, scale, sum * unit)) * inverse, 0);
        at.emit(0, is_log ? normal_log_sf<Real>(z, low) : normal_sf<Real>(z, low));
    }
};

}  // namespace ar::special
