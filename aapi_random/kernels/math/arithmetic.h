// Exact operations on floats: signs, extremes, neighbours and polynomials.
#pragma once

#include "../simd/portability.h"

namespace ar {

template <class Real> constexpr Bits<Real> sign_bit = Bits<Real>(1) << (8 * sizeof(Real) - 1);
template <class Real>
constexpr Bits<Real> exponent_step = Bits<Real>(1) << Format<Real>::fraction_bits;
template <class Real> constexpr Bits<Real> infinity_bits = sign_bit<Real> - exponent_step<Real>;

// Adding this rounds a small float to a whole number, which then stands in the sum's low bits.
template <class Real> constexpr Real rounder = Real(1.5) / Format<Real>::epsilon;

template <class Real> AR_INLINE Lanes<Real> infinity() {
    return from_bits<Real>(infinity_bits<Real>);
}
template <class Real> AR_INLINE Lanes<Real> not_a_number() {
    return from_bits<Real>(infinity_bits<Real> | exponent_step<Real> >> 1);
}

template <class Real> AR_INLINE Lanes<Real> abs(Lanes<Real> x) {
    return from_bits<Real>(to_bits(x) & ~sign_bit<Real>);
}
// x, negated where the top bit of `word` is set.
template <class Real> AR_INLINE Lanes<Real> flip_sign(Lanes<Real> x, Lanes<Bits<Real>> word) {
    return from_bits<Real>(to_bits(x) ^ (word & sign_bit<Real>));
}
template <class Real> AR_INLINE Mask<Real> is_finite(Lanes<Real> x) {
    return abs(x) <= Real(Format<Real>::largest);
}

// The largest float below a finite x.
template <class Real> AR_INLINE Lanes<Real> next_down(Lanes<Real> x) {
    auto bits = to_bits(x);
    return from_bits<Real>(where(x > 0, bits - 1, (bits | sign_bit<Real>)+1));
}

// A whole number below a quarter of 1 / epsilon in size, in two's complement.
template <class Real> AR_INLINE Lanes<Bits<Real>> small_to_count(Lanes<Real> whole) {
    return to_bits(whole + rounder<Real>) - to_bits(Lanes<Real>(rounder<Real>));
}

// Horner's rule, with the constant term first.
template <class Real, class Constant> AR_INLINE Lanes<Real> polynomial(Lanes<Real>, Constant last) {
    return Real(last);
}
template <class Real, class Constant, class... Higher>
AR_INLINE Lanes<Real> polynomial(Lanes<Real> x, Constant first, Higher... higher) {
    return fma(polynomial(x, higher...), x, Real(first));
}

}  // namespace ar
