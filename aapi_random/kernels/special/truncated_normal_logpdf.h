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
    bool has_remote;

    AR_INLINE Mask<Real> is_remote() const {
        return abs(slope) == TruncatedMoments<Real>::steepest;
    }

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L loc = at.input(1), scale = at.input(2), low = at.input(3), high = at.input(4);
        auto law = TruncatedMoments<Real>::of(loc, scale, low, high);
        Mask<Real> valid = is_finite(loc) & densities::is_positive<Real>(scale) & (low < high);
        mode = law.mode, slope = law.slope, has_remote = any(is_remote());
        at_mode = where(valid, -law.log_span, not_a_number<Real>());
        outside = where(valid, -infinity<Real>(), not_a_number<Real>());
        by_scale.prepare(scale);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0), step = by_scale.divide(x - mode);
        if (!densities::as_usual(is_finite(step)))
            step = where(is_finite(step), step, standardised<Real>(x, mode, at.input(2)));
        L value = fma(-step, fma(step, Real(0.5), slope), at_mode);
        if (__builtin_expect(has_remote, 0)) {
            // The mode in standard units is beyond the floats, and the law is exponential.
            L log_rate = log(abs(mode / 2 - at.input(1) / 2)) + Real(0.6931471805599453) -
                         2 * log(at.input(2));
            value = where(is_remote(), at_mode - exp(log(abs(x - mode)) + log_rate), value);
        }
        at.emit(0, where((x < at.input(3)) | (x > at.input(4)), outside, value));
    }
};

}  // namespace ar::special
