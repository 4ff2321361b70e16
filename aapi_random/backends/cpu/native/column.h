// A tile's worth of values in cache, and lane-wise work on it.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/simd/portability.h"
#include "workspace.h"

// For scalar loops that are too short to pay for their own branch.
#define AR_UNROLL_4 _Pragma("GCC unroll 4")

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

// How many elements the columns of a tile hold.
struct Extent {
    int count;
    // Handed on from tile to tile, since asking the thread for it takes time.
    Workspace* workspace = &Workspace::of_this_thread();
};

template <class T> struct Column {
    PageLoan page;
    // The slack takes the odd ends of packed blocks.
    T* values = page.as<T, tile_size + 128>();
    // Every element has the same value, and only the first batch is filled.
    bool shared = false;

    AR_INLINE explicit Column(Workspace* workspace) : page(workspace) {}
    Column() : Column(&Workspace::of_this_thread()) {}

    AR_INLINE Lanes<T> batch(int at) const { return load(values + (shared ? 0 : at)); }
    AR_INLINE T operator[](int at) const { return values[shared ? 0 : at]; }

    void share(T value) {
        shared = true;
        std::fill_n(values, widest_batch, value);
    }
    // Stores a whole batch, which is quicker than a loop of varying length.
    void pad(int count) { std::fill_n(values + count, widest_batch, T(values[0])); }
    void assign(const Column& other, int count) {
        shared = other.shared;
        std::copy_n(other.values, padded(shared ? 1 : count), values);
    }
    // Gives each element a value of its own.
    void spread(int count) {
        if (shared) std::fill_n(values, padded(count), T(values[0]));
        shared = false;
    }
};

// A column as a loop reads it, in registers that no store can change.
template <class T> struct Batches {
    const T* values;
    int varies;

    AR_INLINE Batches(const Column<T>& column) : values(column.values), varies(column.shared - 1) {}
    AR_INLINE Lanes<T> operator[](int at) const { return load(values + (at & varies)); }
};

template <class Result, class F, class... T>
AR_LARGE __attribute__((flatten)) void map_into(Result* to, int count, F f, Batches<T>... from) {
    for (int i = 0; i < count; i += lane_count<Result>) store<Result>(to + i, f(from[i]...));
}

template <class F, class... T>
AR_INLINE auto map(const Extent& tile, F f, const Column<T>&... columns) {
    Column<decltype(element_of(f(columns.batch(0)...)))> result(tile.workspace);
    result.shared = (columns.shared && ...);
    map_into(result.values, result.shared ? 1 : tile.count, f, Batches<T>(columns)...);
    return result;
}

}  // namespace ar
