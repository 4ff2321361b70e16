// The logarithm of the chi-square density at (x, df): the gamma's of shape df / 2 and scale 2.
#pragma once

#include "../densities/common/saddle_point.h"

namespace ar::special {

template <class Real> struct ChiSquare : densities::Density<Real, 1> {
    using L = Lanes<Real>;
    static constexpr int cancellation_limit = 6;
    static constexpr Real log_two = Real(0.6931471805599453);
    densities::GammaFactor<Real> factor;

    AR_INLINE Mask<Real> check() const { return densities::is_positive<Real>(this->parameter[0]); }
    AR_INLINE void prepare(u32, u32) {
        L df = this->parameter[0], shape = df * Real(0.5);
        shape = where(shape > 0, shape, df);
        factor.prepare(shape);
        this->log_normaliser = factor.at_centre - log_two;
        // Where halving rounds df, the density is proportional to df.
        if (!densities::as_usual(shape + shape == df))
            this->log_normaliser = this->log_normaliser + log(df / (shape + shape));
    }

    AR_INLINE Mask<Real> supports(L x) const { return densities::is_non_negative<Real>(x); }
    AR_INLINE L log_density(L x) const {
        L y = x * Real(0.5);
        auto log_y = [&]() AR_LAMBDA { return log(x) - log_two; };
        return factor.log_kernel(y, y - factor.centre, log_y) + this->log_normaliser;
    }
};

template <class Real> using chisquare_logpdf = Variant<densities::Value<ChiSquare, Real>, 1>;

}  // namespace ar::special
