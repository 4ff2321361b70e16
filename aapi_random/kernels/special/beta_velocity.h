// How a quantile of the beta distribution moves with the shapes: the expansions of the tail, run on
// dual numbers. Figurnov, Mohamed and Mnih, "Implicit reparameterization gradients" (2018).
#pragma once

#include "../widest.h"
#include "beta/expansions.h"

namespace ar::special {

// Inputs: a, b, the point, its Form, and 1 for the derivative in log b in place of that in log a.
// At a fixed probability, it is that of the logit for the first two forms, and else of log f.
template <class Real> struct BetaVelocity : Map<5, 1> {
    using L = Lanes<Real>;
    using Point = betas::Point<Real>;
    static constexpr u32 prepared_inputs = 0b10011;
    // For the shape s that moves: its digamma_rise, and what the series needs of digamma(s + 1).
    L step, rise, for_series;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        using densities::log_minus_digamma;
        Mask<Real> in_b = at.input(4) != 0;
        L own = where(in_b, at.input(1), at.input(0)),
          other = where(in_b, at.input(0), at.input(1));
        // The rise is proportional to a tiny step, and would lose its digits with a subnormal one.
        step = max(other, min(own, 1) * Real(Format<Real>::least_normal * Real(0x1p30f)));
        rise = betas::digamma_rise<Real>(own, step), for_series = 0;
        if (any(own < betas::series_limit<Real>))
            for_series = log_minus_digamma<Real>(own + 1) - log_minus_digamma<Real>(own + other);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(Point::of(at.input(0), at.input(1), at.input(2), at.input(3)),
                      at.input(4) != 0, any(at.input(3) >= betas::Form::ratio)));
    }

  private:
    AR_INLINE L of(const Point& given, Mask<Real> in_b, bool holds_ratio) const {
        Mask<Real> high = given.is_high(), in_a = (high & in_b) | !(high | in_b);
        Point at = given.mirrored(high);
        auto ways = moving(at, in_a, holds_ratio);
        Mask<Real> by_series = at.a < betas::series_limit<Real>;
        Dual<Real> ratio = ways.mills_ratio(!by_series, betas::needs_quadrature(at));
        // The tail's derivative, over the density of the logit.
        L slope = fma(ratio.value, given.mirrored(in_b).log_power(holds_ratio) + rise, ratio.slope);
        if (any(by_series))
            slope =
                where(by_series, from_series(at, ways.series(by_series), in_a, holds_ratio), slope);
        return where(high, slope, -slope);
    }

    // With slopes in log a where `in_a`, and else in log b.
    static AR_INLINE betas::Expansions<Real, Dual<Real>> moving(const Point& at, Mask<Real> in_a,
                                                                bool holds_ratio) {
        L share = where(in_a, at.y, at.x),
          dx = holds_ratio ? share * where(in_a, at.x, -at.y) : L(0);
        return {{at.a, where(in_a, at.a, 0)},
                {at.b, where(in_a, L(0), at.b)},
                {at.x, dx},
                {at.y, -dx},
                {at.bx, at.bx * (holds_ratio ? share : where(in_a, L(0), 1))},
                {at.residual, holds_ratio ? at.residual * share : where(in_a, at.ay, -at.bx)}};
    }

    AR_INLINE L from_series(const Point& at, Dual<Real> sum, Mask<Real> in_a,
                            bool holds_ratio) const {
        L of_a = at.log_of_x(at.a + at.b, at.a + 1) + for_series, odds = at.a / at.b;
        // Where a / b underflows, the quotient has its limit.
        L curved = where(odds > Real(1e-30f), betas::log1pmx<Real>(odds) / odds, Real(-0.5) * odds);
        L of_b = holds_ratio ? curved + at.x : where(odds > 1, log1p(odds) / odds, curved + 1);
        L power = where(in_a, holds_ratio ? of_a + at.y : of_a, of_b + rise / step);
        L rest = sum.slope + where(in_a, sum.value, 0);
        return exp(-at.b * log1p(-at.x)) * fma(fma(at.a, sum.value, 1), power, rest);
    }
};

template <class Real> using beta_velocity = InWidestFloat<BetaVelocity, Real>;

}  // namespace ar::special
