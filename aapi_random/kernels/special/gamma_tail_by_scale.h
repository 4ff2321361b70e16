// The tails of stats.Gamma, at (x, shape, scale, upper, log). Option 1 reads the scale as a rate.
#pragma once

#include "gamma_tail.h"

namespace ar::special {

template <class Real> struct GammaLawTail : GammaTail<Real> {
    static constexpr int input_count = 5;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        Lanes<Real> given = at.input(2), one = 1;
        at.emit(0, this->of(at.input(0), at.option ? one : given, at.option ? given : one,
                            at.input(3) != 0, any(at.input(4) != 0), false));
    }
};

template <class Real> using gamma_tail_by_scale = InWidestFloat<GammaLawTail, Real>;

}  // namespace ar::special
