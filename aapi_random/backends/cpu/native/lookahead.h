// Memory that will soon be used, fetched a little at a time during other work.
#pragma once

#include <cstdint>

#include "kernels/simd/portability.h"

namespace ar {

// For a loop that streams through memory a batch at a time.
template <class T> AR_INLINE void fetch_ahead_of(const T* batch) {
    if constexpr (lane_count<T> > 1)
        for (unsigned line = 0; line < sizeof(Lanes<T>); line += 64)
            __builtin_prefetch(reinterpret_cast<const char*>(std::uintptr_t(batch) + 2048 + line));
}

class Lookahead {
  public:
    static constexpr int most_ranges = 6;

    // A range may lie outside its array, since a prefetch never faults.
    void add(std::uintptr_t start, i64 bytes) {
        if (count < most_ranges) ranges[count++] = {start, start + bytes};
    }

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
