// Log-gamma, and the two terms of the saddle-point form of a probability.
// Loader, "Fast and accurate computation of binomial probabilities" (2000).
#pragma once

#include "../math/elementary.h"

namespace ar {

template <class Real> constexpr Real log_root_two_pi = Real(0.9189385332046728);

// Where the fitted Stirling series takes over.
template <class Real> constexpr Real stirling_start = is_double<Real> ? 8 : 4;

// stirling_error(1 / inverse), from stirling_start on.
template <class Real> AR_INLINE Lanes<Real> stirling_series(Lanes<Real> inverse) {
    auto z = inverse * inverse;
    if constexpr (is_double<Real>)
        return inverse * polynomial(z, 0.0833333333333333, -0.002777777777606244,
                                    0.0007936506649488251, -0.0005952025951802608,
                                    0.0008372834512064689, -0.001652600445544065);
    else return inverse * polynomial(z, 0.0833333293f, -0.00277661487f, 0.000742721429f);
}

// log Gamma(2 + t) / t, for |t| <= 1/2.
template <class Real> AR_INLINE Lanes<Real> log_gamma_slope_from_two(Lanes<Real> t) {
    if constexpr (is_double<Real>)
        return polynomial(t, 0.42278433509846713, 0.3224670334241132, -0.06735230105319563,
                          0.02058080842778338, -0.007385551028935545, 0.002890510330865901,
                          -0.0011927539009983087, 0.0005096695196526673, -0.00022315497746292723,
                          9.945761692157133e-05, -4.4923727564247656e-05, 2.050601970174762e-05,
                          -9.45628851510172e-06, 4.3828545383846665e-06, -1.9743106888421067e-06,
                          9.242852225162277e-07, -5.811277768921246e-07, 2.7475390051909663e-07);
    else
        return polynomial(t, 0.422784343f, 0.32246703f, -0.0673532657f, 0.0205812394f,
                          -0.00736642185f, 0.00288196556f, -0.00131256238f, 0.000563159199f);
}

// log Gamma(x) for 0 < x <= stirling_start. The recurrence moves x to 2 + t with |t| <= 1/2,
// where a fit with the factor t keeps the zeros at 1 and 2 exact.
template <class Real> AR_LARGE Lanes<Real> log_gamma_small(Lanes<Real> x) {
    auto whole = (x + rounder<Real>)-rounder<Real>, t = x - whole;
    auto product = where(whole == 0, fma(x, x, x), where(whole == 1, x, 1));
    for (int k = 2; k < int(stirling_start<Real>); k++)
        product = where(whole > k, product * (t + k), product);
    auto steps = log(product);
    return fma(t, log_gamma_slope_from_two<Real>(t), where(whole < 2, -steps, steps));
}

// log Gamma(1 + x) for 0 <= x <= 16, without the rounding of 1 + x.
template <class Real> AR_LARGE Lanes<Real> log_factorial_small(Lanes<Real> x) {
    Lanes<Real> whole = (x + rounder<Real>)-rounder<Real>, t = x - whole, product = 1;
    for (int k = 2; k <= 16 && any(whole >= k); k++)
        product = where(whole >= k, product * (t + k), product);
    auto is_least = whole == 0;
    auto parts = Factored<Real>::of(where(is_least, 1 + t, product));
    parts.fraction = where(is_least & (parts.exponent == 0), t, parts.fraction);
    auto steps = parts.log();
    return fma(t, log_gamma_slope_from_two<Real>(t), where(is_least, -steps, steps));
}

// log Gamma(x) for a finite x > 0.
template <class Real> AR_LARGE Lanes<Real> log_gamma(Lanes<Real> x) {
    auto small = x < stirling_start<Real>;
    auto value = fma(x - Real(0.5), log_regular(x) - 1,
                     stirling_series(1 / x) + (log_root_two_pi<Real> - Real(0.5)));
    return any(small) ? where(small, log_gamma_small(x), value) : value;
}

// log Gamma(x) less Stirling's (x - 1/2) log x - x + log sqrt(2 pi), for x > 0.
template <class Real> AR_LARGE Lanes<Real> stirling_error(Lanes<Real> x) {
    auto small = x < stirling_start<Real>;
    auto series = stirling_series(1 / x);
    if (!any(small)) return series;
    auto stirling = fma(x - Real(0.5), log(x), log_root_two_pi<Real> - x);
    return where(small, log_gamma_small(x) - stirling, series);
}

// x log(x / mean) + mean - x. The caller gives surplus = x - mean, which it may know exactly
// even where x itself is rounded. mean / x must be a regular number.
template <class Real>
AR_INLINE Lanes<Real> deviance(Lanes<Real> x, Lanes<Real> mean, Lanes<Real> surplus) {
    auto inverse = 1 / x;
    return -x * log_minus_excess(mean * inverse, -surplus * inverse);
}

}  // namespace ar
