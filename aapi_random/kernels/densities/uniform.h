// The uniform density on [low, high].
#pragma once

#include "common/kernels.h"

namespace ar::densities {

template <class Real> struct uniform : Density<Real, 2> {
    using L = Lanes<Real>;
    static constexpr bool prepares_quickly = true;
    L inverse_width;

    AR_INLINE L low() const { return this->parameter[0]; }
    AR_INLINE L high() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const {
        return is_finite(low()) & is_finite(high()) & (low() < high());
    }
    AR_INLINE void prepare(u32, u32 wanted) {
        // A width that overflows is measured in units of 2.
        auto fits = is_finite(high() - low());
        L part = where(fits, L(1), Real(0.5)), width = fma(high(), part, -low() * part);
        if (wanted & wants_value)
            this->log_normaliser =
                where(fits, L(0), Real(-0.6931471805599453)) - quick_log<Real>(width);
        if (wanted & ~wants_value) inverse_width = part / width;
    }

    AR_INLINE Mask<Real> supports(L x) const { return (x >= low()) & (x <= high()); }
    AR_INLINE L log_density(L) const { return this->log_normaliser; }

    template <class Give> AR_INLINE void scores(L, u32 wanted, Give give) const {
        if (wanted & wants_x) give(0, 0, identically_zero);
        if (wanted & wants_first) give(1, inverse_width);
        if (wanted & wants_second) give(2, -inverse_width);
    }
};

}  // namespace ar::densities
