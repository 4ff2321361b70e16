// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
#pragma once

#include "../sampler.h"

namespace ar {

// Draws Gamma(shape), or Gamma(shape + 1) for a shape below 1, as d (1 + y)^3 with y = normal /
// sqrt(9 d). Written out in y, the paper's log of the acceptance probability is 3 d R(y), where
// R(y) = log(1 + y) - y + y^2/2 - y^3/3. That form does not cancel for a large d, and the bound
// R(y) >= -y^4 / (4 min(1, 1 + y)) gives a squeeze that misses little more than the rejects.
template <class Real> struct MarsagliaTsang {
    using Word = Bits<Real>;
    using Value = Real;
    struct Proposal {
        Lanes<Real> value;
        Mask<Real> sure;
        Lanes<Real> y, u;
    };

    Lanes<Real> d, spread;

    static AR_INLINE MarsagliaTsang prepare(Lanes<Real> shape) {
        auto d = where(shape < 1, shape + 1, shape) - Real(1) / 3;
        return {d, Real(1) / 3 / sqrt(d)};
    }

    AR_INLINE Proposal propose(const Block<Word>& block) const {
        Lanes<Word> angle = block.word[1], test;
        if constexpr (is_double<Real>) {
            // The radius takes 52 of the block's bits, the angle 44 and the test 32.
            test = angle << 32;
            angle = (angle & 0xffffffff00000000u) | (block.word[0] & 0xfff) << 20;
        } else {
            test = block.word[2];
        }
        auto radius = sqrt(2 * exponential_from<Real>(block.word[0]));
        auto y = spread * radius * sin_pi(open_unit<Real>(angle) - Real(0.5));
        auto u = open_unit<Real>(test), t = 1 + y, square = y * y;
        // Rounding 1 + y would leave gaps among the draws of a large shape.
        auto value = where(y > Real(-0.25), fma(d * y, fma(y, y + 3, 3), d), d * t * (t * t));
        return {value, (1 - u) * min(t, 1) > Real(0.75) * d * square * square, y, u};
    }

    AR_INLINE Mask<Real> accepts(const Proposal& proposal) const {
        auto y = proposal.y;
        auto remainder = fma(y * y, fma(y, Real(-1) / 3, Real(0.5)), log_minus_excess(1 + y, y));
        return (y > -1) & (log_regular(proposal.u) < 3 * remainder * d);
    }
};

// A shape below 1 multiplies the draw by U^(1 / shape). Its logarithm is kept in these units, in
// which it stays finite for the least positive shape.
template <class Real> constexpr Real boost_unit = is_double<Real> ? Real(0x1p64f) : Real(0x1p32f);

// A Gamma(shape) draw is base * exp(boost * boost_unit). Ratios of draws use the two parts, since
// the product of a tiny shape underflows. Takes two sub-draws.
template <class Real> struct GammaParts {
    static constexpr int sub_draws = 2;
    Column<Real> base, boost;

    static AR_INLINE GammaParts draw(const Tile& tile, int sub_draw, const Column<Real>& shape) {
        auto boosted = [=](const Tile& part, const Column<Real>& shape) {
            auto value = [](auto word, auto shape) {
                return -exponential_from<Real>(word) / (abs(shape) * boost_unit<Real>);
            };
            return map(part, value, words<Bits<Real>>(part, sub_draw + 1), shape);
        };
        auto plain = [](const Tile& part, const Column<Real>&) {
            return map(part, [] { return Lanes<Real>(0); });
        };
        return {reject<MarsagliaTsang<Real>>(tile, sub_draw, shape),
                choose(tile, [](auto shape) { return shape < 1; }, boosted, plain, shape)};
    }

    static AR_INLINE Lanes<Real> join(Lanes<Real> base, Lanes<Real> boost) {
        return any(boost != 0) ? base * exp(boost * boost_unit<Real>) : base;
    }
};

// Takes two sub-draws.
template <class Real>
AR_LARGE Column<Real> gammas(const Tile& tile, int sub_draw, const Column<Real>& shape,
                             const Column<Real>& scale) {
    auto parts = GammaParts<Real>::draw(tile, sub_draw, shape);
    auto value = [](auto base, auto boost, auto scale) {
        return GammaParts<Real>::join(base, boost) * scale;
    };
    return map(tile, value, parts.base, parts.boost, scale);
}

namespace samplers {

template <class Real> struct gamma : Sampler<Real, Real, Real> {
    static AR_INLINE Mask<Real> valid(Lanes<Real> shape, Lanes<Real> scale) {
        return is_non_negative(shape) & (scale >= 0);
    }

    static AR_INLINE Column<Real> draw(const Tile& tile, const Column<Real>& shape,
                                       const Column<Real>& scale) {
        return gammas<Real>(tile, 0, shape, scale);
    }
};

}  // namespace samplers
}  // namespace ar
