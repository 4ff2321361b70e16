// The beta density.
#pragma once

#include "../shares.h"

namespace ar::densities {

template <class Real> struct beta : Density<Real, 2> {
    using L = Lanes<Real>;
    static constexpr int cancellation_limit = 6;
    Whole<Real> whole;
    Share<Real> first, second;

    AR_INLINE L a() const { return this->parameter[0]; }
    AR_INLINE L b() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return (a() > 0) & (b() > 0) & is_finite(a() + b()); }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        whole.prepare(a() + b(), wanted & (wants_first | wants_second));
        if (wanted & wants_value) {
            if (changed & first_changed) first.factor.prepare(a());
            if (changed & second_changed) second.factor.prepare(b());
            this->level =
                (whole.log_normaliser(2) + first.factor.at_pivot) + second.factor.at_pivot;
        }
        if (wanted & wants_first) first.prepare_slope(whole, a(), b());
        if (wanted & wants_second) second.prepare_slope(whole, b(), a());
    }

    AR_INLINE Mask<Real> supports(L x) const { return (x >= 0) & (x <= 1); }
    AR_INLINE L log_density(L x) const {
        L surplus = share_surplus<Real>(a(), b(), x);
        return first.fall(whole, x, surplus, [&]() AR_LAMBDA { return log(x); }) +
               second.fall(whole, 1 - x, -surplus, [&]() AR_LAMBDA { return log(1 - x); }) +
               this->level;
    }

    template <class Give> AR_INLINE void slopes(L x, u32 wanted, Give give) const {
        L surplus = share_surplus<Real>(a(), b(), x);
        if (wanted & wants_x) {
            // (a - 1)(1 - x) - (b - 1) x cancels near the mode, where the surplus does not.
            L top = where((a() < 2) | (b() < 2), fma(a() - 1, 1 - x, (1 - b()) * x),
                          surplus + (2 * x - 1));
            L slope = top / abs(x * (1 - x));
            // With a or b at 1, a factor cancels from that quotient, and may be 0.
            if (any((a() == 1) | (b() == 1)))
                slope = where((a() == 1) | (b() == 1),
                              power_slope<Real>(a(), x) - power_slope<Real>(b(), 1 - x), slope);
            give(0, slope);
        }
        if (wanted & wants_first) give(1, first.slope_in_shape(a(), x, surplus));
        if (wanted & wants_second) give(2, second.slope_in_shape(b(), 1 - x, -surplus));
    }

    AR_INLINE L rise(L x) const {
        return rise_from_edge<Real>(x == 0, a() - 1, fma(b(), b(), b())) -
               rise_from_edge<Real>(x == 1, b() - 1, fma(a(), a(), a()));
    }
};

}  // namespace ar::densities
