// The von Mises log-density, which is periodic in x. The inputs are x, mu and kappa.
#pragma once

#include "../densities/common/kernels.h"
#include "../math/bessel.h"

namespace ar::special {

// What rounding took from 2 pi.
template <class Real>
constexpr Real two_pi_low = is_double<Real> ? Real(2.4492935982947064e-16) : Real(-1.7484555e-7f);

// Angles up to this size stay as they are, which serves those from 0 to 2 pi quickly.
constexpr int largest_plain_angle = 8;

// A small angle with the same direction, in twice the precision. A large one is multiplied by the
// digits of 1 / (2 pi) in turn, and whole turns are dropped (Payne and Hanek 1983).
template <class Real> AR_LARGE CompensatedSum<Real> reduced_angle(Lanes<Real> angle) {
    // In base 2^24, from scripts/vonmises_constants.py.
    const int digits[] = {2670176,  14390161, 346751,   644596,   8211767,  7354072,  10839631,
                          1106960,  8361048,  15398830, 15816813, 13179790, 9474932,  12059026,
                          4962946,  7627911,  4163450,  13053002, 6934458,  2133373,  4959953,
                          2177639,  1837485,  1564560,  5137525,  9330900,  13532455, 2168802,
                          15695434, 968702,   2490359,  8480259,  16501700, 6477442,  10176475,
                          5087155,  13234882, 7197649,  9427367,  9960075,  6113774,  11664121,
                          8150735,  4312701,  14849188, 12229374, 14150727, 14899010};
    constexpr Real negligible = Format<Real>::epsilon * Format<Real>::epsilon / 64;
    Lanes<Real> left = where(is_finite(angle), angle, 0);
    CompensatedSum<Real> turns;
    for (int k = 0; k < 48 && any(abs(left) > negligible); k++) {
        left = left * Real(0x1p-24f);
        auto product = left * Real(digits[k]), error = fma(left, Real(digits[k]), -product);
        turns.add(product - floor(product + Real(0.5)));
        turns.add(error - floor(error + Real(0.5)));
    }
    turns.add(-floor(turns.high + Real(0.5)));
    constexpr Real two_pi = 2 * pi<Real>;
    auto high = turns.high * two_pi, low = fma(turns.high, two_pi, -high);
    auto inside = abs(angle) <= largest_plain_angle;
    return {where(inside, angle, high),
            where(inside, Lanes<Real>(0),
                  fma(turns.low, two_pi, fma(turns.high, two_pi_low<Real>, low)))};
}

template <class Real> struct vonmises_logpdf : Map<3, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b110;
    CompensatedSum<Real> mu;
    L log_normaliser;
    Mask<Real> valid;

    template <class At> AR_INLINE void prepare(const At& at, u32 changed) {
        L given = at.input(1), kappa = at.input(2);
        valid = is_finite(given) & densities::is_non_negative<Real>(kappa);
        if (changed & 0b010) {
            if (all(abs(given) <= largest_plain_angle)) mu.high = given, mu.low = 0;
            else mu = reduced_angle<Real>(given);
        }
        if (changed & 0b100)
            log_normaliser = Real(-1.8378770664093453) - log_scaled_i0<Real>(kappa);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), kappa = at.input(2);
        if (densities::as_usual(valid & (abs(x) <= largest_plain_angle)))
            return at.emit(0, log_density(x, mu.low, kappa));
        auto reduced = reduced_angle<Real>(x);
        at.emit(0,
                where(valid & is_finite(x), log_density(reduced.high, mu.low - reduced.low, kappa),
                      densities::value_outside<Real>(valid, x, -infinity<Real>())));
    }

    // At the offset x - mu.high - rest.
    AR_INLINE L log_density(L x, L rest, L kappa) const {
        L sum = x - mu.high, taken = sum - x;
        L low = ((x - (sum - taken)) - (mu.high + taken)) - rest;
        L turns = floor(fma(sum, Real(0.5) / pi<Real>, Real(0.5)));
        L offset = fma(turns, -2 * pi<Real>, sum) + fma(turns, -two_pi_low<Real>, low);
        L sine = sin_pi(offset * (Real(0.5) / pi<Real>));
        return fma(kappa * sine, -2 * sine, log_normaliser);
    }
};

}  // namespace ar::special
