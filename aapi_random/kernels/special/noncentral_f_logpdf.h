// The logarithm of the noncentral F density at (x, dfnum, dfden, nonc).
#pragma once

#include "../widest.h"
#include "beta/mixture.h"
#include "f_logpdf.h"

namespace ar::special {

template <class Real> struct NoncentralFLogpdf : Map<4, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b110;
    f_logpdf<Real> central;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        central.set(at.input(1), at.input(2));
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, log_density(at.input(0), at.input(3)));
    }

  private:
    AR_LARGE L log_density(L x, L nonc) const {
        L mu = nonc / 2;
        betas::Mixture<Real> mixture = {x, central.a, central.b, mu};
        L a = central.a, b = central.b, z = mixture.z();
        L value = where(densities::is_non_negative<Real>(nonc), central.log_density(x) - mu,
                        not_a_number<Real>());
        Mask<Real> live = densities::is_positive<Real>(x) & (mu > 0) & (value == value);
        // The terms still grow at j if (a + b + j) z exceeds j (a + j).
        constexpr int most = is_double<Real> ? 160 : 16;
        Mask<Real> is_short = ((a + b + most) * z < most * (a + most)) & (a > Real(1e-12f));
        // Beside a huge shape, z may have underflowed, and the series' factors overflow.
        is_short = is_short & (a + b < Real(1e30f));
        value = where(live, value + log(kummer(a, b, z, live & is_short)), value);
        live = live & !is_short;
        if (!any(live)) return value;
        auto of_logit = [](const betas::Point<Real>& point) AR_LAMBDA {
            return betas::log_peak<Real>(point.a, point.b) - point.deviance();
        };
        return where(live, mixture.log_sum(mixture.peak(), 0, live, of_logit) - log(x), value);
    }

    // Kummer's function M(a + b, a, z) (DLMF 13.2.2).
    static AR_INLINE L kummer(L a, L b, L z, Mask<Real> live) {
        L term = 1, sum = 1, top = (a + b) * z;
        for (int j = 0; j < 400 && any(live); j += 2) {
            L first = fma(z, Real(j), top), second = fma(z, Real(j + 1), top);
            L bottom = (a + Real(j + 1)) * Real(j + 2);
            L part = term * (first / ((a + Real(j)) * Real(j + 1)));
            term = part * (second / bottom);
            sum = where(live, sum + (part + term), sum);
            live = live & (term > sum * Real(Format<Real>::epsilon));
        }
        return sum;
    }
};

template <class Real> using noncentral_f_logpdf = InWidestFloat<NoncentralFLogpdf, Real>;

}  // namespace ar::special
