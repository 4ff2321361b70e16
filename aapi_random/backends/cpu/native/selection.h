// Lists of a tile's elements, so that a branch or a retry runs on full SIMD batches.
#pragma once

#include <array>

#include "column.h"

namespace ar {

// The places of the set bits of each byte, in order.
inline constexpr auto set_bit_places = [] {
    std::array<std::array<u16, 8>, 256> table{};
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, found = 0; bit < 8; bit++)
            if (byte >> bit & 1) table[byte][found++] = u16(bit);
    return table;
}();

struct Selection {
    u16 index[tile_size + 64];
    int count = 0;

    Selection() {}

    // Adds first + i for each set bit i of a batch. A table keeps it free of unpredictable
    // branches.
    template <class T> AR_INLINE void add(int first, u32 bits) {
        typedef u16 Places __attribute__((vector_size(16)));
        int end = count;  // A copy that the stores below cannot alias.
        for (int bit = 0; bit < lane_count<T>; bit += 8) {
            u32 byte = bits >> bit & 0xff;
            Places places;
            std::memcpy(&places, set_bit_places[byte].data(), sizeof places);
            places += u16(first + bit);
            std::memcpy(index + end, &places, sizeof places);
            end += __builtin_popcount(byte);
        }
        count = end;
    }

    // Drops the lanes that padded the last batch.
    void keep_below(int end) {
        while (count > 0 && index[count - 1] >= end) count--;
    }

    // Keeps the entries that `kept` lists by their place in this list.
    void narrow_to(const Selection& kept) {
        for (int i = 0; i < kept.count; i++) index[i] = index[kept.index[i]];
        count = kept.count;
    }

    template <class T> AR_LARGE Column<T> gather(const Column<T>& column) const {
        Column<T> part;
        if (column.shared) {
            part.share(column.values[0]);
        } else {
            for (int i = 0; i < count; i++) part.values[i] = column.values[index[i]];
            part.pad(count);
        }
        return part;
    }

    template <class T> AR_LARGE void scatter(const Column<T>& part, Column<T>& column) const {
        for (int i = 0; i < count; i++) column.values[index[i]] = part[i];
    }
};

// Which elements of a tile passed a test, a bit each.
template <class T> struct Verdicts {
    static constexpr u32 whole_batch = ~u32(0) >> (32 - lane_count<T>);
    u32 batches[tile_size / lane_count<T>];
    int count;
    bool any_passed = false, any_failed = false;

    template <class Test, class... U>
    AR_INLINE Verdicts(const Extent& tile, Test test, const Column<U>&... columns)
        : count((columns.shared && ...) ? 1 : tile.count) {
        u32 passed = 0, failed = 0;
        for (int i = 0; i < count; i += lane_count<T>) {
            u32 bits = batches[i / lane_count<T>] = lane_bits(test(columns.batch(i)...));
            u32 real = count - i < lane_count<T> ? (u32(1) << (count - i)) - 1 : whole_batch;
            passed |= bits & real;
            failed |= ~bits & real;
        }
        any_passed = passed;
        any_failed = failed;
    }

    AR_LARGE Selection select(bool passed) const {
        Selection selection;
        for (int i = 0; i < count; i += lane_count<T>)
            selection.add<T>(i, batches[i / lane_count<T>] ^ (passed ? 0 : whole_batch));
        selection.keep_below(count);
        return selection;
    }
};

}  // namespace ar
