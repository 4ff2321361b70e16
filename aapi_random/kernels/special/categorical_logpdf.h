// The logarithm of a category's probability at (x, p), or with the option at (x, logits).
#pragma once

#include "../map.h"
#include "elementary/density.h"

namespace ar::special {

template <class Real> struct Category : Map<2, 1> {
    using L = Lanes<Real>;
    static constexpr u32 core_inputs = 0b10, prepared_inputs = 0b10;
    struct Entry {
        L log_share;
    };
    // For a bad row, `log_total` is NaN. It is that of the weights over the largest.
    L peak, log_total;

    template <class Row> AR_INLINE void prepare(Row& row) {
        L running = -infinity<Real>();
        row.each([&](Mask<Real> live)
                     AR_LAMBDA { running = where(live, max(running, row.input(1)), running); });
        peak = row.largest(running);
        CompensatedSum<Real> total;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            L given = row.input(1);
            // An underflow would be slow.
            auto is_lost = given - peak < (is_double<Real> ? -746 : -105);
            L weight = row.option ? where(is_lost, L(0), exp(where(is_lost, L(0), given - peak)))
                                  : where(given >= 0, given / peak, not_a_number<Real>());
            total.add(where(live, weight, 0));
        });
        row.merge(total);
        log_total = log1p((total.high - 1) + total.low);
    }

    template <class Row> AR_INLINE void evaluate(Row& row) const {
        L x = row.input(0), found = -infinity<Real>();
        auto make = [&](Entry& made) AR_LAMBDA {
            L given = row.input(1);
            made.log_share =
                (row.option ? given - peak : densities::log_ratio<Real>(given, peak)) - log_total;
        };
        row.each([&](Mask<Real> live) AR_LAMBDA {
            found = where(live & (row.index() == x), row.prepared(make).log_share, found);
        });
        found = row.largest(found);
        row.emit(0, where((x == x) & (log_total == log_total), found, not_a_number<Real>()));
    }
};

template <class Real> using categorical_logpdf = Variant<Category<Real>, 0>;

}  // namespace ar::special
