// What a density's four map kernels share: logpdf, pdf, logpdf_vjp and pdf_vjp.
//
// Their inputs are x, the parameters, and for gradients the cotangent. Gradient i is in input i.
#pragma once

#include "../../map.h"
#include "saddle_point.h"

namespace ar::densities {

// The bits of `wanted`: the scores in x and in the parameter, and the log-density itself.
constexpr u32 wants_x = 1, wants_first = 2, wants_value = 1u << 31;

template <class Real> struct Quotient {
    Lanes<Real> top, bottom;
};

// The derivative of factor u^power at u = 0, for a positive power, and 0 off the edge.
template <class Real>
AR_INLINE Lanes<Real> power_derivative_at_zero(Mask<Real> at_edge, Lanes<Real> power,
                                               Lanes<Real> factor) {
    return where(at_edge, where(power < 1, infinity<Real>(), where(power == 1, factor, 0)), 0);
}

// NaN where x is NaN or a parameter is bad, and else `outside`.
template <class Real>
AR_INLINE Lanes<Real> value_outside(Mask<Real> valid, Lanes<Real> x, Lanes<Real> outside) {
    return where(valid & (x == x), outside, not_a_number<Real>());
}

// cotangent * exp(log_density) * score, where `steep` stands in for an infinite score.
template <class Real>
AR_LARGE Lanes<Real> product_by_logarithms(Lanes<Real> cotangent, Lanes<Real> log_density,
                                           Lanes<Real> score, Quotient<Real> steep) {
    auto fits = is_finite(score) | (steep.bottom == 0);
    auto log_score =
        log(abs(where(fits, score, steep.top))) - log(where(fits, Lanes<Real>(1), steep.bottom));
    auto size = exp((log_density + log_score) + log(abs(cotangent)));
    return zero_if<Real>(score == 0, flip_sign(size, to_bits(score) ^ to_bits(cotangent)));
}

// What turns a score into a gradient: the cotangent, and unless `is_log` the density too.
template <class Real> struct Weight {
    using L = Lanes<Real>;
    // Where x is supported, the parameters are good and the cotangent is not 0.
    Mask<Real> counted;
    L cotangent, log_density, density, value;
    // Whether `value` times a finite score is the gradient in every lane.
    bool is_log, is_ordinary;

    AR_INLINE void of_logarithm(Mask<Real> where_counted, L given) {
        counted = where_counted, value = given;
        is_log = true, is_ordinary = false;
    }
    AR_INLINE void of_density(Mask<Real> where_counted, L given, L logarithm, L exponential) {
        counted = where_counted, value = given * exponential;
        cotangent = given, log_density = logarithm, density = exponential;
        is_log = false, is_ordinary = all(counted & fits());
    }
    AR_INLINE Mask<Real> fits() const {
        return (density >= Real(Format<Real>::least_normal)) & is_regular<Real>(abs(value));
    }
    AR_INLINE bool simply_multiplies(L score) const { return is_ordinary && all(is_finite(score)); }

    // A point of weight 0 gives `otherwise`, even where its score is infinite.
    template <class Steep> AR_INLINE L times(L score, L otherwise, Steep steep) const {
        L term = where(counted & (value != 0), score * value, otherwise);
        if (is_log) return term;
        // No score or cotangent brings a density below this back into the range of the floats.
        constexpr int negligible = is_double<Real> ? -3000 : -400;
        Mask<Real> far = counted & (log_density > negligible) & !(fits() & is_finite(score));
        if (!any(far)) return term;
        return where(far, product_by_logarithms<Real>(cotangent, log_density, score, steep()),
                     term);
    }
};

// A density specialises this with OfValue and OfGradients. The option is 1 for the logarithm.
template <template <class> class D, class Real> struct KernelsOf;

template <template <class> class D, class Real>
using logpdf = Variant<typename KernelsOf<D, Real>::OfValue, 1>;
template <template <class> class D, class Real>
using pdf = Variant<typename KernelsOf<D, Real>::OfValue, 0>;
template <template <class> class D, class Real>
using logpdf_vjp = Variant<typename KernelsOf<D, Real>::OfGradients, 1>;
template <template <class> class D, class Real>
using pdf_vjp = Variant<typename KernelsOf<D, Real>::OfGradients, 0>;

}  // namespace ar::densities
