// The derivative in the shape of a gamma quantile x, at (x, shape, scale, rate), where the scale or
// the rate is 1. It is minus the cdf's derivative in the shape, over the density, and 0 for
// a draw that has underflowed or overflowed.
#pragma once

#include "../widest.h"
#include "digamma.h"
#include "incomplete_gamma.h"

namespace ar::special {

template <class Real> struct GammaVelocity : Map<4, 1> {
    using L = Lanes<Real>;
    static constexpr u32 prepared_inputs = 0b10;
    L a, inverse;
    densities::Digamma<Real> digamma;

    template <class At> AR_INLINE void prepare(const At& at, u32) {
        a = at.input(1), inverse = 1 / a;
        digamma = densities::Digamma<Real>::of(a);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        auto point = incomplete_gamma::Point<Real>::of(at.input(0), at.input(2), at.input(3));
        L at_edge = where(point.x == point.x, L(0), point.x);
        L found = where((point.x > 0) & is_finite(point.x), velocity(point), at_edge);
        at.emit(0, where((a > 0) & is_finite(a), found, where(a == 0, L(0), not_a_number<Real>())));
    }

    // A tail is its multiple times the leading term, whose logarithm has the slope `score`.
    AR_LARGE L velocity(const incomplete_gamma::Point<Real>& point) const {
        using namespace incomplete_gamma;
        L y = min(point.y, Real(Format<Real>::largest)), ratio = y * digamma.inverse_base;
        auto parts = Factored<Real>::of(ratio);
        parts.fraction =
            where(parts.exponent == 0, (y - digamma.base) * digamma.inverse_base, parts.fraction);
        L score = parts.log(), found = 0;
        Mask<Real> fits = is_normal<Real>(ratio) & (y == point.y);
        if (!all(fits)) score = where(fits, score, point.log_y() - log(digamma.base));
        score = score - digamma.rest;

        auto in = Regions<Real>::of(a, y);
        if constexpr (is_double<Real>) {
            // The series costs half as much, and loses only two digits where most draws lie.
            in.series = in.series | ((y < fma(sqrt(a), 2, a + 2)) & !in.large);
            in.fraction = in.fraction & !in.series;
        }
        Dual<Real> shape(a, 1);
        if (any(in.series)) {
            auto sum = power_series<Real, Dual<Real>>(shape, y, in.series);
            found = -fma(sum.value, score, sum.slope) * (point.x / a);
        }
        if (any(in.fraction)) {
            auto fraction = continued_fraction<Real, Dual<Real>>(shape, y, in.fraction);
            L standard = fma(fraction.value, score + inverse, fraction.slope);
            found = where(in.fraction, standard * (point.scale / point.rate), found);
        }
        if (any(in.uniform))
            found = where(in.uniform, near_mean(y, score) * (point.x * inverse), found);
        if (any(point.y > y)) {
            L standard = (score + inverse) / point.overflowed_hazard(a);
            found = where(point.y > y, standard * (point.scale / point.rate), found);
        }
        return found;
    }

    // The velocity over y / a.
    AR_LARGE L near_mean(L y, L score) const {
        using namespace incomplete_gamma;
        auto quotient = Quotient<Real>::of(a, inverse, Point<Real>::of(y));
        auto side = to_bits(quotient.excess);
        L root = sqrt(a), inverse_root = root * inverse, z = sqrt(2 * quotient.deviance);
        L eta = flip_sign(z * inverse_root, side);
        // -a times the slope of eta.
        L steepness = where(eta == 0, L(1), quotient.excess / eta);
        // Slopes are taken in log a, which keeps them from underflowing.
        auto parts = uniform_expansion<Real, Dual<Real>>(Dual<Real>(inverse, -inverse),
                                                         Dual<Real>(eta, -steepness));
        L mills = mills_ratio<Real>(z), z_slope = z / 2 - flip_sign(root * steepness, side);
        Dual<Real> normal(mills, fma(fma(z, mills, -1), z_slope, mills / 2));
        Dual<Real> multiple = parts.scaled_gamma * normal * flip_sign(root, side) + parts.sum;
        return fma(multiple.value, score, multiple.slope * inverse);
    }
};

template <class Real> using gamma_velocity = InWidestFloat<GammaVelocity, Real>;

}  // namespace ar::special
