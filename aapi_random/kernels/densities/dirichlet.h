// The Dirichlet density, whose point is a row of shares.
//
// A driver gives the row as an object with:
//   length             the number of shares
//   each(visit)        calls visit(x, alpha, live) along the row; lanes not `live` are padding
//   merge(sum)         makes a sum over each() whole, where the lanes hold parts of one row
//   share(prepare)     within each(): prepare()'s result, perhaps kept from an earlier row
//   emit(i, term)      within each(): takes a term of the gradient in x (0) or in alpha (1)
#pragma once

#include "../shares.h"

namespace ar::densities {

template <class Real> struct dirichlet {
    using L = Lanes<Real>;
    using Prepared = Share<Real>;
    static constexpr bool whole_rows = true;

    // NaN if a parameter is bad.
    Sum<Real> total;
    Whole<Real> whole;
    L level;

    // `largest` is the largest float of the precision that was asked for.
    template <class Row> AR_INLINE void prepare(Row& row, u32 wanted, Real largest) {
        Sum<Real> sum;
        row.each([&](L, L alpha, Mask<Real> live) AR_LAMBDA {
            auto good = (alpha > 0) & (alpha <= largest * Real(0x1p-48f));
            sum.add(where(live, where(good, alpha, not_a_number<Real>()), 0));
        });
        row.merge(sum);
        total.high = sum.high;
        total.low = sum.low;
        whole.prepare(total.high, wanted & wants_first);
        if (wanted & wants_value) level = whole.log_normaliser(Real(row.length));
    }

    AR_INLINE L surplus(L x, L alpha) const {
        return fma(total.low, -x, fma(total.high, -x, alpha));
    }

    template <class Row> AR_INLINE decltype(auto) share(Row& row, L alpha, u32 wanted) const {
        return row.share([&](Prepared& made) AR_LAMBDA {
            if (wanted & wants_value) made.factor.prepare(alpha);
            if (wanted & wants_first)
                made.prepare_slope(whole, alpha, (total.high - alpha) + total.low);
        });
    }

    struct Point {
        Mask<Real> inside;
        // 0, or NaN if an input is. The log-density without its factors 0^(alpha - 1), and the sum
        // of their powers.
        L blank, regular, power;

        AR_INLINE L log_density() const {
            return where(power == 0, regular, -power * infinity<Real>());
        }
    };

    template <class Row> AR_INLINE Point survey(Row& row, u32 wanted, Real tolerance) const {
        Sum<Real> shares, factors, powers;
        row.each([&](L x, L alpha, Mask<Real> live) AR_LAMBDA {
            shares.add(where(live, where(x < 0, infinity<Real>(), x), 0));
            if (!(wanted & wants_value)) return;
            const Prepared& own = share(row, alpha, wanted);
            auto log_x = [&]() AR_LAMBDA { return zero_if<Real>(x == 0, log(x)); };
            L fall = own.fall(whole, x, surplus(x, alpha), log_x);
            factors.add(where(live, fall + own.factor.at_pivot, 0));
            if (!as_usual(x != 0)) powers.add(where(live & (x == 0), alpha - 1, 0));
        });
        row.merge(shares);
        L off_simplex = (shares.high - 1) + shares.low;
        Mask<Real> inside = (abs(off_simplex) <= tolerance) & (total.high > 0);
        Point point = {inside, filler<Real>(total.high > 0, shares.high, 0), 0, 0};
        if (wanted & wants_value) {
            row.merge(factors);
            row.merge(powers);
            point.regular = fma(whole.rate, off_simplex, factors.high + level);
            point.power = powers.high;
        }
        return point;
    }

    template <class Row> AR_INLINE L value(Row& row, bool is_log, Real tolerance) const {
        Point point = survey(row, wants_value, tolerance);
        L logarithm = where(point.inside, point.log_density(), point.blank - infinity<Real>());
        return is_log ? logarithm : exp(logarithm);
    }

    template <class Row>
    AR_INLINE void gradients(Row& row, L cotangent, bool is_log, u32 wanted, Real tolerance) const {
        Point point = survey(row, wanted, tolerance);
        Mask<Real> counted = point.inside & (cotangent != 0);
        L weight = is_log ? cotangent : cotangent * exp(point.log_density());
        Mask<Real> plain = counted & (weight != 0), rises = counted & (point.power > 0);
        bool any_rises = !is_log && any(rises);
        row.each([&](L x, L alpha, Mask<Real>) AR_LAMBDA {
            if (wanted & wants_x) {
                L other = point.blank;
                if (any_rises) {
                    L rise = rise_from_edge<Real>((x == 0) & (alpha > 1), point.power,
                                                  (alpha - 1) * exp(point.regular));
                    other = where(rises, cotangent * rise, other);
                }
                row.emit(0, where(plain, weight * power_slope<Real>(alpha, x), other));
            }
            if (wanted & wants_first) {
                L slope = share(row, alpha, wanted).slope_in_shape(alpha, x, surplus(x, alpha));
                row.emit(1, where(plain, weight * slope, point.blank));
            }
        });
    }
};

}  // namespace ar::densities
