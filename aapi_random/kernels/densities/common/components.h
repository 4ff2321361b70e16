// One component of a Dirichlet density. Such a density is a product of gamma densities, one
// for each component, over that of their sum. Any common rate gives the same result, and the sum of
// the shapes puts each factor near its mode.
#pragma once

#include "../../special/digamma.h"
#include "kernels.h"

namespace ar::densities {

// What depends on the sum of the shapes.
template <class Real> struct Concentration {
    Lanes<Real> total, rate;
    Digamma<Real> digamma;

    AR_INLINE void prepare(Lanes<Real> sum, bool for_scores) {
        total = sum;
        rate = max(sum, 1);
        if (for_scores) digamma = Digamma<Real>::of(sum);
    }

    // What the factors of `count` components leave out.
    AR_INLINE Lanes<Real> log_normaliser(Real count) const {
        return fma(log_regular(rate), count - 1, -log_gamma_density_at_centre<Real>(total));
    }
};

// In each method, `residual` is shape - total x to full precision.
template <class Real> struct Component {
    GammaFactor<Real> factor;
    Lanes<Real> growth, inverse_base, score_constant;

    // `others` is total - shape, to full precision.
    AR_INLINE void prepare_score(const Concentration<Real>& concentration, Lanes<Real> shape,
                                 Lanes<Real> others) {
        auto own = Digamma<Real>::of(shape);
        inverse_base = own.inverse_base;
        growth = concentration.digamma.base * inverse_base;
        score_constant =
            (concentration.digamma.rest - own.rest) + others / concentration.total / shape;
    }

    template <class LogX>
    AR_INLINE Lanes<Real> log_kernel(const Concentration<Real>& concentration, Lanes<Real> x,
                                     Lanes<Real> residual, LogX log_x) const {
        auto y = concentration.rate * x;
        return factor.log_kernel(y, where(factor.power < 0, y - 1, -residual),
                                 [&]() AR_LAMBDA { return log_x() + log(concentration.rate); });
    }

    // log x + digamma(total) - digamma(shape).
    AR_INLINE Lanes<Real> score_in_shape(Lanes<Real> shape, Lanes<Real> x,
                                         Lanes<Real> residual) const {
        auto ratio = growth * x;
        auto excess = where(shape < digamma_start<Real>, ratio - 1, -residual * inverse_base);
        auto far_log = [&]() AR_LAMBDA { return log(x) + log(growth); };
        return log_of_ratio<Real>(ratio, excess, far_log) + score_constant;
    }
};

// Of a shape so small that its inverse overflows.
template <class Real>
AR_INLINE Quotient<Real> steep_score_in_shape(Lanes<Real> x, Lanes<Real> shape,
                                              Lanes<Real> others) {
    return {others / (shape + others), zero_if<Real>(x == 0, shape)};
}

// The derivative of (shape - 1) log x.
template <class Real> AR_INLINE Lanes<Real> power_score(Lanes<Real> shape, Lanes<Real> x) {
    return zero_if<Real>(shape == 1, (shape - 1) / abs(x));
}

}  // namespace ar::densities
