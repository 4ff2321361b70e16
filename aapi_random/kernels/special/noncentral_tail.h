// A tail of the noncentral chi-square distribution at (x, df, nonc, upper, log), for x > 0.
// special/_noncentral.py explains the sum, in y = x / 2, a = df / 2 and mu = nonc / 2.
#pragma once

#include "noncentral_log_density.h"

namespace ar::special {

template <class Real> struct NoncentralTail : Map<5, 1> {
    using L = Lanes<Real>;
    static constexpr int most_nodes = 40, short_peak = is_double<Real> ? 64 : 8, most_terms = 200;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), df = at.input(1), a = where(df / 2 > 0, df / 2, df),
          mu = at.input(2) / 2;
        L y = x / 2;
        Mask<Real> is_upper =
            ((y - mu) > a) |
            ((a + mu < Real(0.5)) & (fma(a, log(x) - Real(0.6931471805599453), -mu) > Real(-0.7)));
        Mask<Real> upper = at.input(3) != 0, is_own = (upper & is_upper) | !(upper | is_upper);
        L own = log_tail(x, a, mu, is_upper), tail = exp(own);
        at.emit(0, any(at.input(4) != 0) ? where(is_own, own, log1p(-tail))
                                         : where(is_own, tail, 1 - tail));
    }

    // exp(exponent) * factor
    struct Term {
        L exponent, factor;
    };

    static AR_LARGE L log_tail(L x, L a, L mu, Mask<Real> upper) {
        constexpr Real epsilon = Format<Real>::epsilon;
        auto saddle = NoncentralSaddle<Real>::of(x / 2, a, mu);
        L peak = where(a > 1, mu * saddle.ratio, abs(saddle.radius - 1) / 2);
        Mask<Real> is_normal =
            (saddle.radius > 40) & ((peak > Real(1 / (epsilon * epsilon) / (1 << 20))) |
                                    (saddle.exponent < -1 / (4 * epsilon)));
        Mask<Real> counted = (x > 0) & (a > 0) & (mu >= 0) & is_finite(peak) & !is_normal;
        auto point = incomplete_gamma::Point<Real>::of(x, 2, 1);
        Mask<Real> is_short = counted & (peak < short_peak) & (a < incomplete_gamma::large_shape);
        L summed = 0;
        if (any(is_short)) {
            Term whole = from_zero(point, a, mu, peak, upper, is_short);
            is_short = is_short & (whole.factor > Real(Format<Real>::least_normal) / epsilon);
            summed = whole.exponent + log(whole.factor), counted = counted & !is_short;
            if (all(is_short)) return summed;
        }
        // Whole numbers on a grid that floats hold exactly.
        L stride = max(floor(sqrt(peak / Real(4.5))), 1), grid = 4 * peak + 4;
        stride = floor((stride + grid) - grid + Real(0.5));
        L centre = where(counted, floor((peak + grid) - grid), 0);
        Term first = term(point, a, mu, centre, upper);
        L sum = first.factor;
        for (int side = 1; side >= -1; side -= 2) {
            Mask<Real> live = counted;
            for (int n = 1; n <= most_nodes; n++) {
                L j = fma(stride, L(side * n), centre);
                live = live & (j >= 0);
                if (!any(live)) break;
                Term next = term(point, a, mu, where(live, j, centre), upper);
                // Only the rounding of a huge exponent can reach this limit.
                L part = exp(min(next.exponent - first.exponent, 40)) * next.factor;
                sum = where(live, sum + part, sum);
                live = live & (part > sum * (epsilon / 4));
            }
        }
        L found = where(is_short, summed, first.exponent + log(sum * stride));
        if (!any(is_normal)) return found;
        L z = sqrt(-saddle.exponent) * Real(1.4142135623730951);
        return where(is_normal,
                     saddle.exponent +
                         log(mills_ratio<Real>(min(z, Real(0x1p100f))) * inverse_root_two_pi<Real>),
                     found);
    }

    // The whole sum, by recurrences that only add. With the Poisson probabilities w_j and the
    // leading terms d_j of the shapes a + j, the upper tail's terms are w_j (Q + d_0 + ... +
    // d_(j - 1)), and the lower's d_j (w_0 + ... + w_j). All are in units of w_0 d_0.
    static AR_LARGE Term from_zero(const incomplete_gamma::Point<Real>& point, L a, L mu, L peak,
                                   Mask<Real> upper, Mask<Real> live) {
        incomplete_gamma::ShapeTerms<Real> shape;
        shape.prepare(a);
        auto tail = incomplete_gamma::Tail<Real>::of(shape, point);
        L first = where(tail.is_upper, a * tail.ratio, exp(-tail.exponent) - tail.ratio);
        L term = where(upper, first, 1), sum = term, product = 1;
        for (int j = 1; j <= most_terms && any(live); j++) {
            L weight_step = mu * (1 / Real(j)), leading_step = point.y / (a + L(j));
            L next = product * (weight_step * leading_step);
            term = where(upper, (term + product) * weight_step, fma(term, leading_step, next));
            sum = where(live, sum + term, sum);
            live = live & ((peak + 2 > L(j)) | (term > sum * (Format<Real>::epsilon / 4)));
            term = where(live, term, 0), product = where(live, next, 0);
        }
        return {tail.exponent - mu, sum};
    }

    // The Poisson probability of j, times the tail of the gamma distribution of shape a + j.
    static AR_LARGE Term term(incomplete_gamma::Point<Real> point, L a, L mu, L j,
                              Mask<Real> upper) {
        using namespace incomplete_gamma;
        ShapeTerms<Real> shape;
        shape.prepare(j);
        Mask<Real> large = j >= large_shape;
        L exponent = -mu, norm = shape.norm;
        if (!all(large)) exponent = where(j == 0, -mu, fma(j, log(mu), -shape.log_factorial) - mu);
        if (any(large))
            exponent =
                where(large, -Quotient<Real>::of(j, shape.inverse, Point<Real>::of(mu)).deviance,
                      exponent);
        // What rounding adds to the shape is made up for by the point, at about its velocity.
        L sum = a + j;
        point.shift = ((sum - max(a, j)) - min(a, j)) * min(point.y / sum, 1);
        shape.prepare(sum);
        auto tail = Tail<Real>::of(shape, point);
        Mask<Real> is_own = tail.is_own(upper);
        // Far out, the ratio's product with a tiny shape would underflow.
        if (Mask<Real> is_far = tail.is_upper & (point.y > 10000); any(is_far)) {
            tail.exponent = where(is_far, tail.exponent + log(tail.ratio), tail.exponent);
            tail.ratio = where(is_far, L(1), tail.ratio);
        }
        L own = tail.factor * tail.ratio;
        return {exponent + where(is_own, tail.exponent, 0),
                norm * (all(is_own) ? own : where(is_own, own, 1 - tail.own()))};
    }
};

template <class Real> using noncentral_tail = InWidestFloat<NoncentralTail, Real>;

}  // namespace ar::special
