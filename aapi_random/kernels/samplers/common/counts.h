// What the samplers of counts share.
#pragma once

#include "../../special/log_gamma.h"
#include "sampler.h"

namespace ar {

// A mean below this is drawn by search. Up to here a SIMD search is as cheap as rejection.
constexpr int search_limit = 32;

// The largest mean whose draws fit an int64. Float32 resolves whole numbers only to 2^24.
template <class Real>
constexpr Real largest_mean = is_double<Real> ? Real(9.223372006484771e18) : Real(0x1p24f);

// Inversion by summing probabilities from 0. `ratio(k)` is P(k) / P(k - 1).
template <class Real, class Ratio>
AR_INLINE Lanes<Count<Real>> search_from_zero(Lanes<Real> u, Lanes<Real> probability, Ratio ratio) {
    Lanes<Real> count = 0, sum = probability;
    for (int k = 1; any(u > sum);) {
        for (int last = k + 3; k <= last; k++) {
            count = where(u > sum, Lanes<Real>(k), count);
            probability = probability * ratio(Real(k));
            sum = sum + probability;
        }
        // Rounding can leave the whole sum just short of u. Stop once it has ceased to grow.
        u = where(probability > sum * (Format<Real>::epsilon / 16), u, 0);
    }
    return small_to_count(count);
}

// The whole parts of positive draws from a smooth density, saturated. A float cannot tell huge
// counts apart, so past their leading 32 bits (16 in float32) they are filled from this sub-draw.
template <class Real>
AR_LARGE Column<Count<Real>> whole_parts(const Tile& tile, int sub_draw, const Column<Real>& x) {
    constexpr Real resolved = is_double<Real> ? Real(0x1p32f) : Real(0x1p16f),
                   end = Real(sign_bit<Real>);
    auto fill = [=](const Tile& part, const Column<Real>& x) {
        auto value = [=](auto word, auto x) {
            auto within = where(x < end, x, resolved);
            auto spare = real_to_count(from_bits<Real>(to_bits(within * (2 / resolved)) &
                                                       infinity_bits<Real>)) -
                         1;
            return where(
                x < end,
                (real_to_count(floor(within)) & (spare ^ ~Count<Real>(0))) | (word & spare),
                sign_bit<Real> - 1);
        };
        return map(part, value, words<Bits<Real>>(part, sub_draw), x);
    };
    auto counts = map(tile, [](auto x) { return small_to_count(floor(x)); }, x);
    amend(tile, counts, [=](auto x) { return x >= resolved; }, fill, x);
    return counts;
}

// The hat of Hörmann's transformed rejection: floor((2 a / margin + b) u + centre) for u on
// (-1/2, 1/2) and margin = 1/2 - |u|. Counts are kept as offsets from the mean's whole part,
// which stay exact where the counts themselves are past 2^53.
template <class Real> struct TransformedHat {
    struct Proposal {
        Lanes<Count<Real>> value;
        Mask<Real> sure;
        Lanes<Real> offset, margin, v;
    };

    Lanes<Count<Real>> origin;
    Lanes<Real> centre, a, b, sure_below;

    AR_INLINE Proposal propose(const Block<Bits<Real>>& block) const {
        auto u = open_unit<Real>(block.word[0]) - Real(0.5), v = open_unit<Real>(block.word[1]);
        auto margin = Real(0.5) - abs(u);
        auto offset = floor(fma(2 * a / margin + b, u, centre));
        Mask<Real> sure = (margin >= Real(0.07)) & (v <= sure_below);
        return {origin + small_to_count(offset), sure, offset, margin, v};
    }

    // v times the hat's density at the proposal, up to the hat's area.
    AR_INLINE Lanes<Real> height(const Proposal& proposal) const {
        auto square = proposal.margin * proposal.margin;
        return proposal.v * square / fma(b, square, a);
    }
};

}  // namespace ar
