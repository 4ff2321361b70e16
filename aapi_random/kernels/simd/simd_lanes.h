// Lanes<T> as several SIMD registers, with the operations of scalar_lanes.h.
// Include portability.h, not this file.
#pragma once

#include <type_traits>
#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

// A batch already fills the register file, so a call costs little and saves much compile time.
#define AR_LARGE inline __attribute__((noinline))
#define AR_EACH_REGISTER _Pragma("GCC unroll 4") for (int r = 0; r < registers; r++)

namespace ar {

// Independent registers hide the latency of a polynomial's dependent steps.
constexpr int registers = AR_REGISTER_BYTES == 64 ? 2 : 4;
template <class T> constexpr int lane_count = registers * AR_REGISTER_BYTES / sizeof(T);

template <class T> struct RegisterOf {
    typedef T Type __attribute__((vector_size(AR_REGISTER_BYTES)));
};
template <class T> using Register = typename RegisterOf<T>::Type;

namespace machine {
using F32 = Register<float>;
using F64 = Register<double>;
using U64 = Register<u64>;
template <class Any> AR_INLINE Any min(Any x, Any limit) { return limit < x ? limit : x; }
template <class Any> AR_INLINE Any max(Any x, Any limit) { return limit > x ? limit : x; }
#if AR_REGISTER_BYTES == 64
AR_INLINE F32 fma(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
AR_INLINE F64 fma(F64 a, F64 b, F64 c) { return _mm512_fmadd_pd(a, b, c); }
AR_INLINE F32 min(F32 x, F32 limit) { return _mm512_min_ps(limit, x); }
AR_INLINE F64 min(F64 x, F64 limit) { return _mm512_min_pd(limit, x); }
AR_INLINE F32 max(F32 x, F32 limit) { return _mm512_max_ps(limit, x); }
AR_INLINE F64 max(F64 x, F64 limit) { return _mm512_max_pd(limit, x); }
AR_INLINE F32 sqrt(F32 x) { return _mm512_sqrt_ps(x); }
AR_INLINE F64 sqrt(F64 x) { return _mm512_sqrt_pd(x); }
AR_INLINE F32 floor(F32 x) { return _mm512_floor_ps(x); }
AR_INLINE F64 floor(F64 x) { return _mm512_floor_pd(x); }
AR_INLINE U64 multiply(U64 a, U64 b) { return U64(_mm512_mul_epu32(__m512i(a), __m512i(b))); }
AR_INLINE u32 signs(Register<i32> x) { return _mm512_movepi32_mask(__m512i(x)); }
AR_INLINE u32 signs(Register<i64> x) { return _mm512_movepi64_mask(__m512i(x)); }
#elif AR_REGISTER_BYTES == 32
AR_INLINE F32 fma(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
AR_INLINE F64 fma(F64 a, F64 b, F64 c) { return _mm256_fmadd_pd(a, b, c); }
AR_INLINE F32 min(F32 x, F32 limit) { return _mm256_min_ps(limit, x); }
AR_INLINE F64 min(F64 x, F64 limit) { return _mm256_min_pd(limit, x); }
AR_INLINE F32 max(F32 x, F32 limit) { return _mm256_max_ps(limit, x); }
AR_INLINE F64 max(F64 x, F64 limit) { return _mm256_max_pd(limit, x); }
AR_INLINE F32 sqrt(F32 x) { return _mm256_sqrt_ps(x); }
AR_INLINE F64 sqrt(F64 x) { return _mm256_sqrt_pd(x); }
AR_INLINE F32 floor(F32 x) { return _mm256_floor_ps(x); }
AR_INLINE F64 floor(F64 x) { return _mm256_floor_pd(x); }
AR_INLINE U64 multiply(U64 a, U64 b) { return U64(_mm256_mul_epu32(__m256i(a), __m256i(b))); }
AR_INLINE u32 signs(Register<i32> x) { return _mm256_movemask_ps(__m256(x)); }
AR_INLINE u32 signs(Register<i64> x) { return _mm256_movemask_pd(__m256d(x)); }
#else
AR_INLINE F32 fma(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
AR_INLINE F64 fma(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }
AR_INLINE F32 sqrt(F32 x) { return vsqrtq_f32(x); }
AR_INLINE F64 sqrt(F64 x) { return vsqrtq_f64(x); }
AR_INLINE F32 floor(F32 x) { return vrndmq_f32(x); }
AR_INLINE F64 floor(F64 x) { return vrndmq_f64(x); }
AR_INLINE U64 multiply(U64 a, U64 b) {
    return U64(vmull_u32(vmovn_u64(uint64x2_t(a)), vmovn_u64(uint64x2_t(b))));
}
AR_INLINE u32 signs(Register<i32> x) { return vaddvq_s32(x & Register<i32>{1, 2, 4, 8}); }
AR_INLINE u32 signs(Register<i64> x) { return u32((x[0] & 1) | (x[1] & 2)); }
#endif
}  // namespace machine

#define AR_LANEWISE(Result, expression) \
    Result result;                      \
    AR_EACH_REGISTER                    \
        result.part[r] = expression;    \
    return result

template <class Signed> struct LaneMask {
    using Part = Register<Signed>;
    Part part[registers];
    friend AR_INLINE LaneMask operator&(const LaneMask& a, const LaneMask& b) {
        AR_LANEWISE(LaneMask, a.part[r] & b.part[r]);
    }
    friend AR_INLINE LaneMask operator|(const LaneMask& a, const LaneMask& b) {
        AR_LANEWISE(LaneMask, a.part[r] | b.part[r]);
    }
    friend AR_INLINE LaneMask operator!(const LaneMask& a) { AR_LANEWISE(LaneMask, ~a.part[r]); }
};
template <class T> using Mask = LaneMask<std::conditional_t<sizeof(T) == 8, i64, i32>>;

#define AR_OPERATOR(Result, op)                                             \
    friend AR_INLINE Result operator op(const Lanes& a, const Lanes& b) {   \
        AR_LANEWISE(Result, typename Result::Part(a.part[r] op b.part[r])); \
    }

template <class T> struct Lanes {
    using Part = Register<T>;
    Part part[registers];

    Lanes() = default;
    // A double beside floats would widen the scalar build's arithmetic and change its bits.
    template <class Scalar,
              class = std::enable_if_t<std::is_same_v<Scalar, T> || std::is_integral_v<Scalar>>>
    AR_INLINE Lanes(Scalar value) {
        AR_EACH_REGISTER
            part[r] = T(value) - Part{};
    }
    AR_INLINE Lanes(const Lanes& other) {
        AR_EACH_REGISTER
            part[r] = other.part[r];
    }
    AR_INLINE Lanes& operator=(const Lanes& other) {
        AR_EACH_REGISTER
            part[r] = other.part[r];
        return *this;
    }

    AR_OPERATOR(Lanes, +)
    AR_OPERATOR(Lanes, -)
    AR_OPERATOR(Lanes, *)
    AR_OPERATOR(Lanes, /)
    AR_OPERATOR(Lanes, %)
    AR_OPERATOR(Lanes, &)
    AR_OPERATOR(Lanes, |)
    AR_OPERATOR(Lanes, ^)
    AR_OPERATOR(Lanes, <<)
    AR_OPERATOR(Lanes, >>)
    AR_OPERATOR(Mask<T>, <)
    AR_OPERATOR(Mask<T>, <=)
    AR_OPERATOR(Mask<T>, ==)
    AR_OPERATOR(Mask<T>, >)
    AR_OPERATOR(Mask<T>, >=)
    AR_OPERATOR(Mask<T>, !=)
    friend AR_INLINE Lanes operator-(const Lanes& a) { AR_LANEWISE(Lanes, -a.part[r]); }
    friend AR_INLINE Lanes operator<<(const Lanes& a, int n) { AR_LANEWISE(Lanes, a.part[r] << n); }
    friend AR_INLINE Lanes operator>>(const Lanes& a, int n) { AR_LANEWISE(Lanes, a.part[r] >> n); }
};

// Bit i is lane i of the mask.
template <class Signed> AR_INLINE u32 lane_bits(const LaneMask<Signed>& mask) {
    u32 bits = 0;
    AR_EACH_REGISTER
        bits |= machine::signs(mask.part[r]) << r * (lane_count<Signed> / registers);
    return bits;
}
template <class Signed> AR_INLINE bool any(const LaneMask<Signed>& mask) {
    Register<Signed> merged = {};
    AR_EACH_REGISTER
        merged |= mask.part[r];
    return machine::signs(merged) != 0;
}
template <class Signed> AR_INLINE bool all(const LaneMask<Signed>& mask) { return !any(!mask); }
template <class T>
AR_INLINE Lanes<T> where(const Mask<T>& mask, const Lanes<T>& chosen,
                         const Like<Lanes<T>>& otherwise) {
    AR_LANEWISE(Lanes<T>, mask.part[r] < 0 ? chosen.part[r] : otherwise.part[r]);
}

template <class T> AR_INLINE Lanes<T> min(const Lanes<T>& x, const Like<Lanes<T>>& limit) {
    AR_LANEWISE(Lanes<T>, machine::min(x.part[r], limit.part[r]));
}
template <class T> AR_INLINE Lanes<T> max(const Lanes<T>& x, const Like<Lanes<T>>& limit) {
    AR_LANEWISE(Lanes<T>, machine::max(x.part[r], limit.part[r]));
}

template <class Real> AR_INLINE Lanes<Bits<Real>> to_bits(const Lanes<Real>& x) {
    AR_LANEWISE(Lanes<Bits<Real>>, Register<Bits<Real>>(x.part[r]));
}
template <class Real> AR_INLINE Lanes<Real> from_bits(const Lanes<Bits<Real>>& bits) {
    AR_LANEWISE(Lanes<Real>, Register<Real>(bits.part[r]));
}

AR_INLINE Lanes<u64> multiply_low_words(const Lanes<u64>& a, const Lanes<u64>& b) {
    AR_LANEWISE(Lanes<u64>, machine::multiply(a.part[r], b.part[r]));
}
template <class Real>
AR_INLINE Lanes<Real> fma(const Lanes<Real>& a, const Like<Lanes<Real>>& b,
                          const Like<Lanes<Real>>& c) {
    AR_LANEWISE(Lanes<Real>, machine::fma(a.part[r], b.part[r], c.part[r]));
}
template <class Real> AR_INLINE Lanes<Real> sqrt(const Lanes<Real>& x) {
    AR_LANEWISE(Lanes<Real>, machine::sqrt(x.part[r]));
}
template <class Real> AR_INLINE Lanes<Real> floor(const Lanes<Real>& x) {
    AR_LANEWISE(Lanes<Real>, machine::floor(x.part[r]));
}

// AVX2 converts no 64-bit integers, so there each 32-bit half goes through a double's fraction.
template <class Real> AR_INLINE Lanes<Real> count_to_real(const Lanes<Bits<Real>>& count) {
    if constexpr (is_double<Real> && AR_REGISTER_BYTES == 32) {
        auto high = from_bits<Real>(count >> 32 | 0x4530000000000000u) - (0x1p84 + 0x1p52);
        return high + from_bits<Real>((count & 0xffffffffu) | 0x4330000000000000u);
    } else {
        using Signed = Register<std::make_signed_t<Bits<Real>>>;
        AR_LANEWISE(Lanes<Real>, __builtin_convertvector(Signed(count.part[r]), Register<Real>));
    }
}
template <class Real> AR_INLINE Lanes<Bits<Real>> real_to_count(const Lanes<Real>& whole) {
    using Count = Bits<Real>;
    if constexpr (is_double<Real> && AR_REGISTER_BYTES == 32) {
        auto high = floor(whole * 0x1p-32);
        auto low = fma(high, -0x1p32, whole);
        return to_bits(high + 0x1p52) << 32 | (to_bits(low + 0x1p52) & 0xffffffffu);
    } else {
        using Signed = Register<std::make_signed_t<Count>>;
        AR_LANEWISE(Lanes<Count>, Register<Count>(__builtin_convertvector(whole.part[r], Signed)));
    }
}

}  // namespace ar

#undef AR_OPERATOR
#undef AR_LANEWISE
