// Between the dtypes of arrays and the types that kernels compute in, one value at a time.
#pragma once

#include "portability.h"

namespace ar {

// In the order of aapi_random.plugin.DTYPES.
enum class DType : int {
    boolean,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    float16,
    bfloat16,
    float32,
    float64
};

// How a value enters a narrower dtype.
enum class Narrowing : int {
    nearest,
    down,     // never reaches an excluded upper end
    nonzero,  // nearest, but a positive value stays positive
    count,    // saturates; all ones marks a bad element and becomes -1, or the unsigned maximum
    integer,  // known to fit
};

struct Boolean {
    u8 bits;
};

struct Float16 {
    u16 bits;

    static AR_INLINE Float16 nearest(float x) {
        u32 sign = reinterpret<u32>(x) >> 16 & 0x8000, size = reinterpret<u32>(x) & 0x7fffffff;
        // A float in [1/2, 1) has the spacing of the subnormal halves, so this sum rounds them.
        u32 subnormal = reinterpret<u32>(reinterpret<float>(size) + 0.5f) - 0x3f000000;
        u32 normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
        u32 beyond = size > 0x7f800000 ? 0x7e00 : 0x7c00;
        return {u16(sign | (size < 0x38800000 ? subnormal : size < 0x47800000 ? normal : beyond))};
    }
    AR_INLINE float value() const {
        u32 size = bits & 0x7fffu;
        u32 subnormal = reinterpret<u32>(float(i32(size)) * 0x1p-24f);
        u32 normal = (size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000);
        return reinterpret<float>(u32(bits & 0x8000) << 16 | (size < 0x400 ? subnormal : normal));
    }
};

struct BFloat16 {
    u16 bits;

    static AR_INLINE BFloat16 nearest(float x) {
        u32 wide = reinterpret<u32>(x);
        return {u16(x == x ? (wide + 0x7fff + (wide >> 16 & 1)) >> 16 : 0x7fc0)};
    }
    AR_INLINE float value() const { return reinterpret<float>(u32(bits) << 16); }
};

template <class T> constexpr bool is_half = same_type<T, Float16> || same_type<T, BFloat16>;
#if AR_FLOAT64
template <class T> constexpr bool is_real = same_type<T, float> || same_type<T, double>;
#else
template <class T> constexpr bool is_real = same_type<T, float>;
#endif

// Calls `visit` with a value of the type that stores `dtype`.
template <class Visit> AR_INLINE void with_storage(DType dtype, Visit visit) {
    switch (dtype) {
        case DType::boolean:
            return visit(Boolean{});
        case DType::int8:
            return visit(i8{});
        case DType::int16:
            return visit(i16{});
        case DType::int32:
            return visit(i32{});
        case DType::int64:
            return visit(i64{});
        case DType::uint8:
            return visit(u8{});
        case DType::uint16:
            return visit(u16{});
        case DType::uint32:
            return visit(u32{});
        case DType::uint64:
            return visit(u64{});
        case DType::float16:
            return visit(Float16{});
        case DType::bfloat16:
            return visit(BFloat16{});
        case DType::float32:
            return visit(float{});
        case DType::float64:
#if AR_FLOAT64
            return visit(double{});
#endif
            return;
    }
}

// A stored value as a float, or as an integer in two's complement. What an integer cannot hold
// becomes the most negative one, which no count accepts.
template <class T, class Stored> AR_INLINE T from_stored(Stored stored) {
    if constexpr (same_type<Stored, Boolean>) {
        return T(stored.bits != 0);
    } else if constexpr (is_half<Stored>) {
        return from_stored<T>(stored.value());
    } else if constexpr (is_real<T>) {
        return T(stored);
    } else {
        constexpr T unfit = T(1) << (8 * sizeof(T) - 1);
        if constexpr (is_real<Stored>) {
            if (!(stored >= -Stored(unfit) && stored < 2 * Stored(unfit))) return unfit;
            T size = T(stored < 0 ? -stored : stored);
            return Stored(size) == stored ? size : -Stored(size) == stored ? T(0) - size : unfit;
        } else if constexpr (sizeof(Stored) > sizeof(T)) {
            return u64(stored) < unfit ? T(stored) : unfit;
        } else {
            return T(stored);
        }
    }
}

template <class Half> AR_INLINE Half to_half(float x, Narrowing narrowing) {
    Half rounded = Half::nearest(x);
    if (narrowing == Narrowing::down && rounded.value() > x) rounded.bits += x > 0 ? -1 : 1;
    if (narrowing == Narrowing::nonzero && x > 0 && rounded.bits == 0) rounded.bits = 1;
    if (narrowing == Narrowing::count && rounded.value() > Format<float>::largest) rounded.bits--;
    return rounded;
}

template <class Stored, class T> AR_INLINE Stored to_stored(T value, Narrowing narrowing) {
    if constexpr (same_type<Stored, Boolean>) {
        return {u8(value != 0)};
    } else if constexpr (is_half<Stored>) {
        return to_half<Stored>(to_stored<float>(value, narrowing), narrowing);
    } else if constexpr (is_real<T>) {
        return Stored(value);
    } else if constexpr (is_real<Stored>) {
        return value == ~T(0) ? Stored(-1) : Stored(value);
    } else {
        if (narrowing == Narrowing::integer || sizeof(Stored) == sizeof(T)) return Stored(value);
        constexpr u64 top = ~u64(0) >> (64 - 8 * sizeof(Stored) + (Stored(-1) < 0));
        return value == ~T(0) ? Stored(-1) : Stored(value < top ? value : top);
    }
}

}  // namespace ar
