// Rejection from the whole part of a Pareto draw, cut off where the counts end.
// Devroye, "Non-uniform random variate generation" (1986), chapter X.6.
#pragma once

#include "common/counts.h"

namespace ar {

template <class Real> struct ZipfRejection {
    using Word = Bits<Real>;
    using Value = Real;
    struct Proposal {
        Lanes<Real> value;
        Mask<Real> sure;
        Lanes<Real> v;
    };

    // `mass` is the Pareto's chance to stay within the counts, and `first` its chance to give 1.
    Lanes<Real> power, mass, first;

    static AR_INLINE ZipfRejection prepare(Lanes<Real> a) {
        constexpr Real log2 = Real(0.6931471805599453);
        auto power = a - 1;
        return {power, -expm1(-power * (int(8 * sizeof(Real) - 1) * log2)), -expm1(-power * log2)};
    }

    AR_INLINE Proposal propose(const Block<Word>& block) const {
        auto x = exp(-log1p(-mass * open_unit<Real>(block.word[0])) / power),
             v = open_unit<Real>(block.word[1]);
        Mask<Real> sure = (x < 2) | (v * power <= first);
        return {x, sure, v};
    }

    AR_INLINE Mask<Real> accepts(const Proposal& proposal) const {
        auto k = floor(proposal.value);
        return proposal.v * k * -expm1(-power * log1p(1 / k)) <= first;
    }
};

namespace samplers {

template <class Real> struct zipf : Sampler<Count<Real>, Real> {
    static constexpr bool marks_overflow = false;  // No dtype holds its tail, so it saturates.

    static AR_INLINE Mask<Real> valid(Lanes<Real> a) { return (a > 1) & is_finite(a); }

    static AR_INLINE Column<Count<Real>> draw(const Tile& tile, const Column<Real>& a) {
        return whole_parts<Real>(tile, 1, reject<ZipfRejection<Real>>(tile, 0, a));
    }
};

}  // namespace samplers
}  // namespace ar
