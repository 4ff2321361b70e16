// (a + b) c + d, a e and log(d) b, where d and e are prepared.
#pragma once

#include "kernels/map.h"
#include "kernels/math/elementary.h"

namespace ar::special {

template <class Real> struct five_to_three : Map<5, 3> {
    static constexpr u32 prepared_inputs = 0b11000;
    Lanes<Real> d, log_d, e;

    template <class At> AR_INLINE void prepare(const At& at, u32 changed) {
        if (changed & 0b01000) d = at.input(3), log_d = log(d);
        if (changed & 0b10000) e = at.input(4);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        Lanes<Real> a = at.input(0), b = at.input(1);
        if (at.wanted & 1) at.emit(0, (a + b) * at.input(2) + d);
        if (at.wanted & 2) at.emit(1, a * e);
        if (at.wanted & 4) at.emit(2, log_d * b);
    }
};

}  // namespace ar::special
