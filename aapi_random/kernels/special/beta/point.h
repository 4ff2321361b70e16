// A point of a beta distribution. It comes in the variable that its caller knows exactly, since
// rounding x would cost the digits of 1 - x, and with large shapes those of the tail itself.
#pragma once

#include "log_beta.h"

namespace ar::betas {

// The variables. From `ratio` on they measure f = (x / a) / ((1 - x) / b), which is 1 at the peak.
struct Form {
    static constexpr int probability = 0, logit = 1, ratio = 2, root = 3, a_times_ratio = 4,
                         log_ratio = 5;
};

template <class Real> struct Point {
    using L = Lanes<Real>;
    // y is 1 - x, bx is b x, ay is a y, and the residual is ay - bx. The logit is kept only for
    // where x or y underflows.
    L a, b, x, y, bx, ay, residual, logit;

    static AR_LARGE Point of(L a, L b, L given, L form) {
        Point at = {a, b, given, 1 - given, b * given, a * (1 - given), 0, 0};
        // The least factor of x and y, if they have any.
        L least = 1;
        if (any(form == Form::probability)) at.residual = binomial_residual<Real>(a, b, given);
        else least = at.from_odds(given, form);
        if (all(is_regular<Real>(min(min(at.x, at.y), least)))) return at;
        L logarithm = log(abs(given)), offset = log(a) - log(b);
        at.logit = where(form == Form::ratio, logarithm + offset, given + offset);
        at.logit = where(form == Form::root, 2 * logarithm + offset, at.logit);
        at.logit = where(form == Form::a_times_ratio, logarithm - log(b), at.logit);
        at.logit = where(form == Form::logit, given, at.logit);
        at.logit = where(form == Form::probability, logarithm - log(at.y), at.logit);
        at.from_logit(!is_regular<Real>(least));
        return at;
    }

    // The same point of the distribution of 1 - x, in the lanes of the mask.
    AR_LARGE Point mirrored(Mask<Real> mask) const {
        return {where(mask, b, a),
                where(mask, a, b),
                where(mask, y, x),
                where(mask, x, y),
                where(mask, ay, bx),
                where(mask, bx, ay),
                where(mask, -residual, residual),
                where(mask, -logit, logit)};
    }

    // Beyond here the expansions converge faster for the upper tail.
    AR_INLINE Mask<Real> is_high() const { return fma(y - x, 2, residual) < 0; }

    // log(x top / bottom).
    AR_LARGE L log_of_x(L top, L bottom) const {
        L product = x * (top / bottom), value = log_regular(product);
        Mask<Real> regular = is_regular<Real>(x) & is_regular<Real>(product);
        if (all(regular)) return value;
        L log_x = where(is_regular<Real>(x), log(x), logit);
        return where(regular, value, log_x + (log(top) - log(bottom)));
    }

    // a log(x / peak), and if `is_centred` the residual too, which cancels its linear part.
    AR_LARGE L log_power(bool is_centred) const {
        L inverse = 1 / a, ratio = x * fma(b, inverse, 1), excess = -residual * inverse;
        L value = is_centred ? log1pmx<Real>(ratio, excess) : log_near(ratio, excess);
        Mask<Real> regular = is_regular<Real>(x) & is_regular<Real>(ratio);
        if (all(regular)) return a * value;
        return where(regular, a * value, fma(a, log_of_x(a + b, a), is_centred ? residual : L(0)));
    }

    // How far the logit's log-density is below its peak.
    AR_INLINE L deviance() const { return -(log_power(true) + mirrored(a > 0).log_power(true)); }

  private:
    static AR_INLINE L log_near(L ratio, L excess) {
        auto parts = Factored<Real>::of(ratio);
        parts.fraction = where(parts.exponent == 0, excess, parts.fraction);
        return parts.log();
    }

    AR_INLINE void from_logit(Mask<Real> mask) {
        if (!any(mask)) return;
        L log_sum = log1p(exp(-abs(logit)));
        L log_x = min(logit, 0) - log_sum, log_y = -max(logit, 0) - log_sum;
        x = where(mask, exp(log_x), x), bx = where(mask, exp(log_x + log(b)), bx);
        y = where(mask, exp(log_y), y), ay = where(mask, exp(log_y + log(a)), ay);
        residual = where(mask, ay - bx, residual);
    }

    AR_INLINE L from_odds(L given, L form) {
        // The lesser of f and 1 / f, and what it lacks of 1.
        L lesser, gap;
        Mask<Real> is_low = given <= 0, is_logit = form == Form::logit;
        if (any(is_logit | (form == Form::log_ratio))) {
            lesser = exp(-abs(given)), gap = -expm1(-abs(given));
        } else {
            L top = abs(given), bottom = where(form == Form::a_times_ratio, a, 1);
            is_low = top <= bottom;
            lesser = min(top, bottom) / max(top, bottom);
            gap = where(is_finite(top), abs(top - bottom) / max(top, bottom), 1);
            gap = where(form == Form::root, fma(gap, lesser, gap), gap);
            lesser = where(form == Form::root, lesser * lesser, lesser);
        }
        L u = where(is_logit, L(1), a) * where(is_low, lesser, 1);
        L v = where(is_logit, L(1), b) * where(is_low, L(1), lesser);
        x = u / (u + v), y = v / (u + v);
        bx = where(is_low & !is_logit, u * y, b * x);
        ay = where(is_low | is_logit, a * y, v * x);
        // Near even odds, y - x is the tanh of half the logit.
        L from_even = fma(a - b, x, where(is_low, a, -a) * gap * max(x, y));
        residual = where(is_logit, where(gap < Real(0.25), from_even, ay - bx),
                         where(is_low, ay, -bx) * gap);
        return min(min(u, v), lesser);
    }
};

}  // namespace ar::betas
