// The log-probability of a sample from an urn, at (x, colors, nsample): binomials of one chance,
// over that of their sum. That chance is near their modes.
#pragma once

#include "../densities/common/saddle_point.h"
#include "../map.h"

namespace ar::special {

template <class Real> struct multivariate_hypergeometric_logpdf : Map<3, 1> {
    using L = Lanes<Real>;
    static constexpr u32 core_inputs = 0b11, prepared_inputs = 0b110;
    struct Entry {
        L error;
    };
    // `total` is NaN for bad parameters. What is left behind has the same law, so `drawn` is the
    // lesser of that and the sample.
    L total, drawn, chance, of_sum;

    static AR_INLINE Mask<Real> is_population(L x) {
        return densities::is_count<Real>(x) & (x <= Real(0x1p61f));
    }
    static AR_INLINE L error_of(L k) { return densities::count_stirling_error<Real>(k, 1 / k); }

    // Given error_of(n).
    static AR_LARGE L log_binomial(L k, L n, L p, L error) {
        using namespace densities;
        L rest = n - k, inverse = 1 / k, inverse_rest = 1 / rest, residual = fma(n, -p, k);
        L errors =
            count_stirling_error<Real>(k, inverse) + count_stirling_error<Real>(rest, inverse_rest);
        L coefficient = fma(log_regular(inverse + inverse_rest), Real(0.5),
                            (error - log_root_two_pi<Real>)-errors);
        return zero_if<Real>((k == 0) | (rest == 0), coefficient) -
               (binomial_deviance<Real>(k, inverse, residual, n, p) +
                binomial_deviance<Real>(rest, inverse_rest, -residual, n, 1 - p));
    }

    // That no marked item is drawn, with Stirling's large terms merged.
    static AR_LARGE L log_none_marked(L marked, L drawn, L total) {
        L whole = total + 1, neither = whole - marked - drawn;
        L errors = (error_of(neither + marked) - error_of(whole)) +
                   (error_of(neither + drawn) - error_of(neither));
        return (neither - Real(0.5)) * log1p(marked / whole * (drawn / neither)) +
               drawn * log1p(-marked / whole) + marked * log1p(-drawn / whole) + errors;
    }

    template <class Row> AR_INLINE void prepare(Row& row) {
        CompensatedSum<Real> sum;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            L colour = row.input(1);
            sum.add(where(live, where(is_population(colour), colour, not_a_number<Real>()), 0));
        });
        row.merge(sum);
        L n = row.input(2);
        total = where(is_population(n) & (n <= sum.high), sum.high, not_a_number<Real>());
        drawn = min(n, total - n);
        chance = where(drawn > 0, drawn / total, 0);
        of_sum = log_binomial(drawn, total, chance, error_of(total));
    }

    template <class Row> AR_INLINE void evaluate(Row& row) const {
        L n = row.input(2), most = 0;
        auto make = [&](Entry& made) AR_LAMBDA { made.error = error_of(row.input(1)); };
        CompensatedSum<Real> counted, terms, absent;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            L x = row.input(0), colour = row.input(1);
            Mask<Real> fits = densities::is_count<Real>(x) & (x <= colour);
            counted.add(where(live, where(fits | (x != x), x, infinity<Real>()), 0));
            L k = where(live & fits, where(drawn < n, colour - x, x), 0);
            terms.add(where(live, log_binomial(k, colour, chance, row.prepared(make).error), 0));
            absent.add(where(live & (k == 0), colour, 0));
            most = max(most, k);
        });
        row.merge(counted);
        row.merge(terms);
        row.merge(absent);
        L found = (terms.high - of_sum) + terms.low;
        // Only a sample of one colour can be nearly certain, and then those terms cancel.
        Mask<Real> is_likely = (row.largest(most) == drawn) & (absent.high * drawn < total / 4);
        if (any(is_likely))
            found = where(is_likely, log_none_marked(absent.high, drawn, total), found);
        L outside = densities::value_outside<Real>(total == total, counted.high, -infinity<Real>());
        row.emit(
            0, where((total == total) & densities::adds_up<Real>(counted.high, n), found, outside));
    }
};

}  // namespace ar::special
