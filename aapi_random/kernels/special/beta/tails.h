// Both tails of the beta distribution, as logarithms.
#pragma once

#include "expansions.h"

namespace ar::betas {

// The tail on the side that the expansions take, and the density of the logit.
template <class Real> struct Tails {
    using L = Lanes<Real>;
    Mask<Real> is_upper;
    L log_tail, log_density, log_mills_ratio;
    // The other tail's logarithm, where that tail is subnormal.
    L log_faint_tail;

    AR_INLINE Mask<Real> has(Mask<Real> upper) const {
        return (upper & is_upper) | !(upper | is_upper);
    }
    AR_LARGE L value(Mask<Real> upper) const {
        auto parts = Exponentiated<Real>::of(log_tail);
        L scale = parts.first_scale * parts.second_scale;
        return where(has(upper), parts.value(), fma(parts.excess, -scale, 1 - scale));
    }
    AR_LARGE L logarithm(Mask<Real> upper) const {
        if (all(has(upper))) return log_tail;
        // What rounding takes from 1 - tail is put back to first order.
        L tail = exp(log_tail), rest = -expm1(log_tail);
        L correction = where(tail < Real(0.25), ((1 - rest) - tail) / rest, 0);
        L other =
            where(rest < Real(Format<Real>::least_normal), log_faint_tail, log(rest) + correction);
        return where(has(upper), log_tail, other);
    }
    // The density of the logit over a tail, given that tail's logarithm.
    AR_INLINE L hazard(Mask<Real> upper, L logarithm) const {
        return exp(where(has(upper), -log_mills_ratio, log_density - logarithm));
    }
};

// What the tails need of the shapes alone.
template <class Real> struct Shapes {
    using L = Lanes<Real>;
    // For the series in a: -log(a B(a, b)) - a log(shifted(b)). Likewise in b.
    L peak, for_small_a, for_small_b;

    static AR_LARGE Shapes of(L a, L b) {
        return {log_peak<Real>(a, b), leading(a, b), leading(b, a)};
    }

    AR_INLINE Shapes mirrored(Mask<Real> mask) const {
        return {peak, where(mask, for_small_b, for_small_a), where(mask, for_small_a, for_small_b)};
    }

    AR_LARGE Tails<Real> tails(const Point<Real>& given) const {
        Mask<Real> is_upper = given.is_high();
        Point<Real> at = given.mirrored(is_upper);
        L log_density = peak - given.deviance();
        Expansions<Real, L> ways = {at.a, at.b, at.x, at.y, at.bx, at.residual};
        Mask<Real> by_series = at.a < series_limit<Real>;
        L log_ratio = log(ways.mills_ratio(!by_series, needs_quadrature(at)));
        L log_tail = log_density + log_ratio, faint = -infinity<Real>();
        if (any(by_series)) {
            L sum = ways.series(by_series), rest = log1p(at.a * sum);
            L power =
                fma(at.a, at.log_of_x(shifted<Real>(at.b), 1), mirrored(is_upper).for_small_a);
            log_tail = where(by_series, power + rest, log_tail);
            log_ratio = where(by_series, rest - fma(at.b, log1p(-at.x), log(at.a)), log_ratio);
            if (any(log_tail > -Real(Format<Real>::least_normal)))
                faint = where(by_series, log_first_order(at, sum), faint);
        }
        return {is_upper, min(log_tail, 0), log_density, log_ratio, faint};
    }

  private:
    // For a tiny a, the upper tail is a times this slope.
    static AR_LARGE L log_first_order(const Point<Real>& at, L sum) {
        auto digamma = densities::Digamma<Real>::of(at.b);
        L shift = digamma.rest - 1 / at.b + Real(0.5772156649015329);
        return log(at.a) + log(-(at.log_of_x(digamma.base, 1) + shift + sum));
    }

    static AR_LARGE L leading(L a, L b) {
        if (!any(a < series_limit<Real>)) return 0;
        constexpr Real log_shifted_one =
            is_double<Real> ? Real(2.1972245773362196) : Real(1.60943791f);
        return log_rising<Real>(b, a) - fma(a, log_shifted_one, log_rising<Real>(1, a));
    }
};

// A fair coin's tails are multiples of 2^-n, and its quantiles depend on their last bit.
template <class Real>
AR_INLINE Lanes<Real> at_even_odds(const Point<Real>& point, Lanes<Real> tail) {
    Mask<Real> is_even =
        (point.x == Real(0.5)) & (point.residual == (point.a - point.b) * Real(0.5));
    if (!any(is_even)) return tail;
    constexpr int most = is_double<Real> ? 40 : 14;
    constexpr Real grid = Real(u64(1) << most);
    Mask<Real> is_on_grid =
        (floor(point.a) == point.a) & (floor(point.b) == point.b) & (point.a + point.b <= most + 1);
    tail = where(is_even & is_on_grid, floor(fma(tail, grid, Real(0.5))) / grid, tail);
    return where(is_even & (point.a == point.b), Lanes<Real>(Real(0.5)), tail);
}

}  // namespace ar::betas
