// Dual numbers: a formula that is written for any Number gives its derivative too.
#pragma once

#include "arithmetic.h"

namespace ar {

template <class Real> struct Dual {
    using L = Lanes<Real>;
    L value, slope;

    Dual() = default;
    AR_INLINE Dual(const L& given, const L& its_slope = 0) : value(given), slope(its_slope) {}
};

template <class Real> AR_INLINE Dual<Real> operator+(const Dual<Real>& a, const Dual<Real>& b) {
    return {a.value + b.value, a.slope + b.slope};
}
template <class Real> AR_INLINE Dual<Real> operator-(const Dual<Real>& a, const Dual<Real>& b) {
    return {a.value - b.value, a.slope - b.slope};
}
template <class Real> AR_INLINE Dual<Real> operator*(const Dual<Real>& a, const Dual<Real>& b) {
    return {a.value * b.value, fma(a.value, b.slope, a.slope * b.value)};
}
template <class Real> AR_INLINE Dual<Real> operator/(const Dual<Real>& a, const Dual<Real>& b) {
    Lanes<Real> inverse = 1 / b.value, quotient = a.value * inverse;
    return {quotient, fma(-quotient, b.slope, a.slope) * inverse};
}

// With a constant on the right.
template <class Real>
AR_INLINE Dual<Real> operator+(const Dual<Real>& a, const Like<Lanes<Real>>& b) {
    return {a.value + b, a.slope};
}
template <class Real>
AR_INLINE Dual<Real> operator-(const Dual<Real>& a, const Like<Lanes<Real>>& b) {
    return {a.value - b, a.slope};
}
template <class Real>
AR_INLINE Dual<Real> operator*(const Dual<Real>& a, const Like<Lanes<Real>>& b) {
    return {a.value * b, a.slope * b};
}

// a b + c, for plain lanes or dual numbers.
template <class Real>
AR_INLINE Lanes<Real> multiply_add(const Lanes<Real>& a, const Like<Lanes<Real>>& b,
                                   const Like<Lanes<Real>>& c) {
    return fma(a, b, c);
}
template <class Real>
AR_INLINE Dual<Real> multiply_add(const Dual<Real>& a, const Dual<Real>& b, const Dual<Real>& c) {
    return {fma(a.value, b.value, c.value), fma(a.value, b.slope, fma(a.slope, b.value, c.slope))};
}
template <class Real>
AR_INLINE Dual<Real> multiply_add(const Dual<Real>& a, const Dual<Real>& b,
                                  const Like<Lanes<Real>>& c) {
    return {fma(a.value, b.value, c), fma(a.value, b.slope, a.slope * b.value)};
}

template <class Real>
AR_INLINE Lanes<Real> either(const Mask<Real>& mask, const Lanes<Real>& a, const Lanes<Real>& b) {
    return where(mask, a, b);
}
template <class Real>
AR_INLINE Dual<Real> either(const Mask<Real>& mask, const Dual<Real>& a, const Dual<Real>& b) {
    return {where(mask, a.value, b.value), where(mask, a.slope, b.slope)};
}

template <class Real> AR_INLINE Lanes<Real> value_of(const Lanes<Real>& x) { return x; }
template <class Real> AR_INLINE Lanes<Real> value_of(const Dual<Real>& x) { return x.value; }

// A size that vanishes only if the derivative does too, for tests of convergence.
template <class Real> AR_INLINE Lanes<Real> magnitude(const Lanes<Real>& x) { return abs(x); }
template <class Real> AR_INLINE Lanes<Real> magnitude(const Dual<Real>& x) {
    return abs(x.value) + abs(x.slope);
}

}  // namespace ar
