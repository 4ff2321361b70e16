// The beta density, whose normaliser is DLMF 5.12.1.
#pragma once

#include "common/components.h"

namespace ar::densities {

template <class Real> struct beta : Density<Real, 2> {
    using L = Lanes<Real>;
    static constexpr int cancellation_limit = 6;
    Concentration<Real> concentration;
    Component<Real> first, second;

    AR_INLINE L a() const { return this->parameter[0]; }
    AR_INLINE L b() const { return this->parameter[1]; }

    AR_INLINE Mask<Real> check() const { return (a() > 0) & (b() > 0) & is_finite(a() + b()); }
    AR_INLINE void prepare(u32 changed, u32 wanted) {
        concentration.prepare(a() + b(), wanted & (wants_first | wants_second));
        if (wanted & wants_value) {
            if (changed & first_changed) first.factor.prepare(a());
            if (changed & second_changed) second.factor.prepare(b());
            this->log_normaliser = (concentration.log_normaliser(2) + first.factor.at_centre) +
                                   second.factor.at_centre;
        }
        if (wanted & wants_first) first.prepare_score(concentration, a(), b());
        if (wanted & wants_second) second.prepare_score(concentration, b(), a());
    }

    AR_INLINE Mask<Real> supports(L x) const { return (x >= 0) & (x <= 1); }
    AR_INLINE L log_density(L x) const {
        L residual = binomial_residual<Real>(a(), b(), x);
        return first.log_kernel(concentration, x, residual, [&]() AR_LAMBDA { return log(x); }) +
               second.log_kernel(concentration, 1 - x, -residual,
                                 [&]() AR_LAMBDA { return log(1 - x); }) +
               this->log_normaliser;
    }

    template <class Give> AR_INLINE void scores(L x, u32 wanted, Give give) const {
        L residual = binomial_residual<Real>(a(), b(), x);
        if (wanted & wants_x) {
            // (a - 1)(1 - x) - (b - 1) x cancels near the mode, where the residual does not.
            L top = where((a() < 2) | (b() < 2), fma(a() - 1, 1 - x, (1 - b()) * x),
                          residual + (2 * x - 1));
            L score = top / abs(x * (1 - x));
            // With a or b at 1, a factor cancels from that quotient, and may be 0.
            if (any((a() == 1) | (b() == 1)))
                score = where((a() == 1) | (b() == 1),
                              power_score<Real>(a(), x) - power_score<Real>(b(), 1 - x), score);
            give(0, score);
        }
        // On an edge the logarithm wins, even if the inverse of a shape has overflowed.
        L lowest = -infinity<Real>();
        if (wanted & wants_first)
            give(1, where(x == 0, lowest, first.score_in_shape(a(), x, residual)));
        if (wanted & wants_second)
            give(2, where(x == 1, lowest, second.score_in_shape(b(), 1 - x, -residual)));
    }

    AR_INLINE L boundary_derivative(L x) const {
        return power_derivative_at_zero<Real>(x == 0, a() - 1, fma(b(), b(), b())) -
               power_derivative_at_zero<Real>(x == 1, b() - 1, fma(a(), a(), a()));
    }

    static AR_INLINE Quotient<Real> steep_score(int i, L x, const L* parameter) {
        L a = parameter[0], b = parameter[1];
        if (i == 0) return {fma(a - 1, 1 - x, (1 - b) * x), abs(x * (1 - x))};
        return i == 1 ? steep_score_in_shape<Real>(x, a, b)
                      : steep_score_in_shape<Real>(1 - x, b, a);
    }
};

}  // namespace ar::densities
