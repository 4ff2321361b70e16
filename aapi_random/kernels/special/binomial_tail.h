// A tail of the binomial distribution, or its logarithm, at (x, n, p, upper, log).
#pragma once

#include "../widest.h"
#include "beta/tails.h"

namespace ar::special {

template <class Real> struct BinomialTail : Map<5, 1> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L k = floor(at.input(0)), n = at.input(1), p = at.input(2);
        Mask<Real> upper = at.input(3) != 0;
        bool is_log = any(at.input(4) != 0);
        L nothing = is_log ? -infinity<Real>() : L(0), everything = is_log ? L(0) : L(1);
        L tail = inside(k, n, p, upper, is_log);
        tail = where(k < where(p < 1, L(0), n), where(upper, everything, nothing), tail);
        tail = where(k >= where(p > 0, n, 0), where(upper, nothing, everything), tail);
        Mask<Real> valid = densities::is_count<Real>(n) & (p >= 0) & (p <= 1);
        at.emit(0, densities::value_outside<Real>(valid, k, tail));
    }

    // For a count below n.
    static AR_LARGE L inside(L k, L n, L p, Mask<Real> upper, bool is_log) {
        L a = max(k + 1, 1), b = max(n - k, 1);
        auto point = betas::Point<Real>::of(a, b, p, betas::Form::probability);
        auto tails = betas::Shapes<Real>::of(a, b).tails(point);
        if (is_log) return tails.logarithm(!upper);
        return betas::at_even_odds<Real>(point, tails.value(!upper));
    }
};

template <class Real> using binomial_tail = InWidestFloat<BinomialTail, Real>;

}  // namespace ar::special
