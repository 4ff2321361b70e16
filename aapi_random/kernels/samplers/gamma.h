// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
#pragma once

#include "../math/unbounded.h"
#include "normal.h"

namespace ar {

// Draws Gamma(d + 1/3) for d >= 2/3, as d (1 + y)^3 with y = normal / sqrt(9 d). Written out in y,
// the paper's log of the acceptance probability is 3 d R(y), where
// R(y) = log(1 + y) - y + y^2/2 - y^3/3. That form does not cancel for a large d, and the bound
// R(y) >= -y^4 / (4 min(1, 1 + y)) gives a squeeze that misses little more than the rejects.
template <class Real> struct MarsagliaTsang {
    using Word = Bits<Real>;
    using Value = Real;
    using Reals = Column<Real>;
    struct Proposal {
        Lanes<Real> value;
        Mask<Real> sure;
        Lanes<Real> y, u;
    };

    Lanes<Real> d, spread;

    static AR_INLINE MarsagliaTsang prepare(Lanes<Real> d) { return {d, Real(1) / 3 / sqrt(d)}; }

    // The test takes the low 32 bits of its word.
    AR_INLINE Proposal propose(Lanes<Real> normal, Lanes<Word> test) const {
        auto y = spread * normal, t = 1 + y, square = y * y;
        auto u = open_unit<Real>(test << (8 * sizeof(Word) - 32));
        // Rounding 1 + y would leave gaps among the draws of a large shape.
        auto value = where(y > Real(-0.25), fma(d * y, fma(y, y + 3, 3), d), d * t * (t * t));
        return {value, (1 - u) * min(t, 1) > Real(0.75) * d * square * square, y, u};
    }

    AR_INLINE Proposal propose(const Block<Word>& block) const {
        Lanes<Word> angle = block.word[1];
        // In float64 the radius takes 52 of the block's bits, the angle 44 and the test 32.
        if constexpr (is_double<Real>)
            angle = (angle & 0xffffffff00000000u) | (block.word[0] & 0xfff) << 20;
        auto radius = sqrt(2 * exponential_from<Real>(block.word[0]));
        return propose(radius * sin_pi(open_unit<Real>(angle) - Real(0.5)),
                       block.word[is_double<Real> ? 1 : 2]);
    }

    AR_INLINE Mask<Real> accepts(const Proposal& proposal) const {
        auto y = proposal.y;
        auto remainder = fma(y * y, fma(y, Real(-1) / 3, Real(0.5)), log_minus_excess(1 + y, y));
        return (y > -1) & (log_regular(proposal.u) < 3 * remainder * d);
    }

    // A negative value stands for a try that was not accepted.
    template <bool settle>
    static AR_INLINE Reals first_try(const Tile& tile, const Reals& normal,
                                     const Column<Word>& test, const Reals& d) {
        auto attempt = [](auto normal, auto test, auto d, auto spread) {
            MarsagliaTsang method = {d, spread};
            auto proposal = method.propose(normal, test);
            if constexpr (settle) proposal.sure = proposal.sure | method.accepts(proposal);
            return where(proposal.sure, proposal.value, -1);
        };
        return map(tile, attempt, normal, test, d,
                   map(tile, [](auto d) { return prepare(d).spread; }, d));
    }

    // The first try takes a packed normal and a packed test word, at about half the cost of a
    // block of its own. Takes three sub-draws.
    static AR_LARGE Reals draw(const Tile& tile, int sub_draw, const Reals& d) {
        auto is_open = [](auto value, auto...) { return value < 0; };
        auto retry = [=](const Tile& part, const Reals&, const Reals& d) {
            return reject<MarsagliaTsang>(part, sub_draw + 2, d);
        };
        auto settle = [=](const Tile& part, const Reals&, const Reals& normal,
                          const Column<Word>& test, const Reals& d) {
            auto values = first_try<true>(part, normal, test, d);
            amend(part, values, is_open, retry, values, d);
            return values;
        };
        auto normal = standard_normals<Real>(tile, sub_draw);
        auto test = [&] {
            if constexpr (is_double<Real>) return widen(tile, words<u32>(tile, sub_draw + 1));
            else return words<u32>(tile, sub_draw + 1);
        }();
        auto values = first_try<false>(tile, normal, test, d);
        amend(tile, values, is_open, settle, values, normal, test, d);
        return values;
    }
};

// A shape below 1 multiplies the draw by U^(1 / shape). Its logarithm is kept in these units, in
// which it stays finite for the least positive shape.
template <class Real> constexpr Real boost_unit = is_double<Real> ? Real(0x1p64f) : Real(0x1p32f);

constexpr int gamma_sub_draws = 4;

// A Gamma(shape) draw is base * exp(boost * boost_unit). Ratios of draws use the two parts, since
// the product of a tiny shape underflows.
template <class Real> struct GammaParts {
    using Reals = Column<Real>;
    Reals base, boost;

    static AR_INLINE Reals bases(const Tile& tile, int sub_draw, const Reals& shape) {
        auto d = [](auto shape) { return where(shape < 1, shape + 1, shape) - Real(1) / 3; };
        return MarsagliaTsang<Real>::draw(tile, sub_draw, map(tile, d, shape));
    }

    // f(tile, boosts) where the shape is below 1, and else `otherwise`.
    template <class F>
    static AR_INLINE Reals of_boosts(const Tile& tile, int sub_draw, const Reals& shape, F f,
                                     Real otherwise) {
        auto boosted = [=](const Tile& part, const Reals& shape) {
            auto value = [=](auto word, auto shape) {
                return -exponential_from<Real>(word) / (abs(shape) * boost_unit<Real>);
            };
            return f(part, map(part, value, words<Bits<Real>>(part, sub_draw + 3), shape));
        };
        auto plain = [=](const Tile& part, const Reals&) {
            return map(part, [=] { return Lanes<Real>(otherwise); });
        };
        return choose(tile, [](auto shape) { return shape < 1; }, boosted, plain, shape);
    }

    static AR_LARGE GammaParts draw(const Tile& tile, int sub_draw, const Reals& shape) {
        auto unchanged = [](const Tile&, Reals boosts) { return boosts; };
        return {bases(tile, sub_draw, shape), of_boosts(tile, sub_draw, shape, unchanged, 0)};
    }

    static AR_INLINE Lanes<Real> join(Lanes<Real> base, Lanes<Real> boost) {
        return any(boost != 0) ? base * exp(boost * boost_unit<Real>) : base;
    }
};

// base * factor * scale, where a negative factor stands for the boost of one that may underflow.
template <class Real>
AR_LARGE Lanes<Real> scale_tiny_gamma(Lanes<Real> base, Lanes<Real> factor, Lanes<Real> scale) {
    auto power = factor * boost_unit<Real>;
    auto plain = base * where(factor < 0, exp(power), factor) * scale;
    // The boost of a shape of 0 is infinite.
    auto is_suspect = (factor < 0) & is_finite(factor) & (scale > 2);
    if (!any(is_suspect)) return plain;
    auto safe = Unbounded<Real>::of(base).times(scale).times_exp(power);
    return where(is_suspect, unless_spoiled<Real>(plain, safe), plain);
}

// Takes gamma_sub_draws sub-draws.
template <class Real>
AR_LARGE Column<Real> gammas(const Tile& tile, int sub_draw, const Column<Real>& shape,
                             const Column<Real>& scale) {
    using Parts = GammaParts<Real>;
    auto factor = [](auto boost) {
        // A base is at least 2^-58, so its product with a larger factor loses ten bits at most.
        auto factor = Exponentiated<Real>::of(boost * boost_unit<Real>).value();
        return where(factor < Format<Real>::least_normal * Real(0x1p48f), boost, factor);
    };
    // In a step of their own, since the processor cannot overlap loops with a longer chain.
    auto factors = [=](const Tile& part, const Column<Real>& boosts) {
        return map(part, factor, boosts);
    };
    auto value = [](auto base, auto factor, auto scale) {
        if (any(factor < 0)) return scale_tiny_gamma<Real>(base, factor, scale);
        return base * factor * scale;
    };
    return map(tile, value, Parts::bases(tile, sub_draw, shape),
               Parts::of_boosts(tile, sub_draw, shape, factors, 1), scale);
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
