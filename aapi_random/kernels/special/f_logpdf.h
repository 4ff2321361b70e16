// The logarithm of the F density at (x, dfnum, dfden).
#pragma once

#include "beta/point.h"

namespace ar::special {

template <class Real> struct f_logpdf : Map<3, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b110;
    L a, b, odds, peak, log_factor;
    // Where the textbook's terms are too small to cancel.
    Mask<Real> is_plain;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        L dfnum = at.input(1), dfden = at.input(2);
        set(dfnum, dfden);
        if (densities::as_usual((a + a == dfnum) & (b + b == dfden))) return;
        // Where halving rounds a df, the density is proportional to a b / (a + b).
        L first = dfnum / (a + a), second = dfden / (b + b);
        L loss = log(first) - log1p((first / second - 1) * (a / (a + b)));
        peak = peak + loss, log_factor = log_factor + loss;
    }
    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, log_density(at.input(0)));
    }

    AR_LARGE void set(L dfnum, L dfden) {
        using densities::is_positive;
        Mask<Real> valid = is_positive<Real>(dfnum) & is_positive<Real>(dfden);
        a = where(valid, betas::half_of<Real>(dfnum), not_a_number<Real>());
        b = betas::half_of<Real>(dfden), odds = a / b, peak = betas::log_peak<Real>(a, b);
        log_factor = fma(a + b, log1p(odds), peak);
        is_plain = (a < (is_double<Real> ? 64 : 6)) & (odds < 64) & (odds > Real(1e-20f));
    }

    AR_INLINE L log_density(L x) const {
        L u = odds * x, value = 0;
        Mask<Real> usual =
            is_plain & densities::is_regular<Real>(u) & densities::is_regular<Real>(x);
        if (any(usual)) {
            auto parts = Factored<Real>::of(1 + u);
            parts.fraction = where(parts.exponent == 0, u, parts.fraction);
            value = fma(-(a + b), parts.log(), fma(a - 1, Factored<Real>::of(x).log(), log_factor));
        }
        return densities::as_usual(usual) ? value : where(usual, value, by_deviance(x));
    }

  private:
    AR_LARGE L by_deviance(L x) const {
        auto point = betas::Point<Real>::of(a, b, x, betas::Form::ratio);
        L value = (peak - point.deviance()) - log(x);
        if (all(densities::is_positive<Real>(x))) return value;
        L edge = where((x == 0) & (a <= 1), where(a < 1, infinity<Real>(), 0), -infinity<Real>());
        return where(densities::is_positive<Real>(x), value,
                     densities::value_outside<Real>(a > 0, x, edge));
    }
};

}  // namespace ar::special
