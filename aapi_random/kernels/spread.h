// The two ways to give the spread of a gamma or exponential density, written in y = x / scale.
#pragma once

#include "density.h"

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
    AR_INLINE Lanes<Real> overshoot(Lanes<Real> x, Lanes<Real> point) const {
        auto exact = fma(point, -scaled, x * divisor.unit) * divisor.inverse;
        auto fits = exact >= Real(-Format<Real>::largest);
        return as_usual(fits) ? exact : where(fits, exact, over_scale(x) - point);
    }
    // The slope of the gamma log-density in this parameter, given y - shape.
    AR_INLINE Lanes<Real> slope(Lanes<Real>, Lanes<Real> overshoot) const {
        return over_scale(overshoot);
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

    AR_INLINE Lanes<Real> overshoot(Lanes<Real> x, Lanes<Real> point) const {
        return fma(x, rate, -point);
    }
    AR_INLINE Lanes<Real> slope(Lanes<Real> x, Lanes<Real> overshoot) const {
        return where(overshoot <= Real(Format<Real>::largest), divisor.divide(-overshoot), -x);
    }
};

}  // namespace ar::densities
