// The logarithm of the noncentral chi-square density at (x, df, nonc).
// special/_noncentral.py derives its two forms, in y = x / 2, a = df / 2 and mu = nonc / 2.
#pragma once

#include "../widest.h"
#include "incomplete_gamma.h"

namespace ar::special {

// The saddle point, at which the Poisson mixture's terms peak at j = mu * ratio.
template <class Real> struct NoncentralSaddle {
    using L = Lanes<Real>;
    // The exponent holds only for a large radius.
    L radius, ratio, exponent;

    static AR_LARGE NoncentralSaddle of(L y, L a, L mu) {
        L order = a - 1, unit = max(max(a, 1), sqrt(y) * sqrt(mu)), inverse = 1 / unit;
        L part = order * inverse;
        L radius = unit * sqrt(fma(part, part, 4 * ((y * inverse) * (mu * inverse))));
        radius = min(radius, Real(Format<Real>::largest));
        CompensatedSum<Real> gap = {y};
        gap.add(-mu), gap.add(-a), gap.add(1);
        L middle = order / 2 + radius / 2, ratio = y / middle, excess = gap.high / (mu + middle);
        Mask<Real> near = (ratio > Real(0.25)) & (ratio < 4);
        L exponent = fma(order, log_minus_excess<Real>(1 + excess, excess), -mu * excess * excess);
        if (all(near)) return {radius, ratio, exponent};
        L log_ratio =
            where(incomplete_gamma::is_normal<Real>(ratio), log(ratio), log(y) - log(middle));
        return {radius, ratio, where(near, exponent, fma(order, log_ratio, (radius - y) - mu))};
    }
};

template <class Real> struct NoncentralLogDensity : Map<3, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b10;
    static constexpr int debye_start = is_double<Real> ? 40 : 16,
                         debye_terms = is_double<Real> ? 10 : 5;
    static constexpr Real log_two = Real(0.6931471805599453);
    L a, log_factorial;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L df = at.input(1);
        a = where(df / 2 > 0, df / 2, df);
        log_factorial = log_factorial_small<Real>(where(a < 8, a, 0));
        if (any(a >= 8)) log_factorial = where(a < 8, log_factorial, ar::log_gamma<Real>(a + 1));
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), nonc = at.input(2), found = log_density(x, nonc / 2) - log_two;
        Mask<Real> valid = (a > 0) & is_finite(a) & (nonc >= 0) & is_finite(nonc) & (x == x);
        found = where((x >= 0) & is_finite(x), found, -infinity<Real>());
        at.emit(0, where(valid, found, not_a_number<Real>()));
    }

    AR_LARGE L log_density(L x, L mu) const {
        L y = x / 2, order = a - 1, found = 0;
        Mask<Real> small = fma(order, order, 2 * (x * mu)) < debye_start * debye_start;
        if (any(small)) {
            L power = order * (log(x) - log_two);
            found = (where(order == 0, L(0), power) - y - mu) +
                    (log(series(y * mu, small)) - log_factorial);
            if (all(small)) return found;
        }
        auto saddle = NoncentralSaddle<Real>::of(y, a, mu);
        L inverse = 1 / saddle.radius, sum = debye_sum(order * inverse, inverse);
        L factor = fma(log(sum * sum * inverse), Real(0.5), -log_root_two_pi<Real>);
        return where(small, found, saddle.exponent + factor);
    }

    // The sum of t^j Gamma(a + 1) / (j! Gamma(a + j)) over j >= 0. Four terms share a division.
    AR_INLINE L series(L t, Mask<Real> live) const {
        L term = t, sum = a + t, j = 1;
        for (int done = 0; done < 2 * debye_start && any(live); done += 4) {
            L top = 0, bottom = 1, power = 1;
            AR_UNROLL for (int i = 0; i < 4; i++) {
                L factor = (j + 1) * (a + j);
                j = j + 1, power = power * t;
                top = fma(top, factor, power), bottom = bottom * factor;
            }
            L unit = where(live, term, 0) / bottom;
            sum = where(live, fma(unit, top, sum), sum), term = unit * power;
            live = live & (term > sum * Format<Real>::epsilon);
        }
        return sum;
    }

    // Entry i of Debye's polynomial U_k(p) / p^k, in powers of p^2 (DLMF 10.41.9).
    static constexpr Real debye(int k, int i) {
        if (i < 0 || i > k || k == 0) return Real(i == 0 && k == 0);
        Real m = Real(k - 1 + 2 * i);
        return debye(k - 1, i) * (m / 2 + 1 / (8 * (m + 1))) -
               debye(k - 1, i - 1) * ((m - 2) / 2 + 5 / (8 * (m + 1)));
    }
    template <int k, int i = 0> static AR_INLINE L debye_polynomial(L square) {
        constexpr Real coefficient = debye(k, i);
        if constexpr (i == k) return coefficient;
        else return fma(debye_polynomial<k, i + 1>(square), square, coefficient);
    }
    template <int k = 0> static AR_INLINE L debye_sum(L p, L inverse) {
        if constexpr (k == debye_terms) return debye_polynomial<k>(p * p);
        else return fma(debye_sum<k + 1>(p, inverse), inverse, debye_polynomial<k>(p * p));
    }
};

template <class Real> using noncentral_log_density = InWidestFloat<NoncentralLogDensity, Real>;

}  // namespace ar::special
