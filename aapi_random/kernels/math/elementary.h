// log, exp, sine and cosine from IEEE operations alone. Polynomials are Chebyshev fits on the
// reduced ranges, and docs/accuracy.md gives the measured errors.
#pragma once

#include "arithmetic.h"

namespace ar {

template <class Real> constexpr Real pi = Real(3.141592653589793);

// log 2 in two parts; the first has trailing zeros, so its product with an exponent is exact.
template <class Real>
constexpr Real log2_high = is_double<Real> ? Real(0x1.62e42fefa38p-1) : Real(0x1.62e4p-1);
template <class Real>
constexpr Real log2_low = is_double<Real> ? Real(0x1.ef35793c7673p-45) : Real(0x1.7f7d1cp-20);

// A positive normal number as 2^exponent (1 + fraction), with 1 + fraction in [sqrt 1/2, sqrt 2).
template <class Real> struct Factored {
    Lanes<Real> exponent, fraction;

    static AR_INLINE Factored of(Lanes<Real> x) {
        constexpr Bits<Real> root_half =
            Bits<Real>(is_double<Real> ? 0x3fe6a09e667f3bcdu : 0x3f3504f3u);
        auto bits = to_bits(x) + (exponent_step<Real> * Format<Real>::bias - root_half);
        auto biased = (bits >> Format<Real>::fraction_bits) | to_bits(Lanes<Real>(rounder<Real>));
        return {from_bits<Real>(biased) - (rounder<Real> + Format<Real>::bias),
                from_bits<Real>((bits & (exponent_step<Real> - 1)) + root_half) - 1};
    }

    // log(1 + f) - f. With s = f / (2 + f), log(1 + f) = 2 atanh s = 2s + s R(s^2),
    // and 2s = f - s f.
    AR_INLINE Lanes<Real> curvature() const {
        auto s = fraction / (fraction + 2), z = s * s;
        if constexpr (is_double<Real>)
            return s * fma(z,
                           polynomial(z, 0.666666666666667, 0.3999999999989889, 0.28571428626253836,
                                      0.22222211089379496, 0.1818289243253687, 0.15331611722055008,
                                      0.14617807153417325),
                           -fraction);
        else return s * fma(z, polynomial(z, 0.666666851f, 0.399887577f, 0.295809859f), -fraction);
    }

    AR_INLINE Lanes<Real> log() const {
        return fma(exponent, log2_high<Real>,
                   fraction + fma(exponent, log2_low<Real>, curvature()));
    }
};

// For a positive, finite x that is not subnormal.
template <class Real> AR_LARGE Lanes<Real> log_regular(Lanes<Real> x) {
    return Factored<Real>::of(x).log();
}

template <class Real> AR_LARGE Lanes<Real> log(Lanes<Real> x) {
    auto tiny = x < Real(Format<Real>::least_normal);
    if (all((!tiny) & (x <= Real(Format<Real>::largest)))) return log_regular(x);
    auto parts = Factored<Real>::of(where(tiny, x * Real(0x1p64f), x));
    parts.exponent = where(tiny, parts.exponent - 64, parts.exponent);
    auto edge = where(x == 0, -infinity<Real>(), where(x > 0, x, not_a_number<Real>()));
    return where((x > 0) & is_finite(x), parts.log(), edge);
}

template <class Real> AR_LARGE Lanes<Real> log1p(Lanes<Real> x) {
    auto sum = 1 + x, rough = log(sum);
    return where(is_finite(rough), rough + (x - (sum - 1)) / sum, rough);
}

// log(ratio) - excess for a regular ratio, where excess = ratio - 1 is known to full precision.
template <class Real> AR_LARGE Lanes<Real> log_minus_excess(Lanes<Real> ratio, Lanes<Real> excess) {
    auto parts = Factored<Real>::of(ratio);
    parts.fraction = where(parts.exponent == 0, excess, parts.fraction);
    auto linear = fma(parts.exponent, log2_high<Real>, parts.fraction - excess);
    return linear + fma(parts.exponent, log2_low<Real>, parts.curvature());
}

// exp(x) as first_scale * second_scale * (1 + excess). Two scales reach the subnormals.
template <class Real> struct Exponentiated {
    Lanes<Real> first_scale, second_scale, excess;

    static AR_INLINE Exponentiated of(Lanes<Real> x) {
        x = min(max(x, is_double<Real> ? -746 : -105), is_double<Real> ? 710 : 89);
        constexpr Real shift = rounder<Real> + 2 * Format<Real>::bias;
        auto shifted = fma(x, Real(1.4426950408889634), shift), k = shifted - shift;
        auto r = fma(k, -log2_low<Real>, fma(k, -log2_high<Real>, x));
        Lanes<Real> curve;
        if constexpr (is_double<Real>)
            curve = polynomial(r, 0.5, 0.1666666666666667, 0.04166666666666667,
                               0.008333333333326084, 0.0013888888888883711, 0.0001984126987500228,
                               2.480158732567746e-05, 2.755725517000089e-06, 2.755727347871858e-07,
                               2.5105312729622103e-08, 2.09147553258932e-09);
        else
            curve = polynomial(r, 0.5f, 0.166666667f, 0.0416664642f, 0.00833331084f, 0.00139337307f,
                               0.000198910805f);
        auto both = to_bits(shifted), first = both >> 1;
        return {from_bits<Real>(first << Format<Real>::fraction_bits),
                from_bits<Real>((both - first) << Format<Real>::fraction_bits),
                fma(r * r, curve, r)};
    }

    AR_INLINE Lanes<Real> value() const {
        return fma(excess, first_scale, first_scale) * second_scale;
    }
};

template <class Real> AR_LARGE Lanes<Real> exp(Lanes<Real> x) {
    return Exponentiated<Real>::of(x).value();
}

template <class Real> AR_LARGE Lanes<Real> expm1(Lanes<Real> x) {
    auto parts = Exponentiated<Real>::of(x);
    auto scale = parts.first_scale * parts.second_scale;
    // From 64 on the 1 is lost in rounding, and the joint scale could overflow.
    return where(x < 64, fma(parts.excess, scale, scale - 1), parts.value());
}

template <class Real> struct SineCosine {
    Lanes<Real> sine, cosine;
};

// The sine and cosine of an angle that is larger by `quadrant` quarter turns.
template <class Real>
AR_INLINE SineCosine<Real> rotated(Lanes<Real> sine, Lanes<Real> cosine,
                                   Lanes<Bits<Real>> quadrant) {
    auto even = (quadrant & 1) == 0;
    constexpr int to_sign = 8 * sizeof(Real) - 2;
    return {flip_sign(where(even, sine, cosine), quadrant << to_sign),
            flip_sign(where(even, cosine, sine), (quadrant + 1) << to_sign)};
}

// Of the angle 2 pi turns. Counting in turns makes the reduction exact.
template <class Real> AR_INLINE SineCosine<Real> sincos_turns(Lanes<Real> turns) {
    auto shifted = fma(turns, 4, rounder<Real>);
    auto r = fma(turns, 4, rounder<Real> - shifted), z = r * r;
    Lanes<Real> sine, cosine;
    if constexpr (is_double<Real>) {
        sine = r * polynomial(z, 1.5707963267948966, -0.6459640975062443, 0.07969262624604301,
                              -0.004681754132340976, 0.0001604411507421909, -3.59864335298231e-06,
                              5.633933781537854e-08);
        cosine = polynomial(z, 1.0, -1.2337005501361697, 0.2536695079010478, -0.020863480763340773,
                            0.0009192602745468447, -2.5202039028029178e-05, 4.710678405505227e-07,
                            -6.329396344967424e-09);
    } else {
        sine = r * polynomial(z, 1.57079632f, -0.645963478f, 0.0796802176f, -0.00460214921f);
        cosine = polynomial(z, 1.0f, -1.23370055f, 0.25366941f, -0.0208615283f, 0.000906739898f);
    }
    return rotated<Real>(sine, cosine, to_bits(shifted));
}

// sin(pi x) for |x| <= 1/2, which needs no reduction.
template <class Real> AR_INLINE Lanes<Real> sin_pi(Lanes<Real> x) {
    if constexpr (is_double<Real>)
        return x * polynomial(x * x, 3.141592653589793, -5.167712780049969, 2.5501640398773007,
                              -0.5992645293189447, 0.0821458865731029, -0.007370430505916944,
                              0.0004662998161898394, -2.1903497074626018e-05,
                              7.697826768224191e-07);
    else
        return x * polynomial(x * x, 3.14159264f, -5.16771008f, 2.55007739f, -0.598290411f,
                              0.0776559123f);
}

}  // namespace ar
