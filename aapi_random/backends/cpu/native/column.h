// A tile's worth of values in cache, and lane-wise work on it.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/portability.h"

namespace ar {

constexpr int tile_size = 1024;

// Columns hold harmless values up to the next multiple of this, so loops need no remainder.
constexpr int widest_batch = lane_count<float>;
constexpr int padded(int count) { return (count + widest_batch - 1) / widest_batch * widest_batch; }

template <class T> AR_INLINE Lanes<T> load(const T* from) {
#ifdef AR_REGISTER_BYTES
    Lanes<T> lanes;
    AR_EACH_REGISTER
        std::memcpy(&lanes.part[r], from + r * lane_count<T> / registers, AR_REGISTER_BYTES);
    return lanes;
#else
    return *from;
#endif
}

template <class T> AR_INLINE void store(T* to, const Lanes<T>& lanes) {
#ifdef AR_REGISTER_BYTES
    AR_EACH_REGISTER
        std::memcpy(to + r * lane_count<T> / registers, &lanes.part[r], AR_REGISTER_BYTES);
#else
    *to = lanes;
#endif
}

template <class T> T element_of(const Lanes<T>&);

template <class T> struct Column {
    // The slack takes the odd ends of packed blocks.
    alignas(64) T values[tile_size + 128];
    // Every element has the same value, and only the first batch is filled.
    bool shared = false;

    Column() {}
    // Copies only what is filled in a shared column.
    Column(const Column& other) { *this = other; }
    Column& operator=(const Column& other) {
        shared = other.shared;
        std::memcpy(values, other.values, (shared ? widest_batch : tile_size) * sizeof(T));
        return *this;
    }
    AR_INLINE Lanes<T> batch(int at) const { return load(values + (shared ? 0 : at)); }
    AR_INLINE T operator[](int at) const { return values[shared ? 0 : at]; }

    void share(T value) {
        shared = true;
        std::fill_n(values, widest_batch, value);
    }
    void pad(int count) { std::fill(values + count, values + padded(count), values[0]); }
    // Takes another column's values, one for each element.
    void assign(const Column& other, int count) {
        if (other.shared) std::fill_n(values, count, other.values[0]);
        else std::copy_n(other.values, count, values);
    }
};

// How many elements the columns of a tile hold.
struct Extent {
    int count;
};

template <class F, class... T>
AR_INLINE auto map(const Extent& tile, F f, const Column<T>&... columns) {
    using Result = decltype(element_of(f(columns.batch(0)...)));
    Column<Result> result;
    result.shared = (columns.shared && ...);
    int end = result.shared ? 1 : tile.count;
    for (int i = 0; i < end; i += lane_count<Result>)
        store<Result>(result.values + i, f(columns.batch(i)...));
    return result;
}

}  // namespace ar
