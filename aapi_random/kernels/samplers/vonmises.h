// The von Mises distribution, by rejection from an exponential cut off at pi.
//
// The log density is -2 kappa sin^2(angle / 2). The hat's slope matches it at one angle, and so the
// gap between them is largest there or at pi. About three tries in four succeed for any kappa.
#pragma once

#include "common/sampler.h"

namespace ar {

template <class Real> struct VonMisesRejection {
    using Word = Bits<Real>;
    using Value = Real;
    struct Proposal {
        Lanes<Real> value;
        Mask<Real> sure;
    };

    Lanes<Real> kappa, slope, mass, largest_gap;

    AR_INLINE Lanes<Real> gap(Lanes<Real> angle) const {
        auto sine = sin_pi(angle * (Real(0.5) / pi<Real>));
        return fma(slope, angle, -2 * (kappa * sine) * sine);
    }

    static AR_INLINE VonMisesRejection prepare(Lanes<Real> kappa) {
        auto touch = min(1 / sqrt(abs(kappa)), Real(0.8));
        auto slope = max(kappa * sin_pi(touch * (1 / pi<Real>)), Format<Real>::epsilon / 16);
        VonMisesRejection method = {kappa, slope, -expm1(-pi<Real> * slope), 0};
        method.largest_gap = max(method.gap(touch), fma(slope, pi<Real>, -2 * kappa));
        return method;
    }

    AR_INLINE Proposal propose(const Block<Word>& block) const {
        auto angle = min(-log1p(-mass * open_unit<Real>(block.word[0])) / slope, pi<Real>);
        return {with_random_sign(angle, block.word[0]),
                largest_gap - gap(angle) <= exponential_from<Real>(block.word[1])};
    }

    AR_INLINE Mask<Real> accepts(const Proposal& proposal) const { return proposal.sure; }
};

// The same angle in [-pi, pi].
template <class Real> AR_INLINE Lanes<Real> wrapped(Lanes<Real> angle) {
    auto turns = floor(angle * (Real(0.5) / pi<Real>)+Real(0.5));
    return min(max(angle - turns * (2 * pi<Real>), -pi<Real>), pi<Real>);
}

namespace samplers {

template <class Real> struct vonmises : Sampler<Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> mu, Lanes<Real> kappa) {
        return is_finite(mu) & is_non_negative(kappa);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& mu,
                                       const Column<Real>& kappa) {
        auto turn = [](auto angle, auto mu) { return wrapped(wrapped(mu) + angle); };
        return map(tile, turn, reject<VonMisesRejection<Real>>(tile, 0, kappa), mu);
    }
};

}  // namespace samplers
}  // namespace ar
