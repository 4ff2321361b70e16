// Hurwitz's zeta function, by the Euler-Maclaurin formula. _special/_zeta.py bounds the error.
#pragma once

#include "../math/elementary.h"
#include "../widest.h"

namespace ar::special {

template <class Real> struct EulerMaclaurin {
    // How many terms are taken one by one, and the rate of fall that makes the rest negligible.
    static constexpr int count = 9, steepest = 10;

    // B(2 i + 2) / (2 i + 2)!
    static AR_INLINE Real bernoulli(int i) {
        const Real ratios[] = {Real(0.08333333333333333),    Real(-0.001388888888888889),
                               Real(3.3068783068783064e-05), Real(-8.267195767195768e-07),
                               Real(2.08767569878681e-08),   Real(-5.284190138687493e-10),
                               Real(1.338253653068468e-11),  Real(-3.3896802963225827e-13)};
        return ratios[i];
    }
};

// q^a zeta(a, q) - q / (a - 1), for a > 1 and q >= 2.
template <class Real> struct ZetaRemainder : Map<2, 1> {
    using L = Lanes<Real>;
    using Rule = EulerMaclaurin<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, value(at.input(0), at.input(1)));
    }

    static AR_LARGE L value(L a, L q) {
        constexpr int count = Rule::count, steepest = Rule::steepest;
        L step = 1 / q, terms = 1;
        for (int j = 1; j < count; j++) terms = terms + exp(-a * log1p(step * j));
        L span = log1p(step * count), inverse = 1 / (q + count), rate = min(a * inverse, steepest);
        L series = Rule::bernoulli(7);
        for (int i = 7; i > 0; i--) {
            L factor = (rate + inverse * (2 * i - 1)) * (rate + inverse * (2 * i));
            series = fma(factor, series, Rule::bernoulli(i - 1));
        }
        L power = (1 - a) * span;
        L integral = q * span * where(power > Real(-1e-20f), L(1), expm1(power) / power);
        return fma(exp(-a * span), fma(rate, series, Real(0.5)), terms - integral);
    }
};

template <class Real> using zeta_remainder = InWidestFloat<ZetaRemainder, Real>;

}  // namespace ar::special
