// What the tails and the quantiles of Student's t share. Their inputs are a point or a level, df,
// loc, scale, and 1 for the upper tail. The square of the standard variable is an F ratio.
#pragma once

#include "../student_t_logpdf.h"
#include "tails.h"

namespace ar::betas {

template <class Real, int inputs> struct StudentT : Map<inputs, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b10;
    L b;
    Shapes<Real> shapes;

    template <class At> AR_INLINE void prepare(const At& at, u32) { set(at.input(1)); }

    template <class At> static AR_INLINE Mask<Real> is_valid(const At& at) {
        using densities::is_positive;
        return is_positive<Real>(at.input(1)) & is_finite(at.input(2)) &
               is_positive<Real>(at.input(3));
    }

  private:
    AR_LARGE void set(L df) {
        b = half_of<Real>(df);
        // At its peak the logit has the density that z has at 1, which is quicker to find.
        L at_zero = special::student_t_logpdf<Real>::log_density_at_zero(df);
        L peak = fma(-(b + Real(0.5)), log1p(1 / df), at_zero);
        Mask<Real> is_small = b < series_limit<Real>;
        if (any(is_small)) shapes = Shapes<Real>::of(Real(0.5), b);
        else shapes.peak = shapes.for_small_a = shapes.for_small_b = 0;
        shapes.peak = where(is_small, shapes.peak, peak);
    }
};

}  // namespace ar::betas
