// The regularised incomplete beta function.
#pragma once

#include "../widest.h"
#include "beta/tails.h"

namespace ar::special {

// Inputs: a, b, the point, its Form, 1 for the upper tail, and what is wanted: 0 for the tail, 1
// for its logarithm, and 2 for the density of the logit over the tail.
template <class Real> struct BetaTail : Map<6, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 3;
    betas::Shapes<Real> shapes;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        shapes = betas::Shapes<Real>::of(at.input(0), at.input(1));
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(betas::Point<Real>::of(at.input(0), at.input(1), at.input(2), at.input(3)),
                      at.input(4) != 0, at.input(5)));
    }

  private:
    AR_INLINE L of(const betas::Point<Real>& point, Mask<Real> upper, L wanted) const {
        auto tails = shapes.tails(point);
        if (any(wanted == 0)) return betas::at_even_odds<Real>(point, tails.value(upper));
        L logarithm = tails.logarithm(upper);
        return any(wanted == 1) ? logarithm : tails.hazard(upper, logarithm);
    }
};

template <class Real> using beta_tail = InWidestFloat<BetaTail, Real>;

}  // namespace ar::special
