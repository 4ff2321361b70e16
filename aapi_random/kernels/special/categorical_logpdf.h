// The logarithm of a category's probability at (x, weights). Unlike the generated kernel, it takes
// the logarithms of a row once for all the points that share it.
#pragma once

#include "../map.h"
#include "../math/elementary.h"

namespace ar::special {

template <class Real> struct categorical_logpdf : Map<2, 1> {
    using L = Lanes<Real>;
    static constexpr u32 core_inputs = 0b10, prepared_inputs = 0b10;
    struct Entry {
        L log_p;
    };
    // `log_total` is that of the weights over the largest, and NaN for a bad row.
    L largest, log_total;

    template <class Row> AR_INLINE void prepare(Row& row) {
        L running = 0;
        row.each([&](Mask<Real> live)
                     AR_LAMBDA { running = where(live, max(running, row.input(1)), running); });
        largest = row.largest(running);
        CompensatedSum<Real> total;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            L weight = where(row.input(1) >= 0, row.input(1) / largest, not_a_number<Real>());
            total.add(where(live, weight, 0));
        });
        row.merge(total);
        log_total = log1p((total.high - 1) + total.low);
    }

    template <class Row> AR_INLINE void evaluate(Row& row) const {
        L x = row.input(0), found = -infinity<Real>();
        auto make = [&](Entry& made) AR_LAMBDA {
            L weight = row.input(1) / largest, log_weight = log(weight);
            Mask<Real> is_tiny = (weight < Real(Format<Real>::least_normal)) & (row.input(1) > 0);
            if (any(is_tiny))
                log_weight = where(is_tiny, log(row.input(1)) - log(largest), log_weight);
            made.log_p = log_weight - log_total;
        };
        row.each([&](Mask<Real> live) AR_LAMBDA {
            found = where(live & (row.index() == x), row.prepared(make).log_p, found);
        });
        found = row.largest(found);
        row.emit(0, where((x == x) & (log_total == log_total), found, not_a_number<Real>()));
    }
};

}  // namespace ar::special
