// Log-gamma and its relatives at (x, which), for x >= 0. `which` is the same in every lane.
#pragma once

#include "../widest.h"
#include "digamma.h"
#include "log_gamma.h"

namespace ar::special {

template <class Real> struct Polygamma : Map<2, 1> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0);
        at.emit(0, where(x >= 0, chosen(abs(x), at.input(1)), not_a_number<Real>()));
    }

    // In the order of special/_polygamma.py.
    static AR_LARGE L chosen(L x, L which) {
        if (any(which == 0)) return where(is_finite(x), ar::log_gamma<Real>(x), x);
        if (any(which == 1)) {
            auto parts = densities::Digamma<Real>::of(x);
            return (log(parts.base) + parts.rest) - 1 / x;
        }
        return trigamma(x);
    }

    // Steps of the recurrence (DLMF 5.15.5), and then the asymptotic series (DLMF 5.15.8).
    static AR_INLINE L trigamma(L x) {
        constexpr int steps = is_double<Real> ? 10 : 4;
        L u = 1 / (x + steps);
        L series = polynomial(u * u, Real(1) / 6, Real(-1) / 30, Real(1) / 42, Real(-1) / 30,
                              Real(5) / 66, Real(-691) / 2730, Real(7) / 6, Real(-3617) / 510);
        L total = u * fma(u, fma(u, series, Real(0.5)), 1);
        for (int k = steps - 1; k >= 0; k--) {
            u = 1 / (x + k);
            total = fma(u, u, total);
        }
        return total;
    }
};

template <class Real> using polygamma = InWidestFloat<Polygamma, Real>;

}  // namespace ar::special
