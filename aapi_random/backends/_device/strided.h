// Reads and writes a tile's elements in strided arrays.
#pragma once

#include "steps.h"

namespace ar {

// Where a tile's elements lie in an array. Those outside [first, end) repeat the nearest inside.
template <int rank> struct Places {
    i64 index[tile_size][rank];
    // The flat C-order index of element 0.
    i64 start;
    u32 inside;

    static AR_INLINE Places of(const i64* shape, i64 start, i64 first, i64 end) {
        Places places;
        places.start = start;
        int skipped = int(max<i64>(first - start, 0));
        places.inside = (1 << min<i64>(end - start, tile_size)) - (1 << skipped);
        u64 rest = start + skipped;
        AR_UNROLL for (int axis = rank - 1; axis > 0; axis--) {
            places.index[0][axis] = rest % u64(shape[axis]);
            rest /= u64(shape[axis]);
        }
        places.index[0][0] = rest;
        AR_UNROLL for (int i = 1; i < tile_size; i++) {
            bool carry = (places.inside >> (i - 1) & 3) == 3;
            AR_UNROLL for (int axis = rank - 1; axis >= 0; axis--) {
                i64 next = places.index[i - 1][axis] + carry;
                carry = axis > 0 && next == shape[axis];
                places.index[i][axis] = carry ? 0 : next;
            }
        }
        return places;
    }

    AR_INLINE i64 offset(int i, const i64* strides) const {
        i64 offset = 0;
        AR_UNROLL for (int axis = 0; axis < rank; axis++) offset += index[i][axis] * strides[axis];
        return offset;
    }
};

// A Python number in both of the forms that a parameter may take.
template <class Real> struct Number {
    Real real;
    u64 whole;

    template <class T, int rank> AR_INLINE Column<T> read(const Places<rank>&) const {
        if constexpr (is_real<T>) return Column<T>::share(real);
        else return Column<T>::share(from_stored<T>(whole));
    }
};

// NVRTC would split a plain assignment into a store for each element.
template <class Pointer, class Packet> AR_INLINE void store_whole(Pointer to, Packet packet) {
#ifdef __CUDACC_RTC__
    if constexpr (sizeof(Packet) == 16) __stwb((uint4*)to, reinterpret<uint4>(packet));
    else if constexpr (sizeof(Packet) == 8) *(u64*)to = reinterpret<u64>(packet);
    else *(u32*)to = reinterpret<u32>(packet);
#else
    *to = packet;
#endif
}

template <class Stored> struct Strided {
    Stored* data;
    const i64* strides;
    // Whether an element's offset is its flat index.
    bool dense;

    // What one vector instruction stores.
    static constexpr int packet_size = sizeof(Stored) == 8 ? 2 : 4;
    struct alignas(packet_size * sizeof(Stored)) Packet {
        Stored at[packet_size];
    };

    template <class T, int rank> AR_INLINE Column<T> read(const Places<rank>& places) const {
        Column<T> column{};
        AR_EACH_ELEMENT column.at[i] = from_stored<T, Stored>(data[places.offset(i, strides)]);
        return column;
    }

    template <class T, int rank>
    AR_INLINE void write(const Places<rank>& places, Column<T> column, Narrowing narrowing) const {
        Stored stored[tile_size];
        AR_EACH_ELEMENT stored[i] = to_stored<Stored>(column.at[i], narrowing);
        bool is_aligned = (u64(data) + places.start * sizeof(Stored)) % sizeof(Packet) == 0;
        if (dense && places.inside == whole_tile && is_aligned) {
            Packet packet, *packets = reinterpret_cast<Packet*>(data + places.start);
            AR_EACH_ELEMENT {
                packet.at[i % packet_size] = stored[i];
                if ((i + 1) % packet_size == 0) store_whole(packets + i / packet_size, packet);
            }
        } else {
            AR_EACH_ELEMENT if (places.inside >> i & 1) data[places.offset(i, strides)] = stored[i];
        }
    }
};

}  // namespace ar
