// The logarithm of a Bernoulli trial's probability at (x, p), or with the option at (x, logits).
#pragma once

#include "../map.h"
#include "../math/elementary.h"

namespace ar::special {

template <class Real> struct Trial : Map<2, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b10;
    // At 0, at 1 and elsewhere. They are NaN for a bad parameter.
    L failure, success, outside;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L given = at.input(1), nan = not_a_number<Real>();
        if (at.option) {
            L rest = log1p(exp(-abs(given)));
            failure = min(-given, 0) - rest, success = min(given, 0) - rest;
        } else {
            given = where((given >= 0) & (given <= 1), given, nan);
            failure = log1p(-given), success = log(given);
        }
        outside = where(given == given, -infinity<Real>(), nan);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L x = at.input(0);
        at.emit(0, where(x == 1, success, where(x == 0, failure, where(x == x, outside, x))));
    }
};

template <class Real> using bernoulli_logpdf = Variant<Trial<Real>, 0>;

}  // namespace ar::special
