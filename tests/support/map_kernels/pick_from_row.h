// From an index, a row of logits and a temperature: the log-probability of the index, and its
// gradient in the logits over the temperature.
#pragma once

#include "kernels/map.h"
#include "kernels/math/elementary.h"

namespace ar::special {

template <class Real> struct pick_from_row : Map<3, 2> {
    using L = Lanes<Real>;
    static constexpr u32 core_inputs = 0b010, prepared_inputs = 0b110, core_outputs = 0b10;
    struct Entry {
        L log_probability;
    };
    L peak, log_sum;

    template <class Row> static AR_INLINE L logit(Row& row) { return row.input(1) / row.input(2); }

    template <class Row> AR_INLINE void prepare(Row& row) {
        L running = -infinity<Real>();
        row.each([&](Mask<Real> live)
                     AR_LAMBDA { running = where(live, max(running, logit(row)), running); });
        peak = row.largest(running);
        CompensatedSum<Real> sum;
        row.each([&](Mask<Real> live)
                     AR_LAMBDA { sum.add(where(live, exp(logit(row) - peak), 0)); });
        row.merge(sum);
        log_sum = log(sum.high);
    }

    template <class Row> AR_INLINE void evaluate(Row& row) const {
        CompensatedSum<Real> picked;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            auto make = [&](Entry& made) AR_LAMBDA { made = {(logit(row) - peak) - log_sum}; };
            L own = row.prepared(make).log_probability;
            Mask<Real> is_picked = live & (row.index() == row.input(0));
            picked.add(where(is_picked, own, 0));
            if (row.wanted & 2) row.emit(1, where(is_picked, L(1), 0) - exp(own));
        });
        row.merge(picked);
        if (row.wanted & 1) row.emit(0, picked.high);
    }
};

}  // namespace ar::special
