// The log-probability of the logarithmic series distribution.
#pragma once

#include "../densities/common/kernels.h"
#include "../widest.h"

namespace ar::special {

// Inputs: k and p.
template <class Real> struct LogSeriesLogDensity : Map<2, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 2;
    L log_p, log_first;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L p = at.input(1);
        // Against k = 1. The square of a tiny p would underflow.
        L odds = where(p < Real(1e-17f), Real(0.5) * p, -log_minus_excess(1 - p, -p) / p);
        log_p = log(p), log_first = -log1p(odds);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L k = at.input(0), p = at.input(1);
        Mask<Real> valid = (p >= 0) & (p < 1);
        L value = where(k == 1, log_first, fma(k - 1, log_p, log_first - log_regular(k)));
        at.emit(0, where(valid & densities::is_count<Real>(k) & (k > 0), value,
                         densities::value_outside<Real>(valid, k, -infinity<Real>())));
    }
};

template <class Real> using logseries_log_density = InWidestFloat<LogSeriesLogDensity, Real>;

}  // namespace ar::special
