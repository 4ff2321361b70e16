// Lanes<T> as one plain value: a device thread, or a CPU without usable SIMD.
// Include portability.h, not this file.
#pragma once

// Marks a large function: SIMD builds keep it out of line.
#ifndef AR_LARGE
#define AR_LARGE AR_INLINE
#endif

namespace ar {

template <class T> using Lanes = T;
template <class T> using Mask = bool;
template <class T> constexpr int lane_count = 1;

AR_INLINE bool any(bool mask) { return mask; }
AR_INLINE bool all(bool mask) { return mask; }
AR_INLINE u32 lane_bits(bool mask) { return mask; }
template <class T> AR_INLINE T where(bool mask, T chosen, Like<T> otherwise) {
    return mask ? chosen : otherwise;
}

// Both keep a NaN in `x`.
template <class T> AR_INLINE T min(T x, Like<T> limit) { return limit < x ? limit : x; }
template <class T> AR_INLINE T max(T x, Like<T> limit) { return limit > x ? limit : x; }

template <class Real> AR_INLINE Bits<Real> to_bits(Real x) { return reinterpret<Bits<Real>>(x); }
template <class Real> AR_INLINE Real from_bits(Bits<Real> bits) { return reinterpret<Real>(bits); }

// The whole product of the low 32 bits of each.
AR_INLINE u64 multiply_low_words(u64 a, u64 b) { return u64(u32(a)) * u32(b); }

// For whole numbers below half the range of Bits<Real>.
template <class Real> AR_INLINE Real count_to_real(Bits<Real> count) { return Real(count); }
template <class Real> AR_INLINE Bits<Real> real_to_count(Real whole) { return Bits<Real>(whole); }

#if defined(__OPENCL_CPP_VERSION__) || defined(__CUDACC_RTC__)
#define AR_MATH
#else
#define AR_MATH std
#endif
template <class Real> AR_INLINE Real fma(Real a, Like<Real> b, Like<Real> c) {
    return AR_MATH::fma(a, b, c);
}
template <class Real> AR_INLINE Real sqrt(Real x) { return AR_MATH::sqrt(x); }
template <class Real> AR_INLINE Real floor(Real x) { return AR_MATH::floor(x); }
#undef AR_MATH

}  // namespace ar
