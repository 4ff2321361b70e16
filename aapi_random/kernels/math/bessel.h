// The modified Bessel functions I0 and I1 at x >= 0, scaled and as a ratio A = I1 / I0.
#pragma once

#include "elementary.h"

namespace ar {

// Below this the power series serves (DLMF 10.25.2), and from it on Hankel's (DLMF 10.40.1).
template <class Real> constexpr Real hankel_start = is_double<Real> ? 20 : 9;

// A series 1 + c1 x + c2 x^2 + ..., and its derivative.
template <class Real> struct Series {
    Lanes<Real> value, slope;
};

// I0, in the powers of x^2 / 4.
struct BesselPowers {
    template <class Real> static constexpr int terms = is_double<Real> ? 36 : 17;
    // Scaled by 16^k, so that float32 holds them.
    template <class Real> static constexpr Real coefficient(int k) {
        return k == 0 ? 1 : coefficient<Real>(k - 1) * 16 / Real(k * k);
    }
};

// I0 exp(-x) sqrt(2 pi x), in the powers of 1 / x.
struct HankelPowers {
    template <class Real> static constexpr int terms = is_double<Real> ? 27 : 12;
    template <class Real> static constexpr Real coefficient(int k) {
        return k == 0 ? 1
                      : coefficient<Real>(k - 1) * Real((2 * k - 1) * (2 * k - 1)) / Real(8 * k);
    }
};

template <class Powers, class Real, int k = 0> AR_INLINE Series<Real> series_at(Lanes<Real> x) {
    constexpr Real coefficient = Powers::template coefficient<Real>(k);
    if constexpr (k == Powers::template terms<Real>) {
        return {coefficient, 0};
    } else {
        Series<Real> higher = series_at<Powers, Real, k + 1>(x);
        return {fma(higher.value, x, coefficient), fma(higher.slope, x, higher.value)};
    }
}

// log(I0(x) exp(-x)).
template <class Real> AR_LARGE Lanes<Real> log_scaled_i0(Lanes<Real> x) {
    auto far = x >= hankel_start<Real>;
    Lanes<Real> value = 1;
    if (!all(far)) value = series_at<BesselPowers, Real>(x * x * (Real(1) / 64)).value;
    if (!any(far)) return Factored<Real>::of(value).log() - x;
    auto inverse = 1 / x;
    auto scaled = series_at<HankelPowers, Real>(inverse).value * sqrt(inverse);
    auto logarithm = Factored<Real>::of(where(far, scaled, value)).log();
    return logarithm - where(far, Lanes<Real>(Real(0.9189385332046728)), x);
}

// A, 1 - A and the derivative of A.
template <class Real> struct BesselRatio {
    Lanes<Real> value, complement, slope;

    static AR_INLINE BesselRatio of(Lanes<Real> x) {
        auto near = series_at<BesselPowers, Real>(x * x * (Real(1) / 64));
        auto over_x = near.slope / (32 * near.value), ratio = over_x * x, rest = 1 - ratio;
        // 1 - A is the slope of -log(I0 exp(-x)), which is u / 2 + u^2 w for u = 1 / x.
        auto u = 1 / x;
        auto hankel = series_at<HankelPowers, Real>(u);
        auto w = hankel.slope / hankel.value, lead = fma(u, w, Real(0.5));
        auto far = x >= hankel_start<Real>;
        // A' = 1 - A^2 - A / x.
        return {where(far, fma(-u, lead, 1), ratio), where(far, u * lead, rest),
                where(far, u * u * fma(lead, 1 - lead, 2 * w), fma(rest, 1 + ratio, -over_x))};
    }
};

}  // namespace ar
