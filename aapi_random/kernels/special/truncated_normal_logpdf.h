// The log-density of a normal held to an interval, at (x, loc, scale, low, high).
#pragma once

#include "../densities/common/kernels.h"
#include "../math/truncated_moments.h"

namespace ar::special {

template <class Real> struct truncated_normal_logpdf : Map<5, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b11110;
    // For bad parameters, `outside` and `at_mode` are NaN.
    L mode, slope, at_mode, outside;
    densities::Divisor<Real> by_scale;
    // Where the mode in standard units is within the floats. Beyond, the law is exponential.
    Mask<Real> is_near;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L loc = at.input(1), scale = at.input(2), low = at.input(3), high = at.input(4);
        auto law = TruncatedMoments<Real>::of(loc, scale, low, high);
        Mask<Real> valid = is_finite(loc) & densities::is_positive<Real>(scale) & (low < high);
        mode = law.mode, slope = law.slope;
        is_near = abs(slope) != TruncatedMoments<Real>::steepest;
        at_mode = where(valid, -law.log_span, not_a_number<Real>());
        outside = where(valid, -infinity<Real>(), not_a_number<Real>());
        by_scale.prepare(scale);
        // A remote law then fails the test of its step, and needs none of its own.
        by_scale.inverse = where(is_near, by_scale.inverse, not_a_number<Real>());
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), step = by_scale.divide(x - mode);
        L value = fma(-step, fma(step, Real(0.5), slope), at_mode);
        if (!densities::as_usual(is_finite(step)))
            value = far_value(x, at.input(1), at.input(2), step);
        at.emit(0, where((x < at.input(3)) | (x > at.input(4)), outside, value));
    }

    AR_LARGE L far_value(L x, L loc, L scale, L step) const {
        L log_rate = log(abs(mode / 2 - loc / 2)) + Real(0.6931471805599453) - 2 * log(scale);
        step = where(is_finite(step), step, standardised<Real>(x, mode, scale));
        return where(is_near, fma(-step, fma(step, Real(0.5), slope), at_mode),
                     at_mode - exp(log(abs(x - mode)) + log_rate));
    }
};

}  // namespace ar::special
