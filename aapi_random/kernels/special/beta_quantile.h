// The inverse of the regularised incomplete beta function.
#pragma once

#include "../math/gaussian.h"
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
        L guess = not_a_number<Real>();
        Mask<Real> is_t = (form == Form::root) & upper & (a == Real(0.5)) & (b >= Real(0.5));
        if (any(is_t)) guess = where(is_t, log(hill(2 * b, q)), guess);
        L found = betas::log_quantile<Real>(a, b, shapes, q, upper, guess);
        if (!any(form == Form::probability))
            return exp(where(form == Form::root, found * Real(0.5), found));
        auto point = betas::Point<Real>::of(a, b, found, Form::log_ratio);
        return where(betas::is_regular<Real>(point.x), point.x, exp(point.logit));
    }

    // The square of what Student's |t| exceeds with the probability p, so nearly that one step of
    // the search mostly ends it. Hill, "Algorithm 396: Student's t-quantiles" (1970).
    static AR_LARGE L hill(L n, L p) {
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

template <class Real> using beta_quantile = InWidestFloat<BetaQuantile, Real>;

}  // namespace ar::special
