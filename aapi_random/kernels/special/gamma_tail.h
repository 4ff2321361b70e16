// A tail of the gamma distribution at (x, shape, scale, rate, upper, log, hazard), where the scale
// or the rate is 1. The last two flags ask for its logarithm, or for the density over it.
#pragma once

#include "../widest.h"
#include "incomplete_gamma.h"

namespace ar::special {

template <class Real> struct GammaTail : Map<7, 1> {
    using L = Lanes<Real>;
    using Point = incomplete_gamma::Point<Real>;
    static constexpr u32 prepared_inputs = 0b10;
    incomplete_gamma::ShapeTerms<Real> shape;

    template <class At> AR_INLINE void prepare(const At& at, u32) { shape.prepare(at.input(1)); }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(at.input(0), at.input(2), at.input(3), at.input(4) != 0,
                      any(at.input(5) != 0), any(at.input(6) != 0)));
    }

    AR_LARGE L of(const L& x, const L& scale, const L& rate, const Mask<Real>& upper, bool is_log,
                  bool is_hazard) const {
        auto point = Point::of(max(x, 0), scale, rate);
        auto tail = incomplete_gamma::Tail<Real>::of(shape, point);
        L found = is_hazard ? hazard(tail, point, upper)
                  : is_log  ? tail.logarithm(upper)
                            : tail.value(upper);
        L unit = scale * rate;
        Mask<Real> valid = (shape.a > 0) & is_finite(shape.a) & (unit > 0) & is_finite(unit);
        return where(valid & (x == x), found, not_a_number<Real>());
    }

    AR_LARGE L hazard(const incomplete_gamma::Tail<Real>& tail, const Point& point,
                      Mask<Real> upper) const {
        L top = where(tail.is_upper, L(1), shape.a), own = top / tail.ratio / point.x;
        if (!all(is_finite(own))) own = where(is_finite(own), own, top / (tail.ratio * point.x));
        if (!all(is_finite(point.y)))
            own = where(is_finite(point.y), own,
                        point.overflowed_hazard(shape.a) * point.rate / point.scale);
        if (all(tail.is_own(upper))) return own;
        // The leading term may underflow where the density does not.
        L density = exp(tail.exponent - log(point.x) + log(shape.norm * shape.a));
        return where(tail.is_own(upper), own, density / (1 - tail.own()));
    }
};

template <class Real> using gamma_tail = InWidestFloat<GammaTail, Real>;

}  // namespace ar::special
