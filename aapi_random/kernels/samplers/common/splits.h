// How a node in a tree of sums of weights splits its count between its two children.
//
// A bad weight becomes a `leaf` that spoils every `sum` above it, so the root shows whether a row
// is `valid`. A bad row is split with a count of 0.
#pragma once

#include "../../math/philox.h"
#include "../binomial.h"
#include "../hypergeometric.h"

namespace ar {

// The key that docs/stream.md derives for a level.
AR_INLINE Key level_key(const Key& key, int depth) {
    return key_of(philox(key, depth | counter_tag(250, 0)));
}

struct BinomialSplit {
    using Weight = double;
    // The weights' place among the parameters. The other one is the count.
    static constexpr int weights_at = 1;
    static constexpr bool fills_last = true;

    static AR_INLINE Lanes<double> leaf(Lanes<double> p) {
        return where((p >= 0) & (p <= 1), p, not_a_number<double>());
    }
    // In place of `leaf`, for a logit less the largest of its row. The last is then no exception.
    static AR_INLINE Lanes<double> leaf_of_logit(Lanes<double> below) {
        return where(below <= 0, exp(below), not_a_number<double>());
    }
    static AR_INLINE Lanes<double> sum(Lanes<double> left, Lanes<double> right) {
        return left + right;
    }
    static AR_INLINE bool valid(u64 count, double root) {
        return count <= most_trials<double> && root > 0;
    }

    // As in _generic/shares.py.
    static AR_INLINE double rounding_of_sum(DType dtype, i64 length) {
        double epsilon = dtype == DType::float64 ? 0x1p-52 : 0x1p-23;
        i64 most = dtype == DType::float64 ? 1 << 26 : 1 << 12;
        double underflow = dtype == DType::float16 ? double(length) * 0x1p-25 : 0;
        return double(length < most ? length : most) * epsilon + underflow;
    }

    // The last category takes what the others leave of 1, unless both that and what it was given
    // are no more than the rounding of their dtype.
    static AR_INLINE double last_weight(double given, double others, DType dtype, i64 length) {
        double rounding = dtype == DType::bfloat16  ? 0x1p-7
                          : dtype == DType::float16 ? 0x1p-10
                          : dtype == DType::float32 ? 0x1p-21
                                                    : 0x1p-50;
        double tolerance = dtype == DType::float64 ? 1e-12 : rounding > 1e-6 ? rounding : 1e-6;
        tolerance += rounding_of_sum(dtype, length);
        if (given != given || !(others <= 1 + tolerance))
            return reinterpret<double>(~u64(0));  // NaN
        if (1 - others <= rounding && given <= rounding) return given;
        return others < 1 ? 1 - others : 0;
    }

    // The rarer side is drawn, since the other's probability may round to 1.
    static AR_INLINE Column<u64> to_left(const Tile& tile, const Column<u64>& count,
                                         const Column<double>& left, const Column<double>& right) {
        auto rarer = [](auto left, auto right) {
            auto both = left + right;
            return where(both > 0, min(left, right) / both, 0);
        };
        auto on_left = [](auto drawn, auto count, auto left, auto right) {
            return where(left <= right, drawn, count - drawn);
        };
        auto drawn = samplers::binomial<double>::draw(tile, count, map(tile, rarer, left, right));
        return map(tile, on_left, drawn, count, left, right);
    }
};

struct HypergeometricSplit {
    using Weight = u64;
    static constexpr int weights_at = 0;
    static constexpr bool fills_last = false;
    // Sums stop here, so that they cannot wrap.
    static constexpr u64 too_many = (u64(1) << 62) - 1;

    static AR_INLINE Lanes<u64> leaf(Lanes<u64> colour) { return min(colour, too_many); }
    static AR_INLINE Lanes<u64> sum(Lanes<u64> left, Lanes<u64> right) {
        return min(left + right, too_many);
    }
    static AR_INLINE bool valid(u64 count, u64 root) {
        return double(root) <= 0x1p61 && count <= root;
    }

    static AR_INLINE Column<u64> to_left(const Tile& tile, const Column<u64>& count,
                                         const Column<u64>& left, const Column<u64>& right) {
        return samplers::hypergeometric<double>::draw(tile, left, right, count);
    }
};

}  // namespace ar
