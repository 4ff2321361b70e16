// A float whose operations keep their bits under the flags of a user's build. GCC, Clang and NVRTC
// fuse a * b + c by default, and CuPy always flushes float32 subnormals.
// Include aapi_random.h, not this file.
#pragma once

#include "../../kernels/simd/storage.h"

// clang-format off
// AR_SET sets x to an operation of a, b and c, which is given in C++ and as PTX. No flag of NVRTC
// changes the PTX's text, and no compiler for the host fuses across an asm, even an empty one.
#ifdef __CUDA_ARCH__
#define AR_SET(plain, ptx, in) asm(ptx ";" : "=" in(x) : in(a.value), in(b.value), in(c.value))
#define AR_TEST(plain, ptx, in) asm(ptx ";" : "=r"(x) : in(a.value), in(b.value))
#else
#if defined(__x86_64__)
#define AR_SET(plain, ...) x = plain; asm("" : "+x"(x))
#elif defined(__aarch64__)
#define AR_SET(plain, ...) x = plain; asm("" : "+w"(x))
#else
#define AR_SET(plain, ...) x = plain; asm("" : "+m"(x))
#endif
#define AR_TEST(plain, ...) x = plain
#endif

#define AR_FUNCTION(T, name, ...)                                            \
    AR_INLINE Strict<T> name(Strict<T> a, [[maybe_unused]] Strict<T> b = 0,  \
                             [[maybe_unused]] Strict<T> c = 0) {             \
        T x; AR_SET(__VA_ARGS__); return x;                                  \
    }
#define AR_ARITHMETIC(T, type, in, op, name)                                               \
    AR_FUNCTION(T, name, a.value op b.value, #name ".rn" type " %0, %1, %2", in)           \
    AR_INLINE constexpr Strict<T> operator op(Strict<T> a, Strict<T> b) {                  \
        return __builtin_is_constant_evaluated() ? a.value op b.value : name(a, b).value;  \
    }
#define AR_COMPARISON(T, type, in, op, name)                                                   \
    AR_INLINE bool operator op(Strict<T> a, Strict<T> b) {                                     \
        u32 x; AR_TEST(a.value op b.value, "set." #name ".u32" type " %0, %1, %2", in); return x; \
    }
// These are not friends in the class, which NVRTC would not find from a generic lambda.
#define AR_OPERATIONS(T, type, in)                                                               \
    AR_ARITHMETIC(T, type, in, +, add) AR_ARITHMETIC(T, type, in, -, sub)                        \
    AR_ARITHMETIC(T, type, in, *, mul) AR_ARITHMETIC(T, type, in, /, div)                        \
    AR_COMPARISON(T, type, in, <, lt) AR_COMPARISON(T, type, in, <=, le)                         \
    AR_COMPARISON(T, type, in, >, gt) AR_COMPARISON(T, type, in, >=, ge)                         \
    AR_COMPARISON(T, type, in, ==, eq) AR_COMPARISON(T, type, in, !=, neu)                       \
    AR_FUNCTION(T, neg, -a.value, "neg" type " %0, %1", in)                                      \
    AR_FUNCTION(T, sqrt, sqrt(a.value), "sqrt.rn" type " %0, %1", in)                            \
    AR_FUNCTION(T, floor, floor(a.value), "cvt.rmi" type type " %0, %1", in)                     \
    AR_FUNCTION(T, fma, fma(a.value, b.value, c.value), "fma.rn" type " %0, %1, %2, %3", in)     \
    AR_INLINE constexpr Strict<T> operator-(Strict<T> a) {                                       \
        return __builtin_is_constant_evaluated() ? -a.value : neg(a).value;                      \
    }
// clang-format on

namespace ar {

template <class T> struct Strict {
    T value;

    Strict() = default;
    template <class Number> AR_INLINE constexpr Strict(Number number) : value(T(number)) {}
    template <class Number> AR_INLINE constexpr explicit operator Number() const {
        return Number(value);
    }
};

template <class T> struct Format<Strict<T>> : Format<T> {};
template <class T> constexpr bool is_real<Strict<T>> = true;

AR_OPERATIONS(float, ".f32", "f")
AR_OPERATIONS(double, ".f64", "d")

}  // namespace ar
