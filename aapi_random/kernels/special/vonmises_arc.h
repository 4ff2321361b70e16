// The integral of (level - slope (1 - cos t)) exp(kappa (cos t - cos start)) over an arc of [0,
// pi]. The inputs are the arc's start and width, kappa, level and slope.
#pragma once

#include "../math/elementary.h"
#include "../widest.h"

namespace ar::special {

template <class Real> struct VonMisesArc : Map<5, 1> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void evaluate(const At& at) const {
        at.emit(0, of(at.input(0), at.input(1), at.input(2), at.input(3), at.input(4)));
    }

  private:
    static AR_INLINE L of(L start, L width, L kappa, L level, L slope) {
        if (all(width == 0)) return 0;
        auto halved = sincos_turns(start * (Real(0.25) / pi<Real>));
        L versine = 2 * halved.sine * halved.sine, sine = 2 * halved.sine * halved.cosine;
        // The arc ends where the exponent has dropped by 40. The tangent of half its width solves a
        // quadratic, and is no less than that halved.
        L depth = 40 / abs(kappa), discriminant = fma(depth, 2 - 2 * versine - depth, sine * sine);
        width = where(discriminant > 0, min(width, 2 * depth / (sine + sqrt(discriminant))), width);

        // Gauss and Legendre's rule of 32 points, from scripts/vonmises_constants.py.
        const Real nodes[] = {
            Real(0.04830766568773832), Real(0.1444719615827965),  Real(0.23928736225213706),
            Real(0.33186860228212767), Real(0.42135127613063533), Real(0.5068999089322294),
            Real(0.5877157572407623),  Real(0.6630442669302152),  Real(0.7321821187402897),
            Real(0.7944837959679424),  Real(0.84936761373257),    Real(0.8963211557660521),
            Real(0.9349060759377397),  Real(0.9647622555875064),  Real(0.9856115115452684),
            Real(0.9972638618494816)};
        const Real weights[] = {
            Real(0.0965400885147278),   Real(0.09563872007927486),  Real(0.09384439908080457),
            Real(0.09117387869576389),  Real(0.08765209300440381),  Real(0.08331192422694675),
            Real(0.07819389578707031),  Real(0.0723457941088485),   Real(0.06582222277636185),
            Real(0.058684093478535544), Real(0.050998059262376175), Real(0.04283589802222668),
            Real(0.03427386291302143),  Real(0.02539206530926206),  Real(0.01627439473090567),
            Real(0.007018610009470096)};
        // The angles are in half turns. Each drop of the cosine is a product of two sines.
        L from = start * (1 / pi<Real>), unit = width * (Real(0.25) / pi<Real>), total = 0;
        level = fma(-slope, versine, level), slope = -2 * slope;
        for (int k = 0; k < 32; k++) {
            L half = unit * (1 + (k & 16 ? nodes[k & 15] : -nodes[k & 15])), middle = from + half;
            L drop = sin_pi(half) * sin_pi(min(middle, 1 - middle));
            total = fma(fma(slope, drop, level) * weights[k & 15],
                        Exponentiated<Real>::of(-kappa * (drop + drop)).value(), total);
        }
        return total * width / 2;
    }
};

template <class Real> using vonmises_arc = InWidestFloat<VonMisesArc, Real>;

}  // namespace ar::special
