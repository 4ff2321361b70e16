// One share of a beta or Dirichlet density. Such a density is a product of gamma densities, one for
// each share, over that of their sum. Any common rate gives the same result, and the sum of the
// shapes puts each factor near its mode.
#pragma once

#include "digamma.h"
#include "saddle.h"

namespace ar::densities {

// What depends on the sum of the shapes.
template <class Real> struct Whole {
    Lanes<Real> total, rate;
    Digamma<Real> digamma;

    AR_INLINE void prepare(Lanes<Real> sum, bool for_slopes) {
        total = sum;
        rate = max(sum, 1);
        if (for_slopes) digamma = Digamma<Real>::of(sum);
    }

    // What the factors of `count` shares leave out.
    AR_INLINE Lanes<Real> log_normaliser(Real count) const {
        return fma(log_regular(rate), count - 1, -log_gamma_density_at_pivot<Real>(total));
    }
};

// In each method, `surplus` is shape - total x to full precision.
template <class Real> struct Share {
    GammaFactor<Real> factor;
    Lanes<Real> growth, inverse_base, slope_level;

    // `others` is total - shape, to full precision.
    AR_INLINE void prepare_slope(const Whole<Real>& whole, Lanes<Real> shape, Lanes<Real> others) {
        auto own = Digamma<Real>::of(shape);
        inverse_base = own.inverse_base;
        growth = whole.digamma.base * inverse_base;
        slope_level = (whole.digamma.rest - own.rest) + others / whole.total / shape;
    }

    template <class LogX>
    AR_INLINE Lanes<Real> fall(const Whole<Real>& whole, Lanes<Real> x, Lanes<Real> surplus,
                               LogX log_x) const {
        auto y = whole.rate * x;
        return factor.fall(y, where(factor.power < 0, y - 1, -surplus),
                           [&]() AR_LAMBDA { return log_x() + log(whole.rate); });
    }

    // log x + digamma(total) - digamma(shape).
    AR_INLINE Lanes<Real> slope_in_shape(Lanes<Real> shape, Lanes<Real> x,
                                         Lanes<Real> surplus) const {
        auto ratio = growth * x;
        auto excess = where(shape < digamma_start<Real>, ratio - 1, -surplus * inverse_base);
        auto far_log = [&]() AR_LAMBDA { return log(x) + log(growth); };
        return log_of_ratio<Real>(ratio, excess, far_log) + slope_level;
    }
};

// The slope of (shape - 1) log x.
template <class Real> AR_INLINE Lanes<Real> power_slope(Lanes<Real> shape, Lanes<Real> x) {
    return zero_if<Real>(shape == 1, (shape - 1) / abs(x));
}

}  // namespace ar::densities
