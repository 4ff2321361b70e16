// Quantiles of a normal variable that is held to [low, high].
//
// Three forms agree to rounding where they meet, so a quantile is continuous in the parameters:
//   near a bound   a series for the distance from it, which also serves all of a narrow interval
//   in a far tail  the distance t from the nearer bound a, where the hazard's integral is -log(sf)
//   elsewhere      the normal's own quantile
#pragma once

#include "gaussian.h"

namespace ar {

// (x - origin) / scale, even if the difference overflows.
template <class Real>
AR_INLINE Lanes<Real> standardised(Lanes<Real> x, Lanes<Real> origin, Lanes<Real> scale) {
    auto difference = x - origin, z = difference / scale;
    auto overflows = is_finite(x) & is_finite(origin) & !is_finite(difference);
    return any(overflows) ? where(overflows, x / scale - origin / scale, z) : z;
}

// The hazard at z >= 0, less z.
template <class Real> AR_INLINE Lanes<Real> hazard_excess(Lanes<Real> z) {
    z = min(z, mills_limit<Real>);
    auto rest = mills_remainder<Real>(z);
    return rest.denominator / fma(z, rest.denominator, rest.numerator);
}

template <class Real> struct Truncation {
    using Value = Lanes<Real>;

    // A bound of z is near within this over max(1, |z|).
    static constexpr Real near = is_double<Real> ? Real(0x1p-6f) : Real(0x1p-4f);
    static constexpr Real far_start = 4;

    Value loc, scale, low, high;
    // In standard units, and mirrored if that makes |a| <= b.
    Mask<Real> is_mirrored;
    Value a, b;
    // The normal's density at the bounds, and its probability below, between and above them. In a
    // far tail they are all in units of density(a) / a.
    Value density_a, density_b, below, mass, above;
    // scale * mass, which stays exact where the width in standard units underflows.
    Value span;

    // It skips the subnormals, which are slow.
    static AR_INLINE Value decay(Value x) {
        auto is_lost = x > (is_double<Real> ? 708 : 86);
        auto value = Exponentiated<Real>::of(where(is_lost, Value(0), -x)).value();
        return where(is_lost, Value(0), value);
    }

    // The mean of exp(-slope s - square s^2 / 2) over s in [0, 1], for small arguments.
    static AR_INLINE Value mean_decay(Value slope, Value square) {
        Value before = 0, term = 1, sum = 0;
        AR_UNROLL for (int k = 1; k < (is_double<Real> ? 9 : 6); k++) {
            auto next = fma(slope, term, square * before) * (Real(-1) / Real(k));
            before = term, term = next;
            sum = fma(term, Real(1) / Real(k + 1), sum);
        }
        return 1 + sum;
    }

    static AR_INLINE Truncation prepare(Value loc, Value scale, Value low, Value high) {
        Truncation own;
        own.loc = loc, own.scale = scale, own.low = low, own.high = high;
        auto from = standardised<Real>(low, loc, scale), to = standardised<Real>(high, loc, scale);
        own.is_mirrored = from + to < 0;
        auto a = own.a = where(own.is_mirrored, -to, from);
        auto b = own.b = where(own.is_mirrored, -from, to);
        auto is_far = a > far_start;
        auto unit = where(is_far, a, inverse_root_two_pi<Real>);
        own.density_a = unit * decay(where(is_far, Value(0), a * a * Real(0.5)));
        auto beyond_a = own.density_a * mills_ratio<Real>(abs(a));
        own.below = where(a > 0, 1 - beyond_a, beyond_a);
        own.mass = where(a > 0, beyond_a, 1 - beyond_a);
        own.density_b = own.above = 0;
        own.span = scale * own.mass;
        if (any(is_finite(low) & is_finite(high))) own.cut_above(unit, b);
        return own;
    }

    // A mirrored interval with one infinite bound has it at b, and is left as it was.
    AR_INLINE void cut_above(Value unit, Value b) {
        auto width = standardised<Real>(high, low, scale);
        auto fall = where(a > far_start, width * fma(width, Real(0.5), a), b * b * Real(0.5));
        auto is_cut = is_finite(low) & is_finite(high);
        density_b = where(is_cut, unit * decay(fall), 0);
        above = where(is_cut, density_b * mills_ratio<Real>(b), 0);
        mass = mass - above;
        span = scale * mass;
        auto is_narrow = width * max(a, 1) < Real(1.5) * near;
        if (!any(is_narrow)) return;
        auto density = density_a * mean_decay(a * width, width * width);
        mass = where(is_narrow, width * density, mass);
        span = where(is_narrow, (high - low) * density, span);
    }

    // t / y, where y is the integral of exp(-z s - s^2 / 2) up to t. The coefficient of y^n / n! in
    // t is P(n, z), with P(1, z) = 1 and P(n + 1, z) = P'(n, z) + n z P(n, z).
    static AR_INLINE Value stretch(Value z, Value y) {
        auto s = z * y, r = y * y;
        if constexpr (is_double<Real>) {
            auto sum = polynomial(s, 127. / 5040, 4369. / 40320);
            sum = fma(sum, r, polynomial(s, 7. / 120, 127. / 720, 29. / 84, 1867. / 3360));
            sum = fma(sum, r,
                      polynomial(s, 1. / 6, 7. / 24, 23. / 60, 163. / 360, 71. / 140, 617. / 1120));
            return fma(
                sum, r,
                polynomial(s, 1, 1. / 2, 1. / 3, 1. / 4, 1. / 5, 1. / 6, 1. / 7, 1. / 8, 1. / 9));
        } else {
            auto sum = fma(r, 7.f / 120, polynomial(s, 1.f / 6, 7.f / 24, 23.f / 60));
            return fma(sum, r, polynomial(s, 1, 1.f / 2, 1.f / 3, 1.f / 4, 1.f / 5, 1.f / 6));
        }
    }

    // The t at which Q(a + t) is `tail`, in the units of a far tail. The start takes the hazard for
    // a straight line, and each of Chebyshev's steps triples the correct digits.
    static AR_LARGE Value far_distance(Value a, Value tail) {
        auto excess = hazard_excess<Real>(a), ratio = 1 / (a + excess);
        auto depth = -log(tail * fma(excess, 1 / a, 1)), linear = depth * ratio;
        auto t = 2 * linear / (1 + sqrt(fma(2 * excess, linear, 1)));
        for (int step = 0; step < (is_double<Real> ? 2 : 1); step++) {
            excess = hazard_excess<Real>(a + t);
            auto hazard = (a + t) + excess;
            auto miss = fma(t, fma(t, Real(0.5), a), Factored<Real>::of(hazard * ratio).log());
            auto newton = (miss - depth) / hazard;
            t = t - fma(newton * newton, excess * Real(0.5), newton);
        }
        return t;
    }

    // The x with these probabilities below and above it. They sum to 1.
    AR_INLINE Value quantile(Value lower, Value upper) const {
        auto u = where(is_mirrored, upper, lower), v = where(is_mirrored, lower, upper);
        auto step = where(is_mirrored, -scale, scale);
        auto p = fma(u, mass, below), q = fma(v, mass, above);
        auto is_far = a > far_start;
        Value x = 0;
        if (!all(is_far)) {
            auto z = normal_isf<Real>(where(is_far, Value(Real(0.5)), min(p, q)));
            x = fma(where(p < q, -z, z), step, loc);
        }
        if (any(is_far)) {
            auto t = far_distance(max(a, far_start), where(is_far, q, Real(0.5)));
            x = where(is_far, fma(t, step, where(is_mirrored, high, low)), x);
        }
        auto tail = min(u, v), bound = where(u < v, a, -b);
        auto density = where(u < v, density_a, density_b);
        auto is_near = tail * mass * max(abs(bound), 1) < near * density;
        if (any(is_near)) {
            auto part = tail / density, distance = part * span * stretch(bound, part * mass);
            auto is_low = (lower < upper) | ((lower == upper) & is_mirrored);
            x = where(is_near, where(is_low, low + distance, high - distance), x);
        }
        // NaN is from a law that is all at one point, the interval's nearest to loc.
        return min(max(where(x == x, x, loc), low), high);
    }
};

}  // namespace ar
