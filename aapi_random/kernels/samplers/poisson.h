// Inversion for a small rate, and else PTRS from Hörmann, "The transformed rejection method for
// generating Poisson random variables" (1993).
#pragma once

#include "common/counts.h"

namespace ar {

template <class Real> struct PoissonSearch {
    using Word = Bits<Real>;

    static AR_INLINE Lanes<Count<Real>> quantile(Lanes<Word> word, Lanes<Real> lam) {
        return search_from_zero(open_unit<Real>(word), exp(-lam),
                                [&](Real k) { return lam * (1 / k); });
    }
};

template <class Real> struct PoissonRejection : TransformedHat<Real> {
    using Word = Bits<Real>;
    using Value = Count<Real>;
    using Proposal = typename TransformedHat<Real>::Proposal;

    Lanes<Real> lam, whole, area;

    static AR_INLINE PoissonRejection prepare(Lanes<Real> lam) {
        auto whole = floor(lam), b = fma(sqrt(lam), Real(2.53), Real(0.931));
        auto a = fma(b, Real(0.02483), Real(-0.059));
        auto sure_below = Real(0.9277) - Real(3.6224) / (b - 2);
        auto area = Real(1.1239) + Real(1.1328) / (b - Real(3.4));
        // With the widely used 0.43 in place of 0.445, the hat dips 0.4% below the distribution.
        return {
            {real_to_count(whole), lam - whole + Real(0.445), a, b, sure_below}, lam, whole, area};
    }

    // With x = k + 1, P(k) = sqrt(x / 2 pi) / lam * exp(-deviance(x, lam) - stirling_error(x)).
    AR_INLINE Mask<Real> accepts(const Proposal& proposal) const {
        auto x = whole + (proposal.offset + 1);
        auto possible = (x > 0) & is_finite(x);
        x = where(possible, x, lam);
        auto exponent = deviance(x, lam, proposal.offset + 1 - (lam - whole)) + stirling_error(x);
        auto level = this->height(proposal) * area * lam;
        return possible & (log_regular(level * level * (2 * pi<Real>) / x) <= -2 * exponent);
    }
};

constexpr int poisson_sub_draws = 3;

template <class Real>
AR_LARGE Column<Count<Real>> poissons(const Tile& tile, int sub_draw, const Column<Real>& lam) {
    return choose(
        tile, [](auto lam) { return lam < search_limit; },
        [=](const Tile& part, const Column<Real>& lam) {
            return invert<PoissonSearch<Real>>(part, sub_draw, lam);
        },
        [=](const Tile& part, const Column<Real>& lam) {
            return reject<PoissonRejection<Real>>(part, sub_draw + 2, lam);
        },
        lam);
}

// For a rate that was drawn, and so may be too large for any count.
template <class Real>
AR_INLINE Column<Count<Real>> mixed_poissons(const Tile& tile, const Column<Real>& rate) {
    return choose(
        tile, [](auto rate) { return rate <= largest_mean<Real>; },
        [](const Tile& part, const Column<Real>& rate) { return poissons<Real>(part, 0, rate); },
        [](const Tile& part, const Column<Real>& rate) {
            return map(part, [](auto) { return Sampler<Count<Real>>::invalid(); }, rate);
        },
        rate);
}

namespace samplers {

template <class Real> struct poisson : Sampler<Count<Real>, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> lam) {
        return (lam >= 0) & (lam <= largest_mean<Real>);
    }

    static AR_INLINE Column<Count<Real>> draw(const Tile& tile, const Column<Real>& lam) {
        return poissons<Real>(tile, 0, lam);
    }
};

}  // namespace samplers
}  // namespace ar
