// Three ways to the lower tail I of the beta distribution, for a point that is not high. Each takes
// a bounded number of steps, and a lane's result does not depend on its neighbours.
//
// They give I over x^a y^b / B(a, b), the density of the logit. That is its Mills ratio.
#pragma once

#include "../../math/dual.h"
#include "point.h"

namespace ar::betas {

// Below this a, the lower tail may be so near 1 that only the series keeps the upper one's digits.
template <class Real> constexpr Real series_limit = Real(0.5);

// The fraction needs about 9 v^(1/3) steps at the peak, where v = a b / (a + b), and at most 20
// beyond four standard deviations. The quadrature's power series needs a large v.
template <class Real> AR_INLINE Mask<Real> needs_quadrature(const Point<Real>& at) {
    auto v = at.a * (at.b / (at.a + at.b));
    return (v > 1000) & (at.residual * at.residual < 16 * v);
}

// No formula has b but as b x or beside a small power of x. So as one shape grows, the derivatives
// at a fixed ratio f do not cancel.
template <class Real, class Number> struct Expansions {
    using L = Lanes<Real>;
    static constexpr bool has_slope = !same_type<Number, L>;
    Number a, b, x, y, bx, residual;

    // The sum S of (1 - b)_n x^n / (n! (a + n)) from n = 1. I is x^a (1 + a S) / (a B) (DLMF
    // 8.17.7).
    AR_LARGE Number series(Mask<Real> live) const {
        Number term = L(1), sum = L(0), result = sum;
        L size = 1;
        for (int n = 1; n <= 80; n++) {
            Real inverse = Real(1) / Real(n);
            Number factor = x - bx * L(inverse);
            term = term * factor;
            sum = sum + term / (a + L(Real(n)));
            size = size * bound(factor, inverse);
            if (n % 4) continue;
            result = either<Real>(live, sum, result);
            live = live & (size > Real(Format<Real>::epsilon));
            if (!any(live)) break;
        }
        return result;
    }

    // The even part of DLMF 8.17.22, in which the residual takes the place of a cancelling sum.
    // DiDonato and Morris, "Algorithm 708" (1992), equation 40.
    AR_LARGE Number fraction(Mask<Real> live) const {
        L unit = 1 / (abs(value_of<Real>(residual)) + 2), change = 1;
        Number start = (residual + L(1)) * unit, growth = (y + L(1)) * unit, one = L(1);
        Number inverse = one / (a + L(1)), share = one - inverse;
        // Two successive convergents, each as a top and a bottom.
        Number top = share * start, bottom = one, last_top = one, last_bottom = L(0);
        Number final_top = top, final_bottom = one;
        for (int step = 1; step <= 128; step++) {
            L n = Real(step), scaled_n = n * unit;
            Number rest = scaled_add(x, -n, bx), part = rest * inverse;
            Number factor = share * (x + part) * unit, numerator = factor * (rest * scaled_n);
            inverse = one / (a + L(Real(2 * step + 1)));
            share = scaled_add(inverse, L(Real(-1 - step)), one);
            Number denominator = multiply_add<Real>(share, scaled_add(growth, n, start),
                                                    scaled_add(part, scaled_n, scaled_n));
            Number next_top = multiply_add<Real>(denominator, top, numerator * last_top);
            Number next_bottom = multiply_add<Real>(denominator, bottom, numerator * last_bottom);
            last_top = top, last_bottom = bottom, top = next_top, bottom = next_bottom;
            change = change * (has_slope ? value_of<Real>(factor) * (bound(rest, 1) * scaled_n)
                                         : value_of<Real>(numerator));
            if (step % 4) continue;
            L scale = 1 / value_of<Real>(bottom);
            top = top * scale, last_top = last_top * scale, change = change * scale * scale;
            bottom = bottom * scale, last_bottom = last_bottom * scale;
            final_top = either<Real>(live, top, final_top);
            final_bottom = either<Real>(live, bottom, final_bottom);
            L size = abs(value_of<Real>(top) * value_of<Real>(last_bottom));
            live = live & (abs(change) > size * Real(4 * Format<Real>::epsilon));
            if (!any(live)) break;
        }
        return final_bottom / final_top * unit;
    }

    // The integral of (1 - y t)^(a - 1) (1 + x t)^(b - 1) from 0, which is close to a Gaussian's.
    // The scale makes it fall by e^25 where the weight of scripts/half_hermite_rule.py does.
    AR_LARGE Number quadrature() const {
        const Real nodes[] = {
            Real(0.01975365846007727), Real(0.10280224523791745), Real(0.2473976694524551),
            Real(0.4466962259616832),  Real(0.6930737203019995),  Real(0.9794041703307299),
            Real(1.299789321277036),   Real(1.6498542403974343),  Real(2.026808152168867),
            Real(2.429450491602143),   Real(2.858266528543266),   Real(3.3157692750386984),
            Real(3.807377116755898),   Real(4.343606345470173),   Real(4.946377204048386),
            Real(5.675017934041922)};
        const Real weights[] = {
            Real(0.050544350934583766), Real(0.11481557321277663), Real(0.1732044730645175),
            Real(0.2241004452514596),   Real(0.2674550564609941),  Real(0.3042183940223785),
            Real(0.335822169733671),    Real(0.363842762762883),   Real(0.3898637059649594),
            Real(0.41549673781931096),  Real(0.4425410195136748),  Real(0.473335712205237),
            Real(0.5115477606751028),   Real(0.5642753442114147),  Real(0.6495242245397288),
            Real(0.841478994740362)};
        L drift = value_of<Real>(residual) / 4, curvature = value_of<Real>(a * y * y + bx * x);
        L scale = Real(2.5) / (drift + sqrt(fma(drift, drift, curvature * Real(3.125))));
        // The integrand's logarithm, as a power series in the node.
        constexpr int degree = is_double<Real> ? 15 : 8;
        Number falling = y * scale, rising = x * -scale, coefficients[degree], sum = L(0);
        Number of_a = (a - L(1)) * falling, of_b = (b - L(1)) * rising;
        coefficients[0] = ((y - x) - residual) * scale;
        for (int k = 1; k < degree; k++) {
            of_a = of_a * falling, of_b = of_b * rising;
            coefficients[k] = (of_a + of_b) * L(Real(-1) / Real(k + 1));
        }
        for (int i = 0; i < 16; i++) {
            Number exponent = coefficients[degree - 1];
            for (int k = degree - 2; k >= 0; k--)
                exponent = scaled_add(exponent, nodes[i], coefficients[k]);
            exponent = exponent * L(nodes[i]);
            L term = exp(value_of<Real>(exponent)) * weights[i];
            sum = sum + chain(exponent, term, term);
        }
        return sum * scale;
    }

    // By the fraction or the quadrature, in the live lanes.
    AR_INLINE Number mills_ratio(Mask<Real> live, Mask<Real> by_quadrature) const {
        Number ratio = x;
        if (any(live & !by_quadrature)) ratio = fraction(live & !by_quadrature);
        if (any(by_quadrature)) ratio = either<Real>(by_quadrature, quadrature(), ratio);
        return ratio;
    }

  private:
    // The size of a multiple of (b - n) x. A whole b ends an expansion, but not its derivative.
    AR_INLINE L bound(Number factor, Real multiple) const {
        L size = abs(value_of<Real>(factor));
        return has_slope ? max(size, value_of<Real>(x) * (multiple / 2)) : size;
    }

    static AR_INLINE Number scaled_add(Number u, L factor, Number v) {
        if constexpr (has_slope)
            return {fma(u.value, factor, v.value), fma(u.slope, factor, v.slope)};
        else return fma(u, factor, v);
    }

    // A function of u, given its value and its slope.
    static AR_INLINE Number chain(Number u, L value, L slope) {
        if constexpr (has_slope) return {value, slope * u.slope};
        else return value;
    }
};

}  // namespace ar::betas
