// The noncentral F distribution as a Poisson mixture, in a = dfnum / 2, b = dfden / 2 and
// mu = nonc / 2. special/_incomplete_beta/mixture.py explains the strides of its sums.
#pragma once

#include "point.h"

namespace ar::betas {

template <class Real> struct Mixture {
    using L = Lanes<Real>;
    L x, a, b, mu;

    // The density's terms have the quotient (a + b + j) z / ((a + j) (j + 1)).
    AR_INLINE L z() const { return mu / (1 + b / a / x); }

    AR_LARGE L peak() const {
        L gap = (z() - a) / 2, mean = sqrt(a + b) * sqrt(z());
        // Beside a huge b, z underflows where its product with b does not.
        if (Mask<Real> fits = is_finite(b / a / x); !as_usual(fits))
            mean = where(fits, mean, sqrt(1 + a / b) * sqrt(mu) * (sqrt(a) * sqrt(x)));
        L unit = max(abs(gap), mean);
        L root = unit * sqrt((gap / unit) * (gap / unit) + (mean / unit) * (mean / unit));
        return where(gap > 0, gap + root, where(mean > 0, mean * (mean / (root - gap)), 0));
    }

    // The point, for the beta distribution of term j.
    AR_INLINE Point<Real> component(L j) const {
        L ratio = where((a < 1) & (j > 0), a * x / (a + j), x * (a / (a + j)));
        return Point<Real>::of(a + j, b, ratio, Form::ratio);
    }

    // `log_component(point)` is the logarithm of what is mixed, from j = least on.
    template <class Component>
    AR_INLINE L log_sum(L peak, int least, Mask<Real> live, Component log_component) const {
        constexpr Real epsilon = Format<Real>::epsilon;
        L stride = where(peak > 40, floor(sqrt(peak / Real(4.5))), 1), first = 0, sum = 0, last = 0;
        // Large nodes are exact only as multiples of a power of 2, and huge ones not even so.
        stride = where(peak > 1 / (256 * epsilon),
                       from_bits<Real>(to_bits(stride) & infinity_bits<Real>), stride);
        Mask<Real> is_huge = peak > 1 / (256 * epsilon * epsilon);
        L centre = where(abs(peak - mu) < 8 * epsilon * mu, mu, peak);
        centre = max(floor(centre / stride) * stride, least), live = live & !is_huge;
        for (int i = 0; i < 128 && (i == 0 || any(live)); i++) {
            L j = fma(stride, Real(i % 2 ? -(i + 1) / 2 : i / 2), centre), count = max(j, least);
            L logarithm = log_component(component(count)) + log_poisson(count);
            if (i == 0) first = logarithm;
            L term = where(live & (j >= least), exp(min(logarithm - first, 64)), 0);
            sum = sum + term;
            live = live & (term + last > sum * (epsilon / 8)), last = term;
        }
        L width = where(is_huge, sqrt(centre) * Real(2.5066282746310002), sum * stride);
        return where(is_finite(first), first + log(width), first);
    }

  private:
    AR_LARGE L log_poisson(L j) const {
        L deviance = betas::deviance<Real>(j, j - mu, mu / j, (mu - j) / j,
                                           [&]() AR_LAMBDA { return log(mu) - log(j); });
        L remainder = fma(log(j), Real(0.5), stirling_error(j) + log_root_two_pi<Real>);
        return -(deviance + where(j == 0, L(0), remainder));
    }
};

}  // namespace ar::betas
