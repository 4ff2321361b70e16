// A quantile of Student's t distribution, at (q, df, loc, scale, upper).
#pragma once

#include "../math/gaussian.h"
#include "../widest.h"
#include "beta/quantile.h"
#include "beta/student_t.h"

namespace ar::special {

template <class Real> struct StudentTQuantile : betas::StudentT<Real, 5> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L q = at.input(0), loc = at.input(2), scale = at.input(3);
        L logarithm = log_size(2 * min(q, 1 - q)), size = exp(logarithm);
        L sign = where(where(at.input(4) != 0, Real(0.5) - q, q - Real(0.5)) < 0, L(-1), 1);
        L x = fma(scale, sign * size, loc);
        if (!densities::as_usual(is_finite(size))) {
            L half_offset = exp(logarithm + (log(scale) - Real(0.6931471805599453)));
            x = where(is_finite(size), x, 2 * fma(sign, half_offset, loc / 2));
        }
        Mask<Real> defined = this->is_valid(at) & (q >= 0) & (q <= 1);
        at.emit(0, where(defined, x, not_a_number<Real>()));
    }

  private:
    // The logarithm of what |z| exceeds with the probability p.
    AR_LARGE L log_size(L p) const {
        L guess = where(this->b >= Real(0.5), log(hill(2 * this->b, p)), not_a_number<Real>());
        return betas::log_quantile<Real>(Real(0.5), this->b, this->shapes, p, p == p, guess) / 2;
    }

    // The square of that size, so nearly that one step of the search mostly ends it. Hill,
    // "Algorithm 396: Student's t-quantiles" (1970).
    static AR_INLINE L hill(L n, L p) {
        L a = 1 / (n - Real(0.5)), u = a * a * (Real(1) / 48);
        L c = fma(a, fma(a, fma(20700 * a, u, -98), -16), Real(96.36));
        L d = fma(Real(94.5) * u / fma(c, u, 1) - 3, u, 1) * sqrt(a * (pi<Real> / 2)) * n;
        L x = -normal_isf<Real>(p / 2);
        c = c + where(n < 5, Real(0.3) * (n - Real(4.5)) * (x + Real(0.6)), 0);
        c = fma(x, fma(x, fma(x, fma(Real(0.05) * d, x, -5), -7), -2), c);
        L fit = polynomial(x * x, 94.5f, 36.0f, 6.3f, 0.4f) * u / fma(c, u, 1);
        L w = fma(fit - fma(x, x, 3), u, 1) * x, near = expm1(a * w * w);
        L y = exp(2 * log(d * p) / n);
        Mask<Real> is_far = y <= Real(0.05) + a;
        if (!any(is_far)) return n * near;
        L inner = ((n + 6) / (n * y) - fma(d, Real(0.089), Real(0.822))) * (n + 2) * 3;
        L far = fma(1 / inner + Real(0.5) / (n + 4), y, -1) * (n + 1) / (n + 2) + 1 / y;
        return n * where(is_far, far, near);
    }
};

template <class Real> using student_t_quantile = InWidestFloat<StudentTQuantile, Real>;

}  // namespace ar::special
