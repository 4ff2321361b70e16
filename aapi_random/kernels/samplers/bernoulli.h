// 1 if a uniform is below p. Its leading 24 bits nearly always decide, and a tie takes another
// word.
#pragma once

#include "common/sampler.h"

namespace ar {

// `chance` is the probability of a 1, or else minus that of a 0.
template <class Real>
AR_LARGE Column<Count<Real>> trials(const Tile& tile, const Column<Real>& chance) {
    using Word = Bits<Real>;
    // A 0 is tested from the uniform's other end.
    auto facing = [](auto word, auto chance) { return where(chance < 0, word ^ ~Word(0), word); };
    auto outcome = [](auto happens, auto chance) {
        auto rare = where(chance < 0, Lanes<Word>(0), 1);
        return where(happens, rare, 1 - rare);
    };
    auto margin_of = [=](auto word, auto chance) {
        auto leading = count_to_real<Real>(facing(word, chance) >> 8 & 0xffffff);
        return fma(abs(chance), Real(0x1p24f), -leading);
    };
    auto settle = [=](const Tile& part, const Column<Real>& margin, const Column<Real>& chance) {
        auto value = [=](auto word, auto margin, auto chance) {
            return outcome(open_unit<Real>(facing(word, chance)) < margin, chance);
        };
        return map(part, value, words<Word>(part, 1), margin, chance);
    };
    auto margin = [&]() AR_LAMBDA {
        if constexpr (is_double<Real>)
            return map(tile, margin_of, widen(tile, words<u32>(tile, 0)), chance);
        else return map(tile, margin_of, words<u32>(tile, 0), chance);
    }();
    auto decided = [=](auto margin, auto chance) { return outcome(margin >= 1, chance); };
    auto is_tied = [](auto margin, auto) -> Mask<Real> { return (margin > 0) & (margin < 1); };
    auto result = map(tile, decided, margin, chance);
    amend(tile, result, is_tied, settle, margin, chance);
    return result;
}

namespace samplers {

template <class Real> struct bernoulli : Sampler<Count<Real>, Real> {
    static constexpr bool marks_overflow = false;
    static constexpr int neighbours = 4;

    static AR_INLINE Mask<Real> valid(Lanes<Real> p) { return (p >= 0) & (p <= 1); }

    static AR_INLINE Column<Count<Real>> draw(const Tile& tile, const Column<Real>& p) {
        return trials<Real>(tile, p);
    }
};

}  // namespace samplers
}  // namespace ar
