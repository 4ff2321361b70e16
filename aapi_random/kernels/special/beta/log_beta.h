// Differences of log-gamma and of digamma that stay accurate for a step of any size.
#pragma once

#include "../../map.h"
#include "../digamma.h"
#include "../log_gamma.h"
#include "deviance.h"

namespace ar::betas {

using densities::digamma_start;

// log(1 + x) - x, for x > -1.
template <class Real> AR_INLINE Lanes<Real> log1pmx(Lanes<Real> x) {
    return log1pmx<Real>(1 + x, x);
}

// log(1 + top / bottom), even where the quotient overflows.
template <class Real> AR_INLINE Lanes<Real> log1p_ratio(Lanes<Real> top, Lanes<Real> bottom) {
    auto ratio = top / bottom, value = log1p(ratio);
    if (as_usual(is_finite(ratio))) return value;
    return where(is_finite(ratio), value, log(top) - log(bottom));
}

// Where the recurrence takes x, so that the asymptotic series hold.
template <class Real> AR_INLINE Lanes<Real> shifted(Lanes<Real> x) {
    return where(x < digamma_start<Real>, x + digamma_start<Real>, x);
}

// log(Gamma(x + step) / Gamma(x)) - step log(shifted(x)), for a step below 1.
template <class Real> AR_LARGE Lanes<Real> log_rising(Lanes<Real> x, Lanes<Real> step) {
    Lanes<Real> base = shifted<Real>(x), u = 1 / base, v = 1 / (base + step), excess = 0;
    // Stirling's series (DLMF 5.11.1) is u P(u^2).
    auto series = densities::secant<Real>(u * u, v * v, Real(1) / 12, Real(-1) / 360,
                                          Real(1) / 1260, Real(-1) / 1680, Real(1) / 1188,
                                          Real(-691) / 360360, Real(1) / 156, Real(-3617) / 122400);
    auto stirling = step * u * v * fma(v * (u + v), series.quotient, series.value);
    auto curved = log1pmx<Real>(step * u);
    auto value = fma(base, curved, fma(step - Real(0.5), fma(step, u, curved), -stirling));
    if (!any(x < digamma_start<Real>)) return value;
    for (int k = int(digamma_start<Real>) - 1; k > 0; k--)
        excess = fma(step / (x + Real(k)), 1 + excess, excess);
    return where(x < digamma_start<Real>, value - log1p_ratio<Real>(fma(x + step, excess, step), x),
                 value);
}

// x (digamma(x + step) - digamma(x) - log(1 + step / x)), which lies between 0 and 1.
template <class Real> AR_LARGE Lanes<Real> digamma_rise(Lanes<Real> x, Lanes<Real> step) {
    Lanes<Real> u = 1 / shifted<Real>(x), v = 1 / (shifted<Real>(x) + step), steps = 0;
    auto value = (x * u) * (step * v) * densities::divided_difference<Real>(u, v);
    if (!any(x < digamma_start<Real>)) return value;
    auto bounded = min(step, Real(1e30f));
    for (int k = int(digamma_start<Real>) - 1; k > 0; k--)
        steps = steps + bounded / ((x + Real(k)) * (x + Real(k) + bounded));
    auto growth = log1p_ratio<Real>(step * v * digamma_start<Real>, x);
    return where(x < digamma_start<Real>, fma(x, steps - growth, value) + step / (x + step), value);
}

// stirling_error(x) as special/_stirling.py has it, with no logarithm from 1 on.
template <class Real> AR_LARGE Lanes<Real> rational_stirling_error(Lanes<Real> x) {
    auto u = 1 / where(x < 1, x + 1, x);
    auto value =
        u *
        polynomial(u, Real(0.08333333333333333), Real(0.7089039536560758), Real(3.312436283380089),
                   Real(9.582538104454631), Real(18.608884284271614), Real(24.213787632058075),
                   Real(20.694297977670693), Real(10.76021816804707), Real(2.9034169892008763),
                   Real(0.2378820169895527), Real(0.001437852285993619)) /
        polynomial(u, Real(1.0), Real(8.506847443872909), Real(39.782568733894415),
                   Real(115.27401883491689), Real(224.62317322625879), Real(294.3269012825685),
                   Real(255.44727612982794), Real(137.89642955239705), Real(41.490710612841895),
                   Real(5.385438676381176), Real(0.19320872567144454));
    if (!any(x < 1)) return value;
    return where(x < 1, value + fma(x + Real(0.5), log1p_ratio<Real>(1, x), -1), value);
}

// log(x^a (1 - x)^b / B(a, b)) at its peak, x = a / (a + b).
template <class Real> AR_LARGE Lanes<Real> log_peak(Lanes<Real> a, Lanes<Real> b) {
    auto errors =
        (rational_stirling_error(a + b) - rational_stirling_error(a)) - rational_stirling_error(b);
    auto lesser = min(a, b), growth = 1 + lesser / max(a, b), logarithm = log(lesser / growth);
    if (!as_usual(is_regular<Real>(lesser)))
        logarithm = where(is_regular<Real>(lesser), logarithm, log(lesser) - log(growth));
    return fma(logarithm, Real(0.5), errors - log_root_two_pi<Real>);
}

}  // namespace ar::betas
