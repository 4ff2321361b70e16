// An index for each row of weights: how many of the row's running sums are at most u times the
// last, for a uniform u on [0, 1). "categorical.p" takes weights, and "categorical.logits" their
// logarithms.
//
// The weights are scaled so that the largest is 1, and each is split into two parts on fixed grids.
// Both parts' sums are then exact, so a driver may add them in any order, and no error builds up
// along a row. A row of fewer than 2^n weights keeps each to 2^(2n - 106).
#pragma once

#include "../math/elementary.h"

namespace ar {

// A weight, or a sum of them.
template <class T> struct SplitWeight {
    T coarse, fine;

    AR_INLINE SplitWeight operator+(const SplitWeight& other) const {
        return {coarse + other.coarse, fine + other.fine};
    }
    AR_INLINE T rounded() const { return coarse + fine; }
};

struct Categories {
    bool are_logits;
    // Adding these rounds to the two grids.
    double coarse_rounder, fine_rounder;

    static AR_INLINE Categories of(bool are_logits, i64 length) {
        double bound = 2;
        for (; length > 1; length /= 2) bound *= 2;
        return {are_logits, bound, bound * bound * 0x1.8p-53};
    }

    // What weight() needs of a row's largest entry.
    AR_INLINE Lanes<double> reference(Lanes<double> peak) const {
        return are_logits ? peak : 1 / max(peak, Format<double>::least_normal);
    }

    // NaN for a bad entry, so that a row is good if its total is positive.
    AR_INLINE SplitWeight<Lanes<double>> weight(Lanes<double> x, Lanes<double> reference) const {
        // exp(-80) rounds to 0 on any grid.
        auto whole = are_logits ? Exponentiated<double>::of(max(x - reference, -80)).value()
                                : where(x >= 0, x * reference, not_a_number<double>());
        auto coarse = (whole + coarse_rounder) - coarse_rounder;
        return {coarse, ((whole - coarse) + fine_rounder) - fine_rounder};
    }
};

}  // namespace ar
