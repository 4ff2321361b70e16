// The inverse of the regularised incomplete beta function.
#pragma once

#include "../widest.h"
#include "beta/quantile.h"

namespace ar::special {

// Inputs: a, b, the probability, the result's Form (probability, ratio or root), and 1 for the
// upper tail.
template <class Real> struct BetaQuantile : Map<5, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 3;
    betas::Shapes<Real> shapes;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        shapes = betas::Shapes<Real>::of(at.input(0), at.input(1));
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(at.input(0), at.input(1), at.input(2), at.input(3), at.input(4) != 0));
    }

  private:
    AR_INLINE L of(L a, L b, L q, L form, Mask<Real> upper) const {
        using betas::Form;
        L found = betas::log_quantile<Real>(a, b, shapes, q, upper, not_a_number<Real>());
        if (!any(form == Form::probability))
            return exp(where(form == Form::root, found * Real(0.5), found));
        auto point = betas::Point<Real>::of(a, b, found, Form::log_ratio);
        return where(betas::is_regular<Real>(point.x), point.x, exp(point.logit));
    }
};

template <class Real> using beta_quantile = InWidestFloat<BetaQuantile, Real>;

}  // namespace ar::special
