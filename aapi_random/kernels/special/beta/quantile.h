// The search for a quantile of the beta distribution.
//
// The logit has a log-concave density, so the logarithm of each tail is concave in it, and Newton's
// method converges from any start. The unknown is log f, the logit's distance from its peak.
#pragma once

#include "tails.h"

namespace ar::betas {

// The search for the point whose lower tail is q, at most 1/2.
template <class Real> struct Search {
    using L = Lanes<Real>;
    L a, b, q;
    Shapes<Real> shapes;

    // From `at`, wherever that is finite.
    AR_LARGE L log_ratio(L at) const {
        L log_q = log(q);
        if (any((q > 0) & !is_finite(at))) at = where(is_finite(at), at, start(log_q));
        Mask<Real> live = (q > 0) & (abs(at) < 3000);
        for (int i = 0; i < 48 && any(live); i++) {
            Mask<Real> goes_on, is_long;
            L next = at + step(at, log_q, goes_on, is_long);
            if (any(live & is_long)) next = where(is_long, max(next, least(log_q)), next);
            at = where(live, next, at), live = live & goes_on;
        }
        return where(q > 0, at, log_q);
    }

  private:
    AR_LARGE L start(L log_q) const {
        L offset = log(a) - log(b);
        // Each tail is below the power law that it tends to.
        L low = (log_q - log_limit(a, b, shapes.for_small_a)) / a;
        L high = (log_limit(b, a, shapes.for_small_b) - log1p(-q)) / b;
        L at = max(min(paulson(log_q), high - offset), max(low - offset, chernoff(-log_q)));
        L crowd = log(a + b + 1) + Real(1.2);
        at = where(crowd - high < log_regular(1 + b), high - offset, at);
        return where(crowd + low < log_regular(1 + a), low - offset, at);
    }

    // A long step from above may overshoot. This bound holds with room for rounding.
    AR_LARGE L least(L log_q) const {
        L low = (2 * log_q - 1 - log_limit(a, b, shapes.for_small_a)) / a;
        return max(low - (log(a) - log(b)), chernoff(1 - 2 * log_q));
    }

    // -log(a B(a, b)).
    AR_LARGE L log_limit(L a, L b, L for_small) const {
        L whole =
            fma(a, log1p_ratio<Real>(b, a), fma(b, log1p_ratio<Real>(a, b), shapes.peak - log(a)));
        return where(a < series_limit<Real>, fma(a, log_regular(shifted<Real>(b)), for_small),
                     whole);
    }

    // Below this point the tail is less than exp(-exponent), by Chernoff's bound.
    AR_LARGE L chernoff(L exponent) const {
        L root = sqrt(2 * exponent), residual = min(root * sqrt(a), fma(root, sqrt(b), exponent));
        return where(residual < a, log1p(-residual / a) - log1p_ratio<Real>(residual, b),
                     -infinity<Real>());
    }

    // The cube root of f is nearly a ratio of normal variables (Abramowitz and Stegun 26.6.15), and
    // their 26.2.22 gives the normal quantile.
    AR_INLINE L paulson(L log_q) const {
        L t = sqrt(-2 * log_q), u = Real(0.111111112f) / a, v = Real(0.111111112f) / b;
        L z = t - polynomial(t, 2.30753f, 0.27061f) / polynomial(t, 1.0f, 0.99229f, 0.04481f);
        L spread = z * sqrt(u * (1 - v) * (1 - v) + v * (1 - u) * (1 - u) - z * z * u * v);
        L excess = ((1 - u) * (v - u) - z * z * u - spread) / fma(1 - u, 1 - v, spread);
        return where((excess > -1) & (max(u, v) < 1), 3 * log1p(excess), -infinity<Real>());
    }

    // A step of order 4. It takes the hazard to be exponential, as it is in either far tail, and
    // then allows for the curvature of its logarithm.
    AR_INLINE L step(L at, L log_q, Mask<Real>& goes_on, Mask<Real>& is_long) const {
        auto point = Point<Real>::of(a, b, at, Form::log_ratio);
        auto tails = shapes.tails(point);
        Mask<Real> upper = a < 0;
        L log_tail = tails.logarithm(upper), hazard = tails.hazard(upper, log_tail);
        L miss = log_q - log_tail, newton = miss / max(hazard, Real(Format<Real>::least_normal));
        L variance = fma(point.ay, point.x, point.bx * point.y), slope = point.residual - hazard;
        L bend = min(max(slope * newton, Real(-0.95)), Real(1e30f));
        L length = where(abs(bend) < Real(1e-30f), newton, newton * (log1p(bend) / bend));
        L curved = fma(hazard * length, slope * length, variance * length * length);
        L reach = abs(length) * max(max(abs(slope), 1), sqrt(variance));
        goes_on = (reach > Real(is_double<Real> ? 2e-4f : 3e-2f)) &
                  (abs(miss) > abs(log_q) * Real(4 * Format<Real>::epsilon));
        is_long = !(reach < 1);
        return where(is_long, length, fma(curved, length * (Real(1) / 6), length));
    }
};

// log f where a tail is q. A `guess` of it may be NaN.
template <class Real>
AR_INLINE Lanes<Real> log_quantile(Lanes<Real> a, Lanes<Real> b, const Shapes<Real>& shapes,
                                   Lanes<Real> q, Mask<Real> upper, Lanes<Real> guess) {
    Mask<Real> is_large = q > Real(0.5), flip = (upper | is_large) & !(upper & is_large);
    Search<Real> search = {where(flip, b, a), where(flip, a, b), min(q, 1 - q),
                           shapes.mirrored(flip)};
    auto found = search.log_ratio(where(flip, -guess, guess));
    return where((a == b) & (q == Real(0.5)), Lanes<Real>(0), where(flip, -found, found));
}

}  // namespace ar::betas
