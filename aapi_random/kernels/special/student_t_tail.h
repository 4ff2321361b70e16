// A tail of Student's t distribution, or its logarithm, at (x, df, loc, scale, upper, log).
#pragma once

#include "../widest.h"
#include "beta/student_t.h"

namespace ar::special {

template <class Real> struct StudentTTail : betas::StudentT<Real, 6> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L z = (at.input(0) - at.input(2)) / at.input(3);
        L tail = above(where(at.input(4) != 0, z, -z), any(at.input(5) != 0));
        at.emit(0, densities::value_outside<Real>(this->is_valid(at), z, tail));
    }

  private:
    AR_LARGE L above(L z, bool is_log) const {
        auto tails =
            this->shapes.tails(betas::Point<Real>::of(Real(0.5), this->b, z, betas::Form::root));
        Mask<Real> upper = z == z;
        L lesser = where(is_finite(z), tails.value(upper) / 2, 0);
        if (!is_log) return where(z > 0, lesser, 1 - lesser);
        L both = where(is_finite(z), tails.logarithm(upper), -infinity<Real>());
        return where(z > 0, both - Real(0.6931471805599453), log1p(-lesser));
    }
};

template <class Real> using student_t_tail = InWidestFloat<StudentTTail, Real>;

}  // namespace ar::special
