// Of a normal held to an interval: -log of the density at the mode, or else the mean less the mode,
// or the deviation. The inputs are loc, scale, low, high and the flags offset and deviation.
#pragma once

#include "../map.h"
#include "../math/truncated_moments.h"

namespace ar::special {

template <class Real> struct truncated_normal_summary : Map<6, 1> {
    template <class At> AR_INLINE void evaluate(const At& at) const {
        auto law = TruncatedMoments<Real>::of(at.input(0), at.input(1), at.input(2), at.input(3));
        at.emit(0, where(at.input(4) != 0, law.offset,
                         where(at.input(5) != 0, law.deviation, law.log_span)));
    }
};

}  // namespace ar::special
