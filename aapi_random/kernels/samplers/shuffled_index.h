// A keyed bijection of range(n): a Feistel network on the cells of a table that has just over n,
// applied until the cell is one of the first n.
// Black and Rogaway, "Ciphers with arbitrary finite domains" (2002).
#pragma once

#include "common/sampler.h"

namespace ar {

struct Feistel {
    // A pair of rounds divides what is left of the relation between two cells by the number of
    // columns. The rounds go on until these factors make up 40 bits, and for at least four pairs.
    static constexpr int wanted_bits = 40, most_bits_of_pair = 10;

    // The table has 2^bits columns and at least as many rows.
    static AR_INLINE Lanes<u64> column_bits(Lanes<u64> last) {
        Lanes<u64> bits = 0;
        AR_UNROLL for (int step = 16; step > 0; step /= 2) bits =
            where((last >> (bits + step) * 2) != 0, bits + step, bits);
        return max(bits, 2);
    }

    // Only the low 32 bits of an argument or of the result count.
    static AR_INLINE Lanes<u64> hash(Lanes<u64> x, Lanes<u64> keys) {
        auto first = multiply_low_words(x ^ keys, 0xD2511F53u);
        auto second = multiply_low_words(first ^ (first ^ keys) >> 32, 0xCD9E8D57u);
        return second ^ second >> 32;
    }

    // The rounds add, since those that use xor would reach only the even permutations.
    static AR_INLINE Lanes<u64> permute(Lanes<u64> cell, Lanes<u64> last, Lanes<u64> bits,
                                        Lanes<u64> keys, Lanes<u64> step) {
        Lanes<u64> last_column = (Lanes<u64>(1) << bits) - 1, last_row = max(last >> bits, 3);
        Lanes<u64> row = cell >> bits, column = cell & last_column;
        Lanes<u64> gain = min(bits, most_bits_of_pair), gained = 0;
        for (Mask<u64> goes_on = gained == 0; any(goes_on); goes_on = gained < wanted_bits) {
            Lanes<u64> kept = where(goes_on, Lanes<u64>(0xffffffffu), 0);
            auto word = hash(column, keys) & kept;
            auto sum = row + ((multiply_low_words(word, last_row) + word) >> 32);
            row = sum - where(sum > last_row, last_row + 1, 0);
            column = (column + (hash(row, keys + step) & kept)) & last_column;
            keys = keys + step + step, gained = gained + gain;
        }
        return row << bits | column;
    }
};

namespace samplers {

// `most` is the largest n that the call may have.
template <class Real> struct shuffled_index : Sampler<u64, u64, u64, u64> {
    using Words = Column<u64>;
    static constexpr Narrowing narrowing = Narrowing::integer;
    static constexpr bool marks_overflow = false;

    static AR_INLINE Mask<u64> valid(Lanes<u64> index, Lanes<u64> n, Lanes<u64> most) {
        return (index < n) & (n <= most);
    }

    static AR_INLINE Words draw(const Tile& tile, const Words& index, const Words& n,
                                const Words&) {
        auto walk = [](auto cell, auto last, auto bits, auto keys, auto step) {
            for (Mask<u64> goes_on = cell <= last; any(goes_on); goes_on = cell > last)
                cell = where(goes_on, Feistel::permute(cell, last, bits, keys, step), cell);
            return cell;
        };
        auto last = map(tile, [](auto n) { return n - 1; }, n);
        auto bits = map(tile, [](auto last) { return Feistel::column_bits(last); }, last);
        auto block = blocks_at(tile, 0, last);
        return map(tile, walk, index, last, bits, block.low, block.high);
    }
};

}  // namespace samplers
}  // namespace ar
