// A noncentral chi-square over a central one, each per degree of freedom.
#pragma once

#include "f.h"
#include "noncentral_chisquare.h"

namespace ar::samplers {

template <class Real> struct noncentral_f : Sampler<Real, Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> dfnum, Lanes<Real> dfden, Lanes<Real> nonc) {
        return is_positive(dfnum) & is_positive(dfden) & is_non_negative(nonc);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& dfnum,
                                       const Column<Real>& dfden, const Column<Real>& nonc) {
        return variance_ratios<Real>(tile, noncentral_sub_draws,
                                     noncentral_halves<Real>(tile, dfnum, nonc), dfnum, dfden);
    }
};

}  // namespace ar::samplers
