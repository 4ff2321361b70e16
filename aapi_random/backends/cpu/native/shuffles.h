// Moves between the lanes of SIMD registers.
#pragma once

#include <array>
#include <utility>

#include "kernels/simd/portability.h"

namespace ar {

#ifdef AR_REGISTER_BYTES

// Shuffles are cheapest where no lane leaves its group of 128 bits.
constexpr int groups = AR_REGISTER_BYTES / 16;

// The float of a lane's width, for which x86 has the most shuffles.
template <class T> using Shuffled = std::conditional_t<sizeof(T) == 8, double, float>;

template <class T, class Order, class Any, int... lane>
AR_INLINE Any shuffle(Any a, Any b, std::integer_sequence<int, lane...>) {
    using Moved = Register<Shuffled<T>>;
#if defined(__clang__)
    return Any(__builtin_shufflevector(Moved(a), Moved(b), Order::source(lane)...));
#else
    return Any(
        __builtin_shuffle(Moved(a), Moved(b), Register<Bits<Shuffled<T>>>{Order::source(lane)...}));
#endif
}

// Takes the lanes as T. Lane i of the result is lane Order::source(i) of a followed by b.
template <class T, class Order, class Any> AR_INLINE Any shuffle(Any a, Any b) {
    return shuffle<T, Order>(a, b, std::make_integer_sequence<int, sizeof a / sizeof(T)>());
}

template <int... picked> struct WithinGroups {
    static constexpr unsigned source(int lane) {
        constexpr int width = sizeof...(picked), picks[] = {picked...};
        int pick = picks[lane % width];
        return lane / width * width + pick % width + pick / width * width * groups;
    }
};

// In each group, the picked lanes of a's group followed by b's: two of 64 bits, or four of 32.
template <int... picked, class Any> AR_INLINE Any pick(Any a, Any b) {
    using T = std::conditional_t<sizeof...(picked) == 2, u64, u32>;
    return shuffle<T, WithinGroups<picked...>>(a, b);
}

#endif

// The even and the odd elements of a followed by b, in an order that zip() undoes.
template <class T> AR_INLINE std::array<Lanes<T>, 2> unzip(Lanes<T> a, Lanes<T> b) {
#ifdef AR_REGISTER_BYTES
    AR_EACH_REGISTER {
        auto x = a.part[r], y = b.part[r];
        if constexpr (sizeof(T) == 8) a.part[r] = pick<0, 2>(x, y), b.part[r] = pick<1, 3>(x, y);
        else a.part[r] = pick<0, 2, 4, 6>(x, y), b.part[r] = pick<1, 3, 5, 7>(x, y);
    }
#endif
    return {a, b};
}

template <class T> AR_INLINE std::array<Lanes<T>, 2> zip(Lanes<T> a, Lanes<T> b) {
#ifdef AR_REGISTER_BYTES
    AR_EACH_REGISTER {
        auto x = a.part[r], y = b.part[r];
        if constexpr (sizeof(T) == 8) a.part[r] = pick<0, 2>(x, y), b.part[r] = pick<1, 3>(x, y);
        else a.part[r] = pick<0, 4, 1, 5>(x, y), b.part[r] = pick<2, 6, 3, 7>(x, y);
    }
#endif
    return {a, b};
}

}  // namespace ar
