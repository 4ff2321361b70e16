// The mass, mean and deviation of a normal held to [low, high], measured from its mode.
//
// The mode is the interval's nearest point to loc. The density falls on each side of it, so each
// side's integrals are of positive terms, however far out or narrow the interval is.
#pragma once

#include "truncation.h"

namespace ar {

// The integrals of exp(-a s - s^2 / 2) over s = y / scale, for y from 0 to a width, and a >= 0.
template <class Real> struct FallingSide {
    using Value = Lanes<Real>;

    // The mass is unit * factor. The mean of y^2 is mean * reach.
    Value unit, factor, mean, reach;
    Mask<Real> is_narrow;

    static AR_LARGE FallingSide of(Value a, Value width, Value scale) {
        auto t = width / scale, fall = t * fma(t, Real(0.5), a);
        Mask<Real> is_narrow = fall < 1;
        Value mass = 0, first = 0, second = 0;
        if (!all(is_narrow)) {
            // The tail beyond 0, less that beyond t.
            second = remainder(a), first = 1 / (a + second), mass = 1 / (a + first);
            if (Mask<Real> is_cut = fall < 50; any(is_cut)) {
                auto rest = remainder(a + t), excess = 1 / (a + t + rest);
                auto part = exp(-min(fall, 50)) / (mass * (a + t + excess));
                auto kept = fma(-part, t + excess, first);
                auto lost = part * fma(t / first, t + 2 * excess, excess / first * rest);
                second = where(is_cut, (second - lost) * (first / kept), second);
                first = where(is_cut, kept / (1 - part), first);
                mass = where(is_cut, mass * (1 - part), mass);
            }
        }
        FallingSide wide = {scale, mass, first * scale, second * scale, is_narrow};
        if (!any(is_narrow)) return wide;
        // Gauss and Legendre's rule of 10 points, on [0, 1].
        const Real offsets[] = {Real(0.07443716949081561), Real(0.2166976970646236),
                                Real(0.3397047841495122), Real(0.43253168334449227),
                                Real(0.48695326425858587)};
        const Real weights[] = {Real(0.14776211235737644), Real(0.13463335965499817),
                                Real(0.10954318125799102), Real(0.0747256745752903),
                                Real(0.03333567215434407)};
        auto slope = where(is_narrow, a * t, 0), square = where(is_narrow, t * t * Real(0.5), 0);
        mass = first = second = 0;
        AR_UNROLL for (int i = 0; i < 10; i++) {
            Real s = Real(0.5) + (i % 2 ? offsets[i / 2] : -offsets[i / 2]);
            auto term = exp(-s * fma(square, s, slope)) * weights[i / 2];
            mass = mass + term, first = fma(term, s, first), second = fma(term, s * s, second);
        }
        return {where(is_narrow, width, scale), where(is_narrow, mass, wide.factor),
                where(is_narrow, first / mass * width, wide.mean),
                where(is_narrow, second / first * width, wide.reach), is_narrow};
    }

    static AR_INLINE Value remainder(Value z) {
        auto rest = mills_remainder<Real>(min(z, mills_limit<Real>));
        auto is_far = z > mills_limit<Real>;
        return where(is_far, Value(2), rest.numerator) / where(is_far, z, rest.denominator);
    }
};

template <class Real> struct TruncatedMoments {
    using Value = Lanes<Real>;

    static constexpr Real steepest = Format<Real>::largest / 8;
    // `slope` is the mode in standard units, and `log_span` is -log of the density there.
    Value mode, slope, log_span, offset, deviation;

    static AR_LARGE TruncatedMoments of(Value loc, Value scale, Value low, Value high) {
        auto mode = min(max(loc, low), high), z = standardised<Real>(mode, loc, scale);
        auto a = min(abs(z), steepest), below = mode - low, above = high - mode;
        auto longer = max(below, above), shorter = min(below, above);
        auto side = FallingSide<Real>::of(a, longer, scale);
        Value factor = side.factor, offset = side.mean, square = side.mean / side.reach;
        if (Mask<Real> has_two = shorter > 0; any(has_two)) {
            auto other = FallingSide<Real>::of(0, where(has_two, shorter, scale), scale);
            auto added = where(has_two, other.unit / side.unit * other.factor, 0);
            factor = factor + added;
            auto share = added / factor, moment = where(has_two, share * other.mean, 0);
            auto own = 1 - share;
            // Between two wide sides, the mean is the difference of the densities at the bounds.
            auto t = shorter / scale, gap = (longer - shorter) / scale;
            auto drop = gaussian<Real>(t) * -expm1(-gap * fma(gap, Real(0.5), t));
            offset = where(has_two & !other.is_narrow, where(t < 40, drop / factor * scale, 0),
                           own * offset - moment);
            square =
                own * square + where(has_two, moment / side.reach * (other.reach / side.reach), 0);
        }
        auto log_span = log(side.unit) + log(factor), lean = offset / side.reach;
        if (Mask<Real> is_remote = (a == steepest) & !side.is_narrow; any(is_remote))
            log_span = where(is_remote, 2 * log(scale) - log(abs(mode - loc)), log_span);
        return {mode, where(z < 0, -a, a), log_span, where(above < below, -offset, offset),
                where(side.reach == 0, Value(0), side.reach * sqrt(abs(square - lean * lean)))};
    }
};

}  // namespace ar
