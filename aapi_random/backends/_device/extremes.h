// One thread's share of the search for an array's least and largest element.
#pragma once

#include "map.h"

namespace ar {

template <class Stored> AR_INLINE auto comparable(Stored stored) {
    if constexpr (is_half<Stored>) return stored.value();
    else if constexpr (same_type<Stored, Boolean>) return stored.bits;
    else return stored;
}

// Takes every `parts`-th element. `layout` is the shape and then the strides. A NaN stays.
template <int rank, class Stored>
AR_INLINE void find_extremes(i64 thread, i64 parts, i64 size, const i64* layout, Stored* lows,
                             Stored* highs, Stored* least, Stored* largest) {
    i64 offset = maps::Index<rank>::of(layout, thread).offset(layout + rank);
    Stored low = lows[offset], high = highs[offset];
    for (i64 at = thread + parts; at < size; at += parts) {
        offset = maps::Index<rank>::of(layout, at).offset(layout + rank);
        auto below = comparable<Stored>(lows[offset]), above = comparable<Stored>(highs[offset]);
        if (below < comparable<Stored>(low) || below != below) low = lows[offset];
        if (above > comparable<Stored>(high) || above != above) high = highs[offset];
    }
    least[thread] = low, largest[thread] = high;
}

}  // namespace ar
