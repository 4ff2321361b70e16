// The quantile of a normal held to an interval. The inputs are q, loc, scale, low, high and the
// flag upper.
#pragma once

#include "../map.h"
#include "../math/truncation.h"

namespace ar::special {

template <class Real> struct truncated_normal_quantile : Map<6, 1> {
    static constexpr u32 prepared_inputs = 0b11110;
    Truncation<Real> law;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        law = Truncation<Real>::prepare(at.input(1), at.input(2), at.input(3), at.input(4));
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        Lanes<Real> q = at.input(0);
        Mask<Real> upper = at.input(5) != 0;
        at.emit(0, law.quantile(where(upper, 1 - q, q), where(upper, q, 1 - q)));
    }
};

}  // namespace ar::special
