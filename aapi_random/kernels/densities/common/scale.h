// A gamma or exponential density's scale, given as such or as a rate. Below, y = x / scale.
#pragma once

#include "kernels.h"

namespace ar::densities {

template <class Real> struct ByScale {
    Divisor<Real> divisor;
    Lanes<Real> scaled, log_rate;

    AR_INLINE void prepare(Lanes<Real> scale, u32 wanted) {
        divisor.prepare(scale);
        scaled = scale * divisor.unit;
        if (wanted & wants_value) log_rate = -quick_log<Real>(scale);
    }
    AR_INLINE Lanes<Real> over_scale(Lanes<Real> x) const { return divisor.divide(x); }
    AR_INLINE Lanes<Real> log_y(Lanes<Real> x) const {
        return log(x) - (log(scaled) - log(divisor.unit));
    }

    // y - point, without the rounding of y.
    AR_INLINE Lanes<Real> deviation(Lanes<Real> x, Lanes<Real> point) const {
        auto exact = fma(point, -scaled, x * divisor.unit) * divisor.inverse;
        auto fits = exact >= Real(-Format<Real>::largest);
        return as_usual(fits) ? exact : where(fits, exact, over_scale(x) - point);
    }
    // top / |x|, less 1 / scale where `subtracts`. Both may overflow, and their difference not.
    AR_INLINE Lanes<Real> score_in_x(Lanes<Real> top, Lanes<Real> x, Mask<Real> subtracts) const {
        auto quotient = zero_if<Real>(top == 0, top / abs(x * divisor.unit));
        return (quotient - where(subtracts, divisor.inverse, 0)) * divisor.unit;
    }
    // The score of the gamma log-density in this parameter, given y - shape.
    AR_INLINE Lanes<Real> score(Lanes<Real>, Lanes<Real>, Lanes<Real> deviation) const {
        return over_scale(deviation);
    }
};

template <class Real> struct ByRate {
    Divisor<Real> divisor;
    Lanes<Real> rate, log_rate;

    AR_INLINE void prepare(Lanes<Real> given, u32 wanted) {
        rate = given;
        if (wanted & wants_value) log_rate = quick_log<Real>(rate);
        if (wanted & ~wants_value) divisor.prepare(rate);
    }
    AR_INLINE Lanes<Real> over_scale(Lanes<Real> x) const { return x * rate; }
    AR_INLINE Lanes<Real> log_y(Lanes<Real> x) const { return log(x) + log(rate); }

    AR_INLINE Lanes<Real> deviation(Lanes<Real> x, Lanes<Real> point) const {
        return fma(x, rate, -point);
    }
    AR_INLINE Lanes<Real> score_in_x(Lanes<Real> top, Lanes<Real> x, Mask<Real> subtracts) const {
        return zero_if<Real>(top == 0, top / abs(x)) - where(subtracts, rate, 0);
    }
    AR_INLINE Lanes<Real> score(Lanes<Real> x, Lanes<Real> shape, Lanes<Real> deviation) const {
        auto fits = deviation <= Real(Format<Real>::largest);
        auto near = divisor.divide(-deviation);
        return as_usual(fits) ? near : where(fits, near, divisor.divide(shape) - x);
    }
};

// The steep score of a gamma density in x, or else in its scale or rate.
template <class Real, class Scaling>
AR_LARGE Quotient<Real> steep_gamma_score(bool in_x, Lanes<Real> x, Lanes<Real> shape,
                                          Lanes<Real> given) {
    Scaling scaling;
    scaling.prepare(given, wants_x);
    return {scaling.deviation(x, in_x ? shape - 1 : shape), in_x ? abs(x) : given};
}

}  // namespace ar::densities
