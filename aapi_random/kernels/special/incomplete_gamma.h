// The regularised incomplete gamma functions P(a, y) and Q(a, y) = 1 - P(a, y).
//
// One tail, which is never near 1, is found as a multiple of the leading term
// y^a exp(-y) / Gamma(a + 1), and so has a logarithm past underflow. The multiple comes from a
// power series, a continued fraction or Temme's uniform expansion. Each takes a dual number for a.
// Gil, Segura and Temme, "Efficient and accurate algorithms for the computation and inversion of
// the incomplete gamma function ratios" (2012).
//
// A lane stops at its own convergence, so its bits do not depend on its neighbours.
#pragma once

#include "../math/dual.h"
#include "../math/gaussian.h"
#include "log_gamma.h"

namespace ar::incomplete_gamma {

// From this shape on, the uniform expansion serves |eta| <= 1.
constexpr int large_shape = 12;
// The continued fraction needs about 90 / y terms, so it starts here.
constexpr int fraction_start = 3;
// No region needs more terms than this.
template <class Real> constexpr int most_terms = is_double<Real> ? 60 : 28;

template <class Real> AR_INLINE Mask<Real> is_normal(Lanes<Real> x) {
    return (x >= Real(Format<Real>::least_normal)) & (x <= Real(Format<Real>::largest));
}

// y = x rate / scale, where the scale or the rate is 1.
template <class Real> struct Point {
    using L = Lanes<Real>;
    L x, scale, rate, y;

    static AR_INLINE Point of(L x, L scale, L rate) { return {x, scale, rate, x * rate / scale}; }
    static AR_INLINE Point of(L y) { return {y, 1, 1, y}; }

    // What rounding took from y.
    AR_INLINE L low() const {
        L product = x * rate, residual = fma(-y, scale, product) + fma(x, rate, -product);
        return where(is_finite(residual), residual / scale, 0);
    }
    AR_LARGE L log_y() const {
        L plain = Factored<Real>::of(y).log();
        Mask<Real> fits = is_normal<Real>(y);
        return all(fits) ? plain : where(fits, plain, log(x) + (log(rate) - log(scale)));
    }
    // The standard density over Q, which is 1 - a / y where y overflows.
    AR_INLINE L overflowed_hazard(L a) const { return -expm1(log(a) - log_y()); }
};

template <class Real> struct Regions {
    Mask<Real> large, series, fraction, uniform;

    static AR_INLINE Regions of(Lanes<Real> a, Lanes<Real> y) {
        Mask<Real> large = a >= large_shape;
        Mask<Real> series = y < where(large, a * Real(0.3), max(a, fraction_start));
        Mask<Real> fraction = y >= where(large, a * Real(2.35), max(a, fraction_start));
        return {large, series, fraction, large & !(series | fraction)};
    }
};

// The sum of y^n / ((a + 1) ... (a + n)) over n >= 0, which is P over the leading term
// (DLMF 8.7.1). Its terms share a denominator, in units of a + 1.
template <class Real, class Number>
AR_LARGE Number power_series(const Number& a, Lanes<Real> y, Mask<Real> live) {
    Lanes<Real> unit = 1 / (value_of<Real>(a) + 1), ratio = y * unit, power = 1;
    Number factor = a * unit, top = Lanes<Real>(1), bottom = top;
    for (int n = 0; n < most_terms<Real> && any(live); n += 4) {
        Number next_top = top, next_bottom = bottom;
        power = where(live, power, 0);
        AR_UNROLL for (int i = 0; i < 4; i++) {
            factor = factor + unit;
            power = power * ratio;
            next_top = multiply_add<Real>(next_top, factor, power);
            next_bottom = next_bottom * factor;
        }
        top = either<Real>(live, next_top, top);
        bottom = either<Real>(live, next_bottom, bottom);
        live = live & (power > value_of<Real>(top) * Format<Real>::epsilon);
    }
    return top / bottom;
}

// The sum of -(-y)^n / (n! (a + n)) over n >= 1. P is y^a (1 - a sum) / Gamma(a + 1).
template <class Real>
AR_LARGE Lanes<Real> alternating_series(Lanes<Real> a, Lanes<Real> y, Mask<Real> live) {
    Lanes<Real> top = 0, bottom = 1, term = -1, n = 0;
    for (int done = 0; done < most_terms<Real> && any(live); done += 4) {
        Lanes<Real> next_top = top, next_bottom = bottom;
        term = where(live, term, 0);
        AR_UNROLL for (int i = 0; i < 4; i++) {
            n = n + 1;
            term = term * (y * Real(Real(-1) / Real(done + i + 1)));
            next_top = fma(next_top, a + n, term * next_bottom);
            next_bottom = next_bottom * (a + n);
        }
        top = where(live, next_top, top), bottom = where(live, next_bottom, bottom);
        live = live & (abs(term) > Format<Real>::epsilon);
    }
    return top / bottom;
}

// Legendre's fraction for Q Gamma(a) y^(1 - a) exp(y) (DLMF 8.9.2), by the forward recurrence in
// units of y. Successive convergents differ by `determinant` over their denominators.
template <class Real, class Number>
AR_LARGE Number continued_fraction(const Number& a, Lanes<Real> y, Mask<Real> live) {
    using L = Lanes<Real>;
    // Far out the first convergent is exact, and the square would be subnormal.
    L unit = 1 / y, square = where(unit > Real(0x1p-60f), unit, 0) * unit, n = 0;
    Number shifted = a * square, b = (Number(y) - a + L(1)) * unit, determinant = L(1);
    Number top = L(1), last_top = L(0), bottom = b, last_bottom = L(1);
    Number kept_top = top, kept_bottom = bottom;
    for (int done = 0; done < most_terms<Real> && any(live); done += 4) {
        AR_UNROLL for (int i = 0; i < 4; i++) {
            n = n + 1;
            shifted = shifted - square;
            b = b + (unit + unit);
            Number numerator = shifted * n;
            Number next_top = multiply_add<Real>(b, top, numerator * last_top);
            Number next_bottom = multiply_add<Real>(b, bottom, numerator * last_bottom);
            last_top = top, top = next_top, last_bottom = bottom, bottom = next_bottom;
            determinant = determinant * numerator;
        }
        kept_top = either<Real>(live, top, kept_top);
        kept_bottom = either<Real>(live, bottom, kept_bottom);
        L whole = value_of<Real>(top) * value_of<Real>(last_bottom);
        live = live & (magnitude<Real>(determinant) > whole * (2 * Format<Real>::epsilon));
        determinant = either<Real>(live, determinant, Number(L(0)));
    }
    return kept_top / kept_bottom;
}

// With eta^2 / 2 = y / a - 1 - log(y / a), Q over the leading term is
// scaled_gamma sqrt(a) mills_ratio(eta sqrt(a)) + sum, and P is its mirror image.
template <class Number> struct Uniform {
    Number scaled_gamma, sum;
};

// The sum is that of beta_n eta^n, where beta_(n - 1) = d_n + (n + 1) beta_(n + 1) / a.
template <class Real, class Number>
AR_LARGE Uniform<Number> uniform_expansion(const Number& inverse_a, const Number& eta) {
    // The Taylor coefficients of eta / (y / a - 1), as special/_incomplete_gamma.py has them.
    constexpr Real d[] = {Real(1),
                          Real(-0.3333333333333333),
                          Real(0.08333333333333333),
                          Real(-0.014814814814814815),
                          Real(0.0011574074074074073),
                          Real(0.0003527336860670194),
                          Real(-0.0001787551440329218),
                          Real(3.919263178522438e-05),
                          Real(-2.185448510679992e-06),
                          Real(-1.85406221071516e-06),
                          Real(8.296711340953087e-07),
                          Real(-1.7665952736826078e-07),
                          Real(6.707853543401498e-09),
                          Real(1.0261809784240309e-08),
                          Real(-4.382036018453353e-09),
                          Real(9.14769958223679e-10),
                          Real(-2.5514193994946248e-11),
                          Real(-5.830772132550426e-11),
                          Real(2.4361948020667415e-11),
                          Real(-5.0276692801141755e-12),
                          Real(1.1004392031956135e-13),
                          Real(3.371763262400985e-13),
                          Real(-1.392388722418162e-13),
                          Real(2.8534893807047445e-14),
                          Real(-5.139111834242572e-16),
                          Real(-1.9752288294349442e-15),
                          Real(8.099521156704561e-16)};
    using L = Lanes<Real>;
    Number next = L(0), after = next, sum = next;
    for (int n = is_double<Real> ? 26 : 12; n > 0; n--) {
        Number beta = multiply_add<Real>(inverse_a * L(Real(n + 1)), after, L(d[n]));
        after = next, next = beta;
        sum = multiply_add<Real>(sum, eta, beta);
    }
    return {multiply_add<Real>(after, inverse_a, L(1)), sum};
}

// y / a, for a large shape.
template <class Real> struct Quotient {
    using L = Lanes<Real>;
    // The quotient less 1, and a (excess - log1p(excess)), each to a few roundings.
    L excess, deviance;

    static AR_LARGE Quotient of(L a, L inverse_a, const Point<Real>& point) {
        L y = min(point.y, Real(Format<Real>::largest)), low = point.low(),
          deviation = (y - a) + low;
        L ratio = y * inverse_a, excess = deviation * inverse_a;
        auto parts = Factored<Real>::of(ratio);
        auto near = parts.exponent == 0;
        L linear = fma(parts.exponent, log2_high<Real>, parts.fraction - (ratio - 1));
        parts.fraction = where(near, excess, parts.fraction);
        L deviance = -a * (linear + fma(parts.exponent, log2_low<Real>, parts.curvature()));
        // A deviance of 700 would magnify the rounding of the ratio past 1e-12.
        if (!all(near))
            deviance = where(near, deviance, fma(fma(-a, ratio, y) + low, deviation / y, deviance));
        Mask<Real> fits = is_normal<Real>(ratio);
        if (all(fits)) return {excess, deviance};
        return {excess, where(fits, deviance, fma(a, log(a) - point.log_y(), deviation))};
    }
};

// The leading term is norm * exp(exponent). These are its parts that depend on a alone.
template <class Real> struct ShapeTerms {
    using L = Lanes<Real>;
    L a, inverse, root, norm, log_factorial;

    AR_LARGE void prepare(L given) {
        Mask<Real> large = given >= large_shape;
        a = given, norm = 1, inverse = root = log_factorial = 0;
        if (any(large)) {
            inverse = 1 / a, root = sqrt(a);
            // Stirling's series for 1 / scaled_gamma (DLMF 5.11.1), exponentiated.
            L error = -stirling_series(inverse);
            L factor = polynomial(error, 1, 1, Real(0.5), Real(1) / 6, Real(1) / 24, Real(1) / 120,
                                  Real(1) / 720);
            norm = where(large, factor * inverse_root_two_pi<Real> * (root * inverse), 1);
        }
        if (!all(large)) log_factorial = log_factorial_small<Real>(where(large, L(0), a));
    }
};

// One tail, as exp(exponent) * norm * ratio, and times a if it is the upper.
template <class Real> struct Tail {
    using L = Lanes<Real>;
    Mask<Real> is_upper;
    L exponent, factor, ratio;

    // For a finite a > 0 and y >= 0.
    static AR_LARGE Tail of(const ShapeTerms<Real>& shape, const Point<Real>& point) {
        L a = shape.a, y = min(point.y, Real(Format<Real>::largest)), exponent = 0, ratio = 0;
        auto in = Regions<Real>::of(a, y);
        Mask<Real> is_upper = in.fraction;
        if (!all(in.large)) {
            L log_y = point.log_y(), power = fma(a, log_y, -shape.log_factorial);
            exponent = power - y;
            // Here Q is about a times the exponential integral, which 1 - P would lose.
            Mask<Real> near_one = in.series & (a < Real(0.5)) & (power > Real(-0.7));
            if (any(near_one)) {
                // The limit, with Euler's constant, serves where the power would underflow.
                L first = where(a < Real(0x1p-80f), -(log_y + Real(0.5772156649015329)),
                                expm1(-power) / a);
                ratio = (first + alternating_series<Real>(a, y, near_one)) * exp(y);
                is_upper = is_upper | near_one, in.series = in.series & !near_one;
            }
        }
        if (any(in.large)) {
            auto quotient = Quotient<Real>::of(a, shape.inverse, point);
            exponent = where(in.large, -quotient.deviance, exponent);
            if (any(in.uniform)) {
                L z = sqrt(2 * quotient.deviance), inverse_root = shape.root * shape.inverse;
                auto side = to_bits(quotient.excess);
                auto parts =
                    uniform_expansion<Real, L>(shape.inverse, flip_sign(z * inverse_root, side));
                L multiple = fma(parts.scaled_gamma * shape.root, mills_ratio<Real>(z),
                                 flip_sign(parts.sum, side));
                Mask<Real> above = in.uniform & (flip_sign(L(1), side) > 0);
                ratio = where(in.uniform, where(above, multiple * shape.inverse, multiple), ratio);
                is_upper = is_upper | above;
            }
        }
        if (any(in.series)) ratio = where(in.series, power_series<Real, L>(a, y, in.series), ratio);
        if (any(in.fraction))
            ratio = where(in.fraction, continued_fraction<Real, L>(a, y, in.fraction) / y, ratio);
        if (any(point.y > y)) {
            // A shape near the largest float can make up for a y that overflows.
            L log_ratio = min(max(point.log_y() - log(a), 0), 2000);
            exponent = where(point.y > y, a * (log_ratio - expm1(log_ratio)), exponent);
        }
        return {is_upper, exponent, where(is_upper, shape.norm * a, shape.norm), ratio};
    }

    AR_INLINE L own() const { return exp(exponent) * (factor * ratio); }
    AR_INLINE Mask<Real> is_own(Mask<Real> upper) const {
        return (upper & is_upper) | !(upper | is_upper);
    }

    // Q where `upper`, and else P.
    AR_INLINE L value(Mask<Real> upper) const {
        L tail = own();
        return where(is_own(upper), tail, 1 - tail);
    }
    AR_LARGE L logarithm(Mask<Real> upper) const {
        Mask<Real> direct = is_own(upper);
        L product = factor * ratio, found = exponent + log_regular(product);
        Mask<Real> fits = is_normal<Real>(product);
        if (!all(fits)) found = where(fits, found, exponent + (log(factor) + log(ratio)));
        return all(direct) ? found : where(direct, found, log1p(-own()));
    }
    // y times the density, over that tail.
    AR_LARGE L elasticity(Mask<Real> upper, L a) const {
        Mask<Real> direct = is_own(upper);
        L found = where(is_upper, L(1), a) / ratio;
        if (all(direct)) return found;
        L tail = own();
        return where(direct, found, found * tail / (1 - tail));
    }
};

}  // namespace ar::incomplete_gamma
