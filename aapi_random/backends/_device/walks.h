// A draw's operands, for kernels that give each thread one element. walks.py writes them.
#pragma once

#include "steps.h"

namespace ar {

// From an element's flat C-order index to its offset in an array.
template <int rank> struct Walk {
    // The length and the stride of each axis.
    const i64* axes;

    AR_INLINE i64 operator()(u64 flat) const {
        i64 offset = 0;
        AR_UNROLL for (int axis = rank - 1; axis > 0; axis--) {
            offset += i64(flat % u64(axes[2 * axis])) * axes[2 * axis + 1];
            flat /= u64(axes[2 * axis]);
        }
        return offset + i64(flat) * axes[1];
    }
};

template <class Stored, int rank> struct Walked {
    Stored* data;
    Walk<rank> walk;

    template <class T> AR_INLINE T read(i64 flat) const {
        return from_stored<T, Stored>(data[walk(flat)]);
    }
    template <class T>
    AR_INLINE void write(i64 flat, T value, Narrowing narrowing = Narrowing::integer) const {
        data[walk(flat)] = to_stored<Stored>(value, narrowing);
    }
};

template <class Given> struct Everywhere {
    Given value;

    template <class T> AR_INLINE T read(i64) const { return T(value); }
};

// How far a region's arrays of indices move an element's position: not at all, or by one array and
// then the rest.
struct NoIndices {
    AR_INLINE u64 operator()(i64) const { return 0; }
};

template <class Values, class Length, class Step, class Rest> struct Indices {
    Values values;
    Length length;
    Step step;
    Rest rest;

    AR_INLINE u64 operator()(i64 flat) const {
        u64 index = values.template read<u64>(flat);
        if (i64(index) < 0) index += length.template read<u64>(0);
        return index * step.template read<u64>(0) + rest(flat);
    }
};

// The key of each row, and the stream position at which the row starts.
template <class Word, int key_rank, int position_rank, class Moves> struct RowStreams {
    const Word* words;
    i64 word_stride;
    Walk<key_rank> keys;
    i64 first_position;
    Walk<position_rank> positions;
    Moves moves;

    AR_INLINE Key key(i64 row) const {
        Key key;
        const Word* own = words + keys(row);
        AR_UNROLL for (int w = 0; w < 4; w++) key.word[w] = u32(own[w * word_stride]);
        return key;
    }
    AR_INLINE u64 position(i64 row) const { return first_position + positions(row) + moves(row); }
};

// A tile with one wanted element, its first.
AR_INLINE Tile single(Key key, u64 position) {
    return {Column<Key>::share(key), Column<u64>::share(position), false, 1, false};
}

template <class T> AR_INLINE Column<T> just(T value) { return Column<T>::share(value); }

}  // namespace ar
