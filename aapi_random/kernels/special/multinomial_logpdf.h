// The multinomial log-probability at (x, n, pvals, how far their sum may be from 1), or at
// (x, n, logits): Poisson counts with the means n p, over the Poisson of their sum.
#pragma once

#include "../densities/common/saddle_point.h"
#include "../map.h"

namespace ar::special {

template <class Real, bool by_logits> struct Multinomial : Map<by_logits ? 3 : 4, 1> {
    using L = Lanes<Real>;
    static constexpr u32 core_inputs = 0b101, prepared_inputs = 0b110;
    struct Entry {
        L p;
    };
    // `excess` is the weights' sum less 1, and NaN for bad parameters.
    L peak, excess, of_trials;

    // log(k!) - (k log k - k).
    static AR_LARGE L remainder(L k, L inverse) {
        L error = densities::count_stirling_error<Real>(k, inverse);
        return densities::zero_if<Real>(
            k == 0, fma(log_regular(k), Real(0.5), error + log_root_two_pi<Real>));
    }

    AR_INLINE L weight(L given) const {
        if constexpr (by_logits) return exp(given - peak);
        else return where((given >= 0) & (given <= 1), given, not_a_number<Real>());
    }

    template <class Row> AR_INLINE void prepare(Row& row) {
        L n = row.input(1);
        if constexpr (by_logits) {
            L running = -infinity<Real>();
            row.each([&](Mask<Real> live)
                         AR_LAMBDA { running = where(live, max(running, row.input(2)), running); });
            peak = row.largest(running);
        }
        CompensatedSum<Real> sum;
        row.each([&](Mask<Real> live) AR_LAMBDA { sum.add(where(live, weight(row.input(2)), 0)); });
        row.merge(sum);
        excess =
            where(densities::is_count<Real>(n), (sum.high - 1) + sum.low, not_a_number<Real>());
        of_trials = remainder(n, 1 / n);
    }

    template <class Row> AR_INLINE void evaluate(Row& row) const {
        L n = row.input(1);
        auto make = [&](Entry& made) AR_LAMBDA {
            made.p = by_logits ? weight(row.input(2)) / (1 + excess) : row.input(2);
        };
        CompensatedSum<Real> counted, terms;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            L k = row.input(0), given = row.input(2), p = row.prepared(make).p;
            Mask<Real> possible = given > (by_logits ? -infinity<Real>() : Real(0));
            Mask<Real> fits = densities::is_count<Real>(k) & (possible | (k == 0));
            counted.add(where(live, where(fits | (k != k), k, infinity<Real>()), 0));
            k = where(fits, k, 0);
            L inverse = 1 / k, residual = fma(n, -p, k);
            // A probability near 1 has lost the digits of its rest.
            if constexpr (by_logits)
                residual = where(p > Real(0.5), fma(n, excess / (1 + excess), k - n), residual);
            auto far_log = [&]() AR_LAMBDA {
                return (by_logits ? (given - peak) - log1p(excess) : log(p)) + log(n * inverse);
            };
            terms.add(where(live, remainder(k, inverse), 0));
            L deviance = densities::deviance<Real>(k, residual, n * inverse * p,
                                                   -residual * inverse, far_log);
            terms.add(where(live, deviance, 0));
        });
        row.merge(counted);
        row.merge(terms);
        L found = (of_trials - terms.high) - terms.low;
        // A compensated sum is NaN once a deviance has overflowed.
        found = where(found == found, found, -infinity<Real>());
        Mask<Real> valid = excess == excess;
        if constexpr (!by_logits)
            found = fma(n, excess, found), valid = abs(excess) <= row.input(3);
        L outside = densities::value_outside<Real>(valid, counted.high, -infinity<Real>());
        row.emit(0, where(valid & densities::adds_up<Real>(counted.high, n), found, outside));
    }
};

template <class Real> using multinomial_logpdf = Multinomial<Real, false>;

}  // namespace ar::special
