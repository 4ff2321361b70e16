// Memory that the next tile will use, fetched a little at a time while this one computes.
#pragma once

#include <cstdint>

#include "kernels/portability.h"

namespace ar {

class Lookahead {
  public:
    static constexpr int most_ranges = 6;

    // A range may lie outside its array, since a prefetch never faults.
    void add(std::uintptr_t start, i64 bytes) { ranges[count++] = {start, start + bytes}; }

    template <int lines> AR_INLINE void fetch() {
        for (Range* range = ranges; range < ranges + count; range++) {
            if (range->next >= range->end) continue;
            auto next = reinterpret_cast<const char*>(range->next);
            AR_UNROLL for (int i = 0; i < lines; i++) __builtin_prefetch(next + 64 * i, 0, 2);
            range->next += 64 * lines;
        }
    }

  private:
    struct Range {
        std::uintptr_t next, end;
    } ranges[most_ranges];
    int count = 0;
};

}  // namespace ar
