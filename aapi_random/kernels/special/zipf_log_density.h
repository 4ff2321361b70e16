// The Zipf log-probability.
#pragma once

#include "../densities/common/kernels.h"
#include "zeta_remainder.h"

namespace ar::special {

// Inputs: k and a.
template <class Real> struct ZipfLogDensity : Map<2, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 2;
    L log_zeta;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L a = at.input(1);
        L scaled = fma(ZetaRemainder<Real>::value(a, 2), Real(0.5), 1 / (a - 1));
        log_zeta = log1p(exp((1 - a) * (log2_high<Real> + log2_low<Real>)) * scaled);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        L k = at.input(0), a = at.input(1);
        Mask<Real> valid = (a > 1) & is_finite(a);
        at.emit(0, where(valid & densities::is_count<Real>(k) & (k > 0),
                         fma(-a, log_regular(k), -log_zeta),
                         densities::value_outside<Real>(valid, k, -infinity<Real>())));
    }
};

template <class Real> using zipf_log_density = InWidestFloat<ZipfLogDensity, Real>;

}  // namespace ar::special
