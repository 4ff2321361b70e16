// Sine, cosine, tangent, atan2 and pow from IEEE operations alone, for every argument. The
// constants are from scripts/fit_trigonometric.py.
#pragma once

#include "../map.h"
#include "elementary.h"

namespace ar {

// pi / 2 is the sum of pi<Real> / 2 and these two.
template <class Real>
constexpr Real half_pi_middle = is_double<Real> ? Real(6.123233995736766e-17) : Real(-4.371139e-8f);
template <class Real>
constexpr Real half_pi_low =
    is_double<Real> ? Real(-1.4973849048591698e-33) : Real(-1.7151245e-15f);

// angle / (2 pi), less the nearest whole number. The angle is multiplied by the digits of
// 1 / (2 pi) one at a time, and whole turns are dropped (Payne and Hanek 1983).
template <class Real> AR_LARGE CompensatedSum<Real> fraction_of_turn(Lanes<Real> angle) {
    // These are in base 2^24.
    const int digits[] = {2670176,  14390161, 346751,   644596,   8211767,  7354072,  10839631,
                          1106960,  8361048,  15398830, 15816813, 13179790, 9474932,  12059026,
                          4962946,  7627911,  4163450,  13053002, 6934458,  2133373,  4959953,
                          2177639,  1837485,  1564560,  5137525,  9330900,  13532455, 2168802,
                          15695434, 968702,   2490359,  8480259,  16501700, 6477442,  10176475,
                          5087155,  13234882, 7197649,  9427367,  9960075,  6113774,  11664121,
                          8150735,  4312701,  14849188, 12229374, 14150727, 14899010};
    constexpr Real negligible = Format<Real>::epsilon * Format<Real>::epsilon / 1024;
    Lanes<Real> left = where(is_finite(angle), angle, 0);
    CompensatedSum<Real> turns;
    for (int k = 0; k < 48 && any(abs(left) > negligible); k++) {
        left = where(abs(left) > negligible, left * Real(0x1p-24f), 0);
        auto product = left * Real(digits[k]), error = fma(left, Real(digits[k]), -product);
        turns.add(product - floor(product + Real(0.5)));
        turns.add(error - floor(error + Real(0.5)));
    }
    turns.add(-floor(turns.high + Real(0.5)));
    return turns;
}

// Of an angle in radians.
template <class Real> AR_LARGE SineCosine<Real> sincos_radians(Lanes<Real> x) {
    // The angle is r + low, plus k quarter turns (Cody and Waite's reduction).
    constexpr Real half_pi = pi<Real> / 2, middle = half_pi_middle<Real>;
    auto shifted = fma(x, 1 / half_pi, rounder<Real>), k = shifted - rounder<Real>;
    auto first = fma(k, -half_pi, x), second = k * middle, r = first - second, part = r - first;
    auto low = ((first - (r - part)) - (second + part)) -
               fma(k, half_pi_low<Real>, fma(k, middle, -second));
    if (Mask<Real> is_large = abs(x) > Real(is_double<Real> ? 0x1p30f : 0x1p12f); any(is_large)) {
        auto turns = fraction_of_turn<Real>(x);
        auto quarters = fma(turns.high, 4, rounder<Real>);
        auto rest = fma(turns.high, 4, rounder<Real> - quarters), high = rest * half_pi;
        auto error = fma(turns.low, 4 * half_pi, fma(rest, middle, fma(rest, half_pi, -high)));
        shifted = where(is_large, quarters, shifted);
        r = where(is_large, (high + error) + (x - x), r);
        low = where(is_large, error - (r - high), low);
    }
    Lanes<Real> z = r * r, odd, even;
    if constexpr (is_double<Real>) {
        odd = polynomial(z, -0.16666666666666663, 0.008333333333330684, -0.00019841269836362113,
                         2.755731589908745e-06, -2.5051089888500053e-08, 1.591513837397633e-10);
        even = polynomial(z, 0.041666666666666664, -0.001388888888888723, 2.480158729851767e-05,
                          -2.755731714444461e-07, 2.0876120020701785e-09, -1.1380761312687717e-11);
    } else {
        odd = polynomial(z, -0.16666664f, 0.008332723f, -0.00019582524f);
        even = polynomial(z, 0.041666664f, -0.0013888278f, 2.4542564e-05f);
    }
    auto c = 1 + fma(z, fma(z, even, Real(-0.5)), -r * low);
    auto s = where(x == 0, x, r + fma(r * z, odd, low * c));
    return rotated<Real>(s, c, to_bits(shifted));
}

template <class Real> AR_INLINE Lanes<Real> sine(Lanes<Real> x) {
    return sincos_radians<Real>(x).sine;
}
template <class Real> AR_INLINE Lanes<Real> cosine(Lanes<Real> x) {
    return sincos_radians<Real>(x).cosine;
}
template <class Real> AR_INLINE Lanes<Real> tangent(Lanes<Real> x) {
    auto both = sincos_radians<Real>(x);
    return both.sine / both.cosine;
}

// atan2: the angle of the point (x, y).
template <class Real> AR_LARGE Lanes<Real> arctangent(Lanes<Real> y, Lanes<Real> x) {
    using L = Lanes<Real>;
    Mask<Real> is_swapped = abs(y) > abs(x), is_left = flip_sign(L(1), to_bits(x)) < 0;
    L top = where(is_swapped, abs(x), abs(y)), bottom = where(is_swapped, abs(y), abs(x));
    // Beyond a slope of 1/2 the angle is measured from the diagonal. Halving avoids an overflow.
    Mask<Real> is_diagonal = top + top > bottom;
    L unit = where(bottom > 1, L(Real(0.5)), 1);
    L t = where(is_diagonal, (top - bottom) * unit, top) /
          where(is_diagonal, fma(top, unit, bottom * unit), bottom);
    t = where(top == bottom, L(0), t);
    L z = t * t, curve;
    if constexpr (is_double<Real>)
        curve = polynomial(z, -0.3333333333333333, 0.19999999999999488, -0.14285714285599188,
                           0.11111111100917376, -0.09090908620322523, 0.07692294712540285,
                           -0.06666435677235948, 0.05879578429582425, -0.05240099507994713,
                           0.04628024868570153, -0.03806653672057366, 0.025006503566489507,
                           -0.009215792047089858);
    else
        curve = polynomial(z, -0.33333334f, 0.19999875f, -0.142798f, 0.110068806f, -0.08235506f,
                           0.04225686f);
    L angle = fma(t * z, curve, t);
    L quarters = where(is_diagonal | ((top == bottom) & (top > 0)), L(Real(0.5)), 0);
    quarters = where(is_swapped, 1 - quarters, quarters), angle = where(is_swapped, -angle, angle);
    quarters = where(is_left, 2 - quarters, quarters), angle = where(is_left, -angle, angle);
    angle = fma(quarters, pi<Real> / 2, fma(quarters, half_pi_middle<Real>, angle));
    return flip_sign(angle, to_bits(y));
}

// log x in about 11 more bits than Real has, for a positive and finite x. With s as in Factored,
// log(1 + f) = 2s + 2s^3 / 3 + s^5 R(s^2).
template <class Real> AR_INLINE CompensatedSum<Real> extended_log(Lanes<Real> x) {
    using L = Lanes<Real>;
    Mask<Real> tiny = x < Real(Format<Real>::least_normal);
    auto parts = Factored<Real>::of(where(tiny, x * Real(0x1p64f), x));
    L exponent = where(tiny, parts.exponent - 64, parts.exponent), f = parts.fraction;
    L inverse = 1 / (2 + f), s = f * inverse, s_low = fma(-s, f, fma(s, -2, f)) * inverse;
    L z = s * s, cube = z * s, cube_low = fma(fma(s, s, -z), s, fma(z, s, -cube)), rest;
    if constexpr (is_double<Real>)
        rest = polynomial(z, 0.4, 0.2857142857142938, 0.2222222222164882, 0.1818181833699257,
                          0.15384594791762352, 0.13334813971292003, 0.11705988156500907,
                          0.11725771221811145);
    else rest = polynomial(z, 0.40000015f, 0.28562197f, 0.23049964f);
    constexpr Real third = Real(2) / 3;
    constexpr Real third_low = is_double<Real> ? Real(3.700743415417188e-17) : Real(-1.9868216e-8f);
    L cubic = cube * third, low = fma(cube_low, third, fma(cube, third, -cubic));
    low = fma(cube, fma(z, rest, third_low), fma(2 * s_low, fma(z, 1 + z, 1), low));
    L pair = fma(s, 2, cubic), whole = exponent * log2_high<Real>, sum = whole + pair;
    low = fma(exponent, log2_low<Real>, low) + (fma(s, 2, -pair) + cubic) + ((whole - sum) + pair);
    return {sum + low, low - ((sum + low) - sum)};
}

// pow, with the special cases of IEEE 754.
template <class Real> AR_LARGE Lanes<Real> power(Lanes<Real> x, Lanes<Real> y) {
    using L = Lanes<Real>;
    auto logarithm = extended_log<Real>(abs(x));
    Mask<Real> is_edge = (x == 0) | !is_finite(x);
    L high = where(is_edge, where(x == 0, -infinity<Real>(), abs(x)), logarithm.high);
    L product = y * high, low = fma(y, logarithm.low, fma(y, high, -product));
    auto parts = Exponentiated<Real>::of(product);
    parts.excess = fma(where(abs(product) < 1000, low, 0), 1 + parts.excess, parts.excess);
    L size = where((y == 0) | (x == 1) | ((x == -1) & (y == y)), L(1), parts.value());
    Mask<Real> is_whole = floor(y) == y, is_odd = is_whole & (2 * floor(y * Real(0.5)) != y);
    size = where(is_odd, flip_sign(size, to_bits(x)), size);
    return where((x < 0) & !(is_edge | is_whole), not_a_number<Real>(), size);
}

}  // namespace ar
