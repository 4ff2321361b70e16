// The point at which a tail of the gamma distribution is q, at (q, shape, scale, rate, upper),
// where the scale or the rate is 1.
//
// The logarithm of the lesser tail is concave in log y. Each step solves the curve A + B y^c that
// has its first two derivatives, which is exact far out in either tail, and cubic in between.
#pragma once

#include "../widest.h"
#include "incomplete_gamma.h"

namespace ar::special {

template <class Real> struct GammaQuantile : Map<5, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b10;
    static constexpr int most_steps = 12;
    incomplete_gamma::ShapeTerms<Real> shape;
    L log_factorial;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L a = at.input(1);
        shape.prepare(a);
        log_factorial = shape.log_factorial;
        Mask<Real> large = a >= incomplete_gamma::large_shape;
        if (any(large)) log_factorial = where(large, ar::log_gamma<Real>(a + 1), log_factorial);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, quantile(at.input(0), at.input(2), at.input(3), at.input(4) != 0));
    }

    AR_LARGE L quantile(L q, L scale, L rate, Mask<Real> given_upper) const {
        constexpr Real epsilon = Format<Real>::epsilon;
        L a = shape.a, lesser = min(q, 1 - q), target = log(lesser);
        Mask<Real> flips = q > Real(0.5), upper = (given_upper | flips) & !(given_upper & flips);
        // Where y is lost beside 1, P is y^a / Gamma(a + 1).
        L log_first = (where(upper, log1p(-lesser), target) + log_factorial) / a;
        L first = exp(log_first);
        Mask<Real> defined = (lesser >= 0) & (a > 0) & is_finite(a);
        Mask<Real> live = defined & (lesser > 0) & (first > epsilon);
        L y = where(live, guess(first, lesser, target, upper), first);
        for (int step = 0; step < most_steps && any(live); step++) {
            L from = where(live, y, a);
            auto tail =
                incomplete_gamma::Tail<Real>::of(shape, incomplete_gamma::Point<Real>::of(from));
            L slope = tail.elasticity(upper, a);
            slope = where(upper, -slope, slope);
            L newton = (target - tail.logarithm(upper)) / slope,
              bend = ((a - from) - slope) * newton;
            Mask<Real> curves = (bend > Real(-0.9)) & (bend != 0);
            L change = newton * where(curves, log1p(bend) / bend, 1), size = abs(change);
            y = where(live, fma(from, expm1(change), from), y);
            live = live & (size * size * size * max(a, 1) > 8 * epsilon) & (size > epsilon);
        }
        L x = where(upper & (lesser == 0), infinity<Real>(), y * scale / rate);
        Mask<Real> underflows = y < Real(Format<Real>::least_normal);
        underflows = underflows & (lesser > 0);
        if (any(underflows)) x = where(underflows, exp(log_first + (log(scale) - log(rate))), x);
        return where(defined, x, not_a_number<Real>());
    }

    AR_INLINE L guess(L first, L lesser, L target, Mask<Real> upper) const {
        L a = shape.a, r = first / (a + 1);
        L near_zero = first * fma(r, fma(r, Real(1.5), 1), 1), found = near_zero;
        Mask<Real> far = r > Real(0.2), small = a < 1;
        if (any(far & !small)) {
            // Wilson and Hilferty's: the cube root is nearly normal.
            L z = normal_isf<Real>(lesser), spread = 1 / (3 * sqrt(a));
            L root = fma(spread, where(upper, z, -z) - spread, 1);
            found = where(far, a * (root * root * root), found);
        }
        if (any(far & small)) {
            // Q is about y^(a - 1) exp(-y) / Gamma(a).
            L depth = max(log(a) - log_factorial - target, 0);
            L far_out = where(upper, fma(a - 1, log_regular(1 + depth), depth), 0);
            found = where(far & small, max(near_zero, far_out), found);
        }
        return found;
    }
};

template <class Real> using gamma_quantile = InWidestFloat<GammaQuantile, Real>;

}  // namespace ar::special
