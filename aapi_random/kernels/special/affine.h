// loc + scale * z, rounded once, so that every device and compiler gives the same bits.
#pragma once

#include "../map.h"

namespace ar::special {

template <class Real> struct affine : Map<3, 1> {
    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, fma(at.input(1), at.input(2), at.input(0)));
    }
};

}  // namespace ar::special
