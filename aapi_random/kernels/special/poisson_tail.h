// The tails of stats.Poisson, at (x, lam, upper, log): the other tail of Gamma(k + 1) at lam.
#pragma once

#include "gamma_tail.h"

namespace ar::special {

template <class Real> struct PoissonTail : Map<4, 1> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), lam = at.input(1);
        Mask<Real> upper = at.input(2) != 0, inside = (x >= 0) & is_finite(x);
        bool is_log = any(at.input(3) != 0);
        L found = of(where(inside, floor(x), 0), lam, upper, is_log);
        if (!all(inside)) {
            Mask<Real> is_whole = where(upper, -x, x) > 0;
            L edge = is_log ? where(is_whole, L(0), -infinity<Real>()) : where(is_whole, L(1), 0);
            found = where(inside, found, edge);
        }
        at.emit(0, where((lam >= 0) & is_finite(lam) & (x == x), found, not_a_number<Real>()));
    }

    static AR_INLINE L of(L k, L lam, Mask<Real> upper, bool is_log) {
        GammaTail<Real> gamma;
        gamma.shape.prepare(k + 1);
        return gamma.of(lam, 1, 1, !upper, is_log, false);
    }
};

template <class Real> using poisson_tail = InWidestFloat<PoissonTail, Real>;

}  // namespace ar::special
