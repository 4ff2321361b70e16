// Inversion for a small mean, and else the ratio of uniforms with the hat of Stadlober, "The ratio
// of uniforms approach for generating discrete random variates" (1990).
//
// Both count the rarer colour in the smaller of the sample and the rest, so counts start at 0.
// Their parameters are how many are `marked`, how many are `drawn`, and the `total`.
#pragma once

#include "common/counts.h"

namespace ar {

template <class Real> struct HypergeometricSearch {
    using Word = Bits<Real>;
    using Counts = Lanes<Count<Real>>;

    static AR_INLINE Counts quantile(Lanes<Word> word, Counts marked, Counts drawn, Counts total) {
        auto m = count_to_real<Real>(marked), n = count_to_real<Real>(drawn);
        auto all = count_to_real<Real>(total + 1),
             neither = count_to_real<Real>(total + 1 - marked - drawn);
        // P(0) by Stirling's formula, with its large terms merged so that none cancels.
        auto errors = (stirling_error(neither + m) - stirling_error(all)) +
                      (stirling_error(neither + n) - stirling_error(neither));
        auto log_first = (neither - Real(0.5)) * log1p(m / all * (n / neither)) +
                         n * log1p(-m / all) + m * log1p(-n / all) + errors;
        auto ratio = [&](Real k) {
            return (m - (k - 1)) * (n - (k - 1)) / (k * (neither + (k - 1)));
        };
        return min(search_from_zero(open_unit<Real>(word), exp(log_first), ratio),
                   min(marked, drawn));
    }
};

template <class Real> struct HypergeometricRejection {
    using Word = Bits<Real>;
    using Value = Count<Real>;
    using Counts = Lanes<Value>;
    struct Proposal {
        Counts value;
        Mask<Real> sure;
    };

    // The 2 x 2 table of marked and drawn at offset 0, with 1 added to each cell. Cells 0 and 1
    // grow with the count and 2 and 3 shrink. `surplus` is how far cell 0 lies above its mean.
    struct Table {
        Lanes<Real> cell[4], surplus;

        // log P, up to a constant.
        AR_LARGE Lanes<Real> log_weight(Lanes<Real> offset) const {
            Lanes<Real> exponent = 0, growth = 1;
            for (int i = 0; i < 4; i++) {
                Real sign = i < 2 ? 1 : -1;
                auto x = cell[i] + sign * offset;
                exponent = exponent +
                           deviance(x, cell[i] - sign * surplus, sign * (surplus + offset)) +
                           stirling_error(x);
                growth = growth * (x / cell[i]);
            }
            return log_regular(growth) / 2 - exponent;
        }
    };

    Table table;
    Counts origin;
    Lanes<Real> centre, width, peak;

    static AR_INLINE HypergeometricRejection prepare(Counts marked, Counts drawn, Counts total) {
        auto m = count_to_real<Real>(marked), n = count_to_real<Real>(drawn),
             all = count_to_real<Real>(total);
        auto mean = m / all * n, whole = floor(mean);
        auto variance = mean * (1 - m / all) * ((all - n) / (all - 1));
        Counts origin = real_to_count(whole);
        Table table = {
            {whole + 1, count_to_real<Real>(total - marked - drawn + origin + 1),
             count_to_real<Real>(marked - origin + 1), count_to_real<Real>(drawn - origin + 1)},
            whole + 1 - (m + 2) / (all + 4) * (n + 2)};
        auto mode = floor((m + 1) / (all + 2) * (n + 1)) - whole;
        // 2 sqrt(2 / e), and 3 - 2 sqrt(3 / e).
        auto width =
            fma(sqrt(variance + Real(0.5)), Real(1.7155277699214135), Real(0.8989161620588988));
        return {table, origin, mean - whole + Real(0.5), width, table.log_weight(mode)};
    }

    AR_INLINE Proposal propose(const Block<Word>& block) const {
        auto u = open_unit<Real>(block.word[0]);
        auto offset = floor(fma(width, (open_unit<Real>(block.word[1]) - Real(0.5)) / u, centre));
        auto possible = (offset > -table.cell[0]) & (offset < min(table.cell[2], table.cell[3]));
        Mask<Real> sure =
            possible & (2 * log_regular(u) <= table.log_weight(where(possible, offset, 0)) - peak);
        return {origin + small_to_count(offset), sure};
    }

    AR_INLINE Mask<Real> accepts(const Proposal& proposal) const { return proposal.sure; }
};

namespace samplers {

template <class Real>
struct hypergeometric : Sampler<Count<Real>, Count<Real>, Count<Real>, Count<Real>> {
    using Counts = Column<Count<Real>>;

    static AR_INLINE Mask<Real> valid(Lanes<Count<Real>> good, Lanes<Count<Real>> bad,
                                      Lanes<Count<Real>> sample) {
        constexpr Count<Real> most = Count<Real>(1) << (is_double<Real> ? 61 : 24);
        return (good <= most) & (bad <= most) & (sample <= good + bad);
    }

    static AR_INLINE Counts draw(const Tile& tile, const Counts& good, const Counts& bad,
                                 const Counts& sample) {
        auto total = map(tile, [](auto good, auto bad) { return good + bad; }, good, bad);
        // Half the usual limit keeps P(0) a normal float32.
        auto is_small = [](auto marked, auto drawn, auto total) {
            return count_to_real<Real>(marked) * count_to_real<Real>(drawn) <=
                   search_limit / 2 * count_to_real<Real>(total);
        };
        auto count = choose(
            tile, is_small,
            [](const Tile& part, const Counts& marked, const Counts& drawn, const Counts& total) {
                return invert<HypergeometricSearch<Real>>(part, 0, marked, drawn, total);
            },
            [](const Tile& part, const Counts& marked, const Counts& drawn, const Counts& total) {
                return reject<HypergeometricRejection<Real>>(part, 2, marked, drawn, total);
            },
            map(
                tile, [](auto good, auto bad) { return min(good, bad); }, good, bad),
            map(
                tile, [](auto sample, auto total) { return min(sample, total - sample); }, sample,
                total),
            total);
        auto good_in_sample = [](auto count, auto good, auto bad, auto sample) {
            auto rest = good + bad - sample;
            count = where(good > bad, min(sample, rest) - count, count);
            return where(sample > rest, good - count, count);
        };
        return map(tile, good_in_sample, count, good, bad, sample);
    }
};

}  // namespace samplers
}  // namespace ar
