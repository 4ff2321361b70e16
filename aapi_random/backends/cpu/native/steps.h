// The steps that kernels/sampler.h asks of a driver, over tiles.
#pragma once

#include <memory>
#include <tuple>

#include "kernels/sampler.h"
#include "tile.h"

namespace ar {

template <class Branch, class Result, class... T>
AR_LARGE void run_on_part(const Tile& tile, const Selection& selection, Branch branch,
                          Result& result, const Column<T>&... columns) {
    selection.scatter(branch(Part(tile, selection), selection.gather(columns)...), result);
}

template <class Test, class Passed, class Failed, class First, class... T>
AR_INLINE auto choose(const Tile& tile, Test test, Passed passed, Failed failed,
                      const Column<First>& first, const Column<T>&... others) {
    Verdicts<First> verdicts(tile, test, first, others...);
    // Both ways into a branch go through one copy of its code.
    auto run_passed = [&](const Tile& part, const auto&... columns)
                          __attribute__((noinline)) { return passed(part, columns...); };
    auto run_failed = [&](const Tile& part, const auto&... columns)
                          __attribute__((noinline)) { return failed(part, columns...); };
    if (!verdicts.any_failed) return run_passed(tile, first, others...);
    if (!verdicts.any_passed) return run_failed(tile, first, others...);
    return [&] {
        decltype(passed(tile, first, others...)) result;
        if constexpr (same_type<Failed, Unchanged>) result.assign(first, tile.count);
        else run_on_part(tile, verdicts.select(false), run_failed, result, first, others...);
        run_on_part(tile, verdicts.select(true), run_passed, result, first, others...);
        result.pad(tile.count);
        return result;
    }();
}

template <class Real, class F> AR_LARGE Column<Real> paired(const Tile& tile, int sub_draw, F f) {
    WordPairs<Bits<Real>> pairs(tile, sub_draw);
    Column<Real> first, second;
    for (int i = 0; i < pairs.count; i += lane_count<Real>) {
        Pair<Real> pair = f(pairs.halves[0].batch(i), pairs.halves[1].batch(i));
        store<Real>(first.values + i, pair.first);
        store<Real>(second.values + i, pair.second);
    }
    return unpair(tile, pairs.packed, first, second);
}

// One attempt for each element. Returns those not accepted: by the full test if `settle`, and
// else by the quick one.
template <class Method, bool settle, class... T>
AR_LARGE Selection attempt_each(const Tile& tile, int sub_draw, int attempt,
                                Column<typename Method::Value>& values,
                                const Column<T>&... parameters) {
    using Word = typename Method::Word;
    constexpr int per_block = 16 / sizeof(Word);
    Column<Word> words[per_block];
    fill_blocks(tile, sub_draw, attempt, words);
    Selection open;
    Method method;
    for (int i = 0; i < tile.count; i += lane_count<Word>) {
        if (i == 0 || !(parameters.shared && ...)) method = Method::prepare(parameters.batch(i)...);
        Block<Word> block;
        for (int k = 0; k < per_block; k++) block.word[k] = load(words[k].values + i);
        auto proposal = method.propose(block);
        store<typename Method::Value>(values.values + i, proposal.value);
        Mask<Word> accepted = proposal.sure;
        if constexpr (settle) accepted = accepted | method.accepts(proposal);
        open.add<Word>(i, lane_bits(!accepted));
    }
    open.keep_below(tile.count);
    return open;
}

template <class Method, bool settle, class... T>
AR_LARGE void attempt_open(const Tile& tile, Selection& open, int sub_draw, int attempt,
                           Column<typename Method::Value>& result, const Column<T>&... parameters) {
    if (open.count == 0) return;
    Column<typename Method::Value> values;
    Selection left = attempt_each<Method, settle>(Part(tile, open), sub_draw, attempt, values,
                                                  open.gather(parameters)...);
    open.scatter(values, result);
    open.narrow_to(left);
}

template <class Method, class... T>
AR_LARGE Column<typename Method::Value> reject(const Tile& tile, int sub_draw,
                                               const Column<T>&... parameters) {
    Column<typename Method::Value> result;
    // A short list is not worth thinning with the quick test first.
    constexpr int short_list = 2 * lane_count<typename Method::Word>;
    bool is_short = tile.count <= short_list;
    Selection open = is_short
                         ? attempt_each<Method, true>(tile, sub_draw, 0, result, parameters...)
                         : attempt_each<Method, false>(tile, sub_draw, 0, result, parameters...);
    for (int attempt = is_short; open.count > 0 && attempt < max_attempts; attempt++) {
        if (attempt > 0 && open.count > short_list)
            attempt_open<Method, false>(tile, open, sub_draw, attempt, result, parameters...);
        attempt_open<Method, true>(tile, open, sub_draw, attempt, result, parameters...);
    }
    result.pad(tile.count);
    return result;
}

template <class Method, class... T>
AR_LARGE Column<u64> quantiles(const Tile& tile, const Column<u64>& word,
                               const Column<T>&... parameters) {
    return map(tile, [](auto... x) { return Method::quantile(x...); }, word, parameters...);
}

// The answers that a word's leading bits decide. A quantile never falls, so one that is equal at
// both ends of a bucket is constant inside it, and the table changes no draw.
template <class Method, class... T> struct QuantileTable {
    static constexpr int bits = 12, buckets = 1 << bits;
    static constexpr u8 undecided = 255;
    std::tuple<T...> parameters;
    i64 uses = 0;
    u8 answers[buckets];

    // The table is built once searching has cost as much as building it will.
    bool is_ready(const Tile& tile, const Column<T>&... columns) {
        if (std::tuple<T...> asked{columns[0]...}; asked != parameters) {
            parameters = asked;
            uses = 0;
        }
        if (uses < buckets && (uses += tile.count) >= buckets) build(tile, columns...);
        return uses >= buckets;
    }

    AR_LARGE void build(Tile edges, const Column<T>&... columns) {
        constexpr int step = tile_size / 2;
        edges.count = step + 1;
        for (int first = 0; first < buckets; first += step) {
            Column<u64> word;
            for (int i = 0; i <= step; i++)
                word.values[i] = first + i < buckets ? u64(first + i) << (64 - bits) : ~u64(0);
            word.pad(edges.count);
            auto at = quantiles<Method>(edges, word, columns...);
            for (int i = 0; i < step; i++)
                answers[first + i] =
                    at[i] == at[i + 1] && at[i] < undecided ? u8(at[i]) : undecided;
        }
    }

    // Fills in what the table knows, and returns the other elements.
    AR_LARGE Selection look_up(const Tile& tile, const Column<u32>& leading,
                               Column<u64>& result) const {
        for (int i = 0; i < padded(tile.count); i++)
            result.values[i] = answers[leading.values[i] >> (32 - bits)];
        return Verdicts<u64>(tile, [](auto k) { return k == undecided; }, result).select(true);
    }
};

template <class Method, class... T>
AR_LARGE Column<u64> invert(const Tile& tile, int sub_draw, const Column<T>&... parameters) {
    auto search = [&](const Tile& part, const Column<u32>& leading,
                      const Column<T>&... parameters) {
        auto join = [](auto high, auto low) { return high << 32 | low; };
        auto word =
            map(part, join, widen(part, leading), widen(part, words<u32>(part, sub_draw + 1)));
        return quantiles<Method>(part, word, parameters...);
    };
    static thread_local QuantileTable<Method, T...> table;
    auto leading = words<u32>(tile, sub_draw);
    if (!(parameters.shared && ...) || !table.is_ready(tile, parameters...))
        return search(tile, leading, parameters...);
    return [&] {
        Column<u64> result;
        Selection open = table.look_up(tile, leading, result);
        if (open.count > 0) run_on_part(tile, open, search, result, leading, parameters...);
        result.pad(tile.count);
        return result;
    }();
}

}  // namespace ar
