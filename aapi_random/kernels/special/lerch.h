// Lerch's transcendent, by the Euler-Maclaurin formula. _special/_zeta.py bounds the error.
#pragma once

#include "zeta_remainder.h"

namespace ar::special {

// The sum of p^j / (q + j) over j = 0, 1, ..., for 0 <= p < 1 and q >= 2.
template <class Real> struct Lerch : Map<2, 1> {
    using L = Lanes<Real>;
    using Rule = EulerMaclaurin<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L p = at.input(0), q = at.input(1);
        L rate = min(-log(p), Rule::steepest), start = q + Rule::count, inverse = 1 / start;
        // Each is the size of the terms' nth derivative, over that of the first term.
        L power = 1, derivative = 1, corrections = Real(0.5);
        for (int n = 1; n < 16; n++) {
            power = power * rate, derivative = fma(derivative * inverse, n, power);
            if (n % 2) corrections = fma(derivative, Rule::bernoulli(n / 2), corrections);
        }
        L sum = fma(corrections, inverse, scaled_exponential_integral(rate * start));
        for (int j = Rule::count - 1; j >= 0; j--) sum = fma(p, sum, 1 / (q + j));
        at.emit(0, sum);
    }

    // exp(x) E1(x), by DLMF 6.6.2 and by the even part of DLMF 6.9.1.
    static AR_LARGE L scaled_exponential_integral(L x) {
        L near = 0, rest = 0;
        if (any(x < 2)) {
            for (int k = 23; k > 0; k--) near = x * (Real(1) / k) * (Real(1) / k - near);
            near = exp(x) * (near - (log(x) + Real(0.5772156649015329)));
        }
        if (any(x >= 2))
            for (int k = 48; k > 0; k--) rest = Real(k * k) / (x + (2 * k + 1) - rest);
        return where(x < 2, near, 1 / (x + 1 - rest));
    }
};

template <class Real> using lerch = InWidestFloat<Lerch, Real>;

}  // namespace ar::special
