// A tail of Student's t distribution, or its logarithm, at (x, df, loc, scale, upper, log).
#pragma once

#include "../widest.h"
#include "beta/student_t.h"

namespace ar::special {

template <class Real> struct StudentTTail : betas::StudentT<Real, 6> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), loc = at.input(2), scale = at.input(3), z = (x - loc) / scale, far = 0;
        if (!densities::as_usual(is_finite(z))) {
            z = where(is_finite(x - loc), z, (x / 2 - loc / 2) / scale * 2);
            far = log_power_law(x, at.input(1), loc, scale);
        }
        L tail = above(where(at.input(4) != 0, z, -z), far, any(at.input(5) != 0));
        at.emit(0, densities::value_outside<Real>(this->is_valid(at), x, tail));
    }

  private:
    // Of both tails together, where z overflows.
    AR_LARGE L log_power_law(L x, L df, L loc, L scale) const {
        using Density = student_t_logpdf<Real>;
        L log_factor = Density::log_density_at_zero(df) + (Real(0.6931471805599453) - log(df) / 2);
        return fma(-this->b, Density::far_logarithm(x, df, loc, log(scale)), log_factor);
    }

    AR_LARGE L above(L z, L far, bool is_log) const {
        auto tails =
            this->shapes.tails(betas::Point<Real>::of(Real(0.5), this->b, z, betas::Form::root));
        Mask<Real> upper = z == z;
        L lesser = tails.value(upper) / 2;
        if (!densities::as_usual(is_finite(z))) lesser = where(is_finite(z), lesser, exp(far) / 2);
        if (!is_log) return where(z > 0, lesser, 1 - lesser);
        L both = where(is_finite(z), tails.logarithm(upper), far);
        return where(z > 0, both - Real(0.6931471805599453), log1p(-lesser));
    }
};

template <class Real> using student_t_tail = InWidestFloat<StudentTTail, Real>;

}  // namespace ar::special
