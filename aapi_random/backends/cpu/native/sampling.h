// Runs a sampler over a range of an array's elements.
#pragma once

#include <utility>

#include "sampling_job.h"
#include "steps.h"
#include "threads.h"

namespace ar {

inline u64 largest_count_of(DType dtype) {
    u64 top = 0;
    with_storage(dtype, [&](auto stored) { top = largest_count(stored); });
    return top;
}

inline void mark_overflow(Column<u64>& counts, int length, DType dtype) {
    const u64 top = largest_count_of(dtype);
    if (top >= sign_bit<double> - 1) return;
    for (int i = 0, end = counts.shared ? 1 : length; i < end; i += lane_count<u64>) {
        Lanes<u64> count = load(counts.values + i);
        store<u64>(counts.values + i, where(count <= top, count, ~u64(0)));
    }
}

template <class Sampler, class Parameters = typename Sampler::Parameters> struct SamplerLoop;

template <class Sampler, class... T> struct SamplerLoop<Sampler, Types<T...>> {
    using Value = typename Sampler::Value;

    static AR_INLINE auto draw_checked(const Tile& tile, const Column<T>&... parameters) {
        if constexpr (Sampler::normalises_rows || sizeof...(T) == 0) {
            return Sampler::draw(tile, parameters...);
        } else {
            auto valid = [](auto... x) { return Sampler::valid(x...); };
            auto draw = [](const Tile& part, const Column<T>&... x) {
                return Sampler::draw(part, x...);
            };
            auto mark = [](const Tile& part, const Column<T>&...) {
                return map(part, [] { return Sampler::invalid(); });
            };
            return choose(tile, valid, draw, mark, parameters...);
        }
    }

    template <std::size_t... I>
    static AR_LARGE auto draw(const SamplingJob& job, i64 start, int count,
                              std::index_sequence<I...>) {
        Lookahead ahead;
        ListedTile tile = job.stream.tile(start, count);
        if (count > tile_size / 2) {
            tile.ahead = &ahead;
            add_tile(ahead, job.out, job.shape, start, count, 0);
            (add_tile(ahead, job.parameters[I], job.shape, start, count, 1), ...);
        }
        return draw_checked(tile, read<T>(job.parameters[I], job.shape, start, count)...);
    }
    static auto draw(const SamplingJob& job, i64 start, int count) {
        return draw(job, start, count, std::index_sequence_for<T...>());
    }

    static void elements(const SamplingJob& job, i64 start, i64 end) {
        for (int count; start < end; start += count) {
            count = job.tile_length(start, end);
            Column<Value> values = draw(job, start, count);
            if constexpr (Sampler::marks_overflow) mark_overflow(values, count, job.out.dtype);
            // Such counts now fit, so their store is spared a test of its own.
            write(job.out, job.shape, start, count, values,
                  Sampler::marks_overflow ? Narrowing::integer : Sampler::narrowing);
        }
    }

    template <class Parts>
    static Column<Value> weights(int count, const Parts& parts, const Column<Value>& peak) {
        return map(
            {count}, [](auto... x) { return Sampler::weight(x...); }, parts.base, parts.boost,
            peak);
    }

    static void write_shares(const SamplingJob& job, i64 start, int count,
                             const Column<Value>& weight, const Column<Value>& total) {
        auto shares = map({count}, [](auto... x) { return Sampler::share(x...); }, weight, total);
        write(job.out, job.shape, start, count, shares, Sampler::narrowing);
    }

    // Gives each element f(its row). Compilers vectorise the rows of a known length.
    template <class F>
    static Column<Value> of_each_row(const Column<Value>& column, int count, int length, F f) {
        Column<Value> result;
        auto each_row = [&](auto length) {
            for (int row = 0; row < count / length; row++) {
                Value value = f(column.values + row * length, length);
                for (int i = 0; i < length; i++) result.values[row * length + i] = value;
            }
        };
        if (column.shared) result.share(column[0]);
        else if (length == 2) each_row(std::integral_constant<int, 2>());
        else if (length == 3) each_row(std::integral_constant<int, 3>());
        else if (length == 4) each_row(std::integral_constant<int, 4>());
        else each_row(length);
        result.pad(count);
        return result;
    }

    // As many whole rows as fit a tile.
    static void short_rows(const SamplingJob& job, i64 start, int count, int length) {
        auto parts = draw(job, start, count);
        auto peak = of_each_row(parts.boost, count, length, [](const Value* row, auto length) {
            Value largest = row[0];
            for (int i = 1; i < length; i++) largest = std::max(largest, row[i]);
            return largest;
        });
        auto weight = weights(count, parts, peak);
        weight.spread(count);
        auto total = of_each_row(weight, count, length, [](const Value* row, auto length) {
            typename Sampler::Total sum;
            for (int i = 0; i < length; i++) sum.add(row[i]);
            return sum.sum;
        });
        write_shares(job, start, count, weight, total);
    }

    // Drawn anew for each pass, which needs no memory for the row.
    static void long_row(const SamplingJob& job, i64 first, i64 length) {
        auto each_tile = [&](auto visit) {
            for (i64 start = first; start < first + length; start += tile_size) {
                check_interrupt();
                int count = int(std::min<i64>(tile_size, first + length - start));
                visit(start, count, draw(job, start, count));
            }
        };
        Column<Value> peak, total;
        Value largest = -Format<Value>::largest;
        each_tile([&](i64, int count, const auto& parts) {
            for (int i = 0; i < (parts.boost.shared ? 1 : count); i++)
                largest = std::max(largest, parts.boost[i]);
        });
        peak.share(largest);
        typename Sampler::Total sum;
        each_tile([&](i64, int count, const auto& parts) {
            auto weight = weights(count, parts, peak);
            for (int i = 0; i < count; i++) sum.add(weight[i]);
        });
        total.share(sum.sum);
        each_tile([&](i64 start, int count, const auto& parts) {
            write_shares(job, start, count, weights(count, parts, peak), total);
        });
    }

    static void run(const SamplingJob& job, i64 start, i64 end) {
        if constexpr (!Sampler::normalises_rows) {
            elements(job, start, end);
        } else if (i64 length = job.row_length; length > tile_size) {
            for (; start < end; start += length) long_row(job, start, length);
        } else {
            for (int count; start < end; start += count) {
                count = int(job.stream.tile_length(start, end) / length * length);
                short_rows(job, start, count, int(length));
            }
        }
    }

    static DrawKernel kernel() {
        constexpr bool has_rows = Sampler::normalises_rows;
        return {run, nullptr, std::vector<bool>(sizeof...(T), has_rows), has_rows, false};
    }
};

// Counts are always computed in float64, so only float samplers get a float32 loop.
template <template <class> class Sampler> bool register_sampler(const std::string& name) {
    DrawKernel kernel = SamplerLoop<Sampler<double>>::kernel();
    if constexpr (is_real<typename Sampler<double>::Value>) {
        kernel.float32 = SamplerLoop<Sampler<float>>::run;
        kernel.writes = [](DType dtype) { return dtype >= DType::float16; };
    }
    return add_draw_kernel("samplers/" + name, kernel);
}

}  // namespace ar
