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
    PageLoan page;
    u16* index = page.as<u16, tile_size + 64>();
    int count = 0;

    explicit Selection(Workspace* workspace) : page(workspace) {}

    // Adds first + i at `end` for each set bit i of a batch, with no branch to mispredict.
    template <class T> static AR_INLINE void add(u16*& end, int first, u32 bits) {
        typedef u16 Places __attribute__((vector_size(16)));

        for (int bit = 0; bit < lane_count<T>; bit += 8) {
            u32 byte = bits >> bit & 0xff;
            Places places;
            std::memcpy(&places, set_bit_places[byte].data(), sizeof places);
            places += u16(first + bit);
            std::memcpy(end, &places, sizeof places);
            end += __builtin_popcount(byte);
        }
    }

    // Drops the lanes that padded the last batch. Harmless entries follow, to a batch's end.
    void close(const u16* end, int elements) {
        count = int(end - index);
        while (count > 0 && index[count - 1] >= elements) count--;
        std::fill_n(index + count, widest_batch, count > 0 ? index[0] : 0);
    }

    // Keeps the entries that `kept` lists by their place in this list.
    void narrow_to(const Selection& kept) {
        for (int i = 0; i < kept.count; i++) index[i] = index[kept.index[i]];
        close(index + kept.count, tile_size);
    }

    template <class T> AR_LARGE void gather_into(T* __restrict to, const T* from) const {
        constexpr int step = std::min(widest_batch, 8);
        const u16* index = this->index;
        for (int i = 0, end = padded(count); i < end; i += step)
            AR_UNROLL for (int k = i; k < i + step; k++) to[k] = from[index[k]];
    }

    template <class T> AR_INLINE Column<T> gather(const Column<T>& column) const {
        Column<T> part(page.lender);
        if (column.shared) part.share(column.values[0]);
        else gather_into(part.values, column.values);
        return part;
    }

    template <class T> AR_LARGE void scatter(const Column<T>& part, Column<T>& column) const {
        int varies = part.shared - 1, end = count;
        AR_UNROLL_4 for (int i = 0; i < end; i++) column.values[index[i]] = part.values[i & varies];
    }

    // A copy of `length` elements, in which one that is not listed stands in for those that are.
    template <class T> AR_LARGE Column<T> masked(int length, const Column<T>& column) const {
        Column<T> copy(page.lender);
        copy.assign(column, length);
        if (copy.shared) return copy;
        int other = 0;
        while (other < count && index[other] == other) other++;
        for (int i = 0; i < count; i++) copy.values[index[i]] = column.values[other];
        copy.pad(length);
        return copy;
    }
};

// Which elements of a tile passed a test, a bit each.
template <class T> struct Verdicts {
    static constexpr int lanes = lane_count<T>;
    static constexpr u32 whole_batch = ~u32(0) >> (32 - lanes);
    std::conditional_t<lanes <= 8, u8, u32> batches[tile_size / lanes];
    int count, passed;
    Workspace* workspace;

    template <class Test, class... U>
    AR_INLINE Verdicts(const Extent& tile, Test test, const Column<U>&... columns)
        : count((columns.shared && ...) ? 1 : tile.count), workspace(tile.workspace) {
        passed = judge(test, Batches<U>(columns)...);
        if (count == 1) passed *= tile.count;
    }

    AR_LARGE Selection select(bool passing) const {
        Selection selection(workspace);
        u16* end = selection.index;
        for (int i = 0, last = count; i < last; i += lanes)
            Selection::add<T>(end, i, batches[i / lanes] ^ (passing ? 0 : whole_batch));
        selection.close(end, count);
        return selection;
    }

  private:
    template <class Test, class... U>
    AR_LARGE __attribute__((flatten)) int judge(Test test, Batches<U>... columns) {
        int found = 0, end = count, i = 0;
        u32 bits = 0;
        for (; i < end; i += lanes) {
            bits = batches[i / lanes] = lane_bits(test(columns[i]...));
            found += __builtin_popcount(bits);
        }
        return found - __builtin_popcountll(u64(bits) >> (lanes - (i - end)));
    }
};

}  // namespace ar
