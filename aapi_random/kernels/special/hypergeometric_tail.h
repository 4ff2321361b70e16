// The hypergeometric's tails. _generic/hypergeometric.py has the method, and
// scripts/hypergeometric_rules.py the constants.
#pragma once

#include "hypergeometric_log_density.h"

namespace ar::special {

// Inputs: k, ngood, nbad, nsample, and the flags upper and log.
template <class Real> struct HypergeometricTail : Map<6, 1> {
    using L = Lanes<Real>;
    using Mass = HypergeometricLogDensity<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, value(floor(at.input(0)), at.input(1), at.input(2), at.input(3),
                         at.input(4) != 0, any(at.input(5) != 0)));
    }

    // The tail that leads away from the mean is summed, and the other is its complement.
    static AR_LARGE L value(L k, L good, L bad, L n, Mask<Real> upper, bool is_log) {
        Mask<Real> valid = Mass::is_valid(good, bad, n), below = k < max(n - bad, 0);
        Mask<Real> inside = valid & !below & (k < min(good, n));
        L b = good - k, c = n - k, d = max(bad - c, 0);
        Mask<Real> low = (inside & (determinant<Real>(k, d, b, c) < (good + bad) / -2)) | below;
        L sum = over_first(where(inside, where(low, k, b - 1), 0), where(low, d, c - 1),
                           where(low, b, k + 1), where(low, c, d + 1));
        L logarithm =
            where(inside, Mass::value(where(low, k, k + 1), good, bad, n) + log_regular(sum),
                  densities::value_outside<Real>(valid, k, -infinity<Real>()));
        Mask<Real> is_summed = (low & !upper) | (upper & !low);
        if (!is_log) return where(is_summed, exp(logarithm), 1 - exp(logarithm));
        return where(is_summed, logarithm, log1p(0 - exp(logarithm)));
    }

    // A tail over its first term. Along it the cells a and d shrink, and b and c grow.
    static AR_INLINE L over_first(L a, L d, L b, L c) {
        const Real one_half = Real(0.5);
        const L middles[] = {a + one_half, d + one_half, b + one_half, c + one_half};
        L curvature = 0;
        for (int i = 0; i < 4; i++) curvature = curvature + 1 / middles[i];
        L excess = fma((b - a) + (c - d), one_half, determinant<Real>(b, c, a, d));
        L rate = log1p(excess / (middles[0] * middles[1]));
        Mask<Real> is_smooth = (a > 0) & (curvature < Real(1) / 144) & (rate < Real(0.4));

        L term = where(is_smooth, L(0), 1), sum = term;
        for (int j = 0; j < 160 && any(term > 0); j++) {
            term = term * ratio(a, d, b, c, j);
            sum = sum + term;
            term = where(term > sum * Real(Format<Real>::epsilon / 16), term, 0);
        }
        if (!any(is_smooth)) return sum;
        return where(is_smooth, integral(middles, rate, curvature) + correction(a, d, b, c), sum);
    }

    // Term j + 1 over term j.
    static AR_INLINE L ratio(L a, L d, L b, L c, int j) {
        return (a - j) * (d - j) / ((b + (j + 1)) * (c + (j + 1)));
    }

    static AR_LARGE L correction(L a, L d, L b, L c) {
        const Real weights[] = {Real(0.05984979299564494),    Real(-0.00855555593504448),
                                Real(0.00202784677685052),    Real(-0.00048559573118554924),
                                Real(9.934977992661571e-05),  Real(-1.546661444853505e-05),
                                Real(1.5892000897396522e-06), Real(-7.981009139050703e-08)};
        L ahead = 1, behind = 1, sum = 0;
        for (int i = 0; i < 8; i++) {
            behind = behind * ratio(b, c, a, d, i);
            sum = fma(ahead - behind, weights[i], sum);
            ahead = ahead * ratio(a, d, b, c, i);
        }
        return sum;
    }

    static AR_LARGE L integral(const L* middles, L rate, L curvature) {
        const Real nodes[] = {
            Real(0.06405689286260563), Real(0.1911188674736163), Real(0.3150426796961634),
            Real(0.4337935076260451),  Real(0.5454214713888396), Real(0.6480936519369755),
            Real(0.7401241915785544),  Real(0.820001985973903),  Real(0.8864155270044011),
            Real(0.9382745520027328),  Real(0.9747285559713095), Real(0.9951872199970213)};
        const Real weights[] = {
            Real(0.12793819534675202), Real(0.12583745634682825), Real(0.1216704729278033),
            Real(0.11550566805372552), Real(0.10744427011596556), Real(0.09761865210411393),
            Real(0.0861901615319532),  Real(0.07334648141108016), Real(0.05929858491543636),
            Real(0.04427743881741941), Real(0.02853138862893356), Real(0.01234122979998869)};
        constexpr int fall = 42;
        L radius = fall / (rate + sqrt(fma(rate, rate, 2 * fall * curvature)));
        L first = 0, sum = 0;
        for (int i = 0; i < 4; i++) first = first + midpoint_error(1 / middles[i]);
        for (int n = 0; n < 24; n++) {
            L x = fma(radius, n % 2 ? 1 + nodes[n / 2] : 1 - nodes[n / 2], Real(-0.5));
            L logarithm = fma(x, -rate, first);
            for (int i = 0; i < 4; i++) logarithm = logarithm - growth(middles[i], i < 2 ? -x : x);
            sum = fma(exp(logarithm), weights[n / 2], sum);
        }
        return radius * sum;
    }

    static AR_LARGE L growth(L middle, L step) {
        L moved = middle + step, inverse = 1 / moved;
        return fma(-moved, densities::log1pmx<Real>(middle * inverse, -step * inverse),
                   midpoint_error(inverse));
    }

    static AR_INLINE L midpoint_error(L inverse) {
        return inverse *
               polynomial(inverse * inverse, Real(-1) / 24, Real(7) / 2880, Real(-31) / 40320);
    }
};

template <class Real> using hypergeometric_tail = InWidestFloat<HypergeometricTail, Real>;

}  // namespace ar::special
