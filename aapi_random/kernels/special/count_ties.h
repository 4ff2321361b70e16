// Exact ties in a count's quantile, as in _generic/count_quantile.py.
#pragma once

#include "../math/elementary.h"

namespace ar::special {

// Whether q is the tail `before` a step, but for that tail's own error. `after` is the next tail.
template <class Real>
AR_INLINE Mask<Real> is_tie(Lanes<Real> q, Lanes<Real> before, Lanes<Real> after) {
    Lanes<Real> miss = abs(q - before), smaller = min(q, 1 - q);
    constexpr Real epsilon = Format<Real>::epsilon;
    // The widest allowance comes first, since it spares most calls the logarithm.
    Mask<Real> is_near = (miss <= (1 + 32 * 128) * epsilon * q) & (64 * miss < abs(after - before));
    if (!any(is_near)) return is_near;
    return is_near & (miss <= epsilon * (q + 32 * min(1 - log(smaller), 128) * smaller));
}

}  // namespace ar::special
