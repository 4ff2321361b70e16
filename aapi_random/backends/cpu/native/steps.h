// The steps that kernels/samplers/common/sampler.h asks of a driver, over tiles.
#pragma once

#include <tuple>

#include "kernels/samplers/common/sampler.h"
#include "shuffles.h"
#include "tile.h"

namespace ar {

template <class Branch, class Result, class... T>
AR_LARGE void run_on_part(const Tile& tile, const Selection& selection, Branch branch,
                          Result& result, const Column<T>&... columns) {
    selection.scatter(branch(part_of(tile, selection), selection.gather(columns)...), result);
    result.pad(tile.count);
}

// Both ways into a branch go through one copy of its code.
template <class Branch> AR_INLINE auto out_of_line(Branch branch) {
    return [=](const Tile& part, const auto&... columns)
               __attribute__((noinline)) { return branch(part, columns...); };
}

template <class Value, class Test, class Branch, class First, class... T>
AR_INLINE void amend(const Tile& tile, Column<Value>& value, Test test, Branch branch,
                     const Column<First>& first, const Column<T>&... others) {
    Verdicts<First> verdicts(tile, test, first, others...);
    if (verdicts.passed == 0) return;
    auto run = out_of_line(branch);
    if (verdicts.passed == tile.count) return void(value = run(tile, first, others...));
    value.spread(tile.count);
    run_on_part(tile, verdicts.select(true), run, value, first, others...);
}

// Gathering most of a tile costs more than drawing all of it, with stand-ins for the few others.
template <class Most, class Few, class... T>
AR_LARGE auto run_mostly(const Tile& tile, const Selection& few, Most on_most, Few on_few,
                         const Column<T>&... columns) {
    auto result = on_most(tile, few.masked(tile.count, columns)...);
    result.spread(tile.count);
    run_on_part(tile, few, on_few, result, columns...);
    return result;
}

template <class Test, class Passed, class Failed, class First, class... T>
AR_INLINE auto choose(const Tile& tile, Test test, Passed passed, Failed failed,
                      const Column<First>& first, const Column<T>&... others) {
    Verdicts<First> verdicts(tile, test, first, others...);
    auto run_passed = out_of_line(passed);
    auto run_failed = out_of_line(failed);
    if (verdicts.passed == tile.count) return run_passed(tile, first, others...);
    if (verdicts.passed == 0) return run_failed(tile, first, others...);
    if (verdicts.passed > tile.count - tile.count / 6)
        return run_mostly(tile, verdicts.select(false), run_passed, run_failed, first, others...);
    if (verdicts.passed < tile.count / 6)
        return run_mostly(tile, verdicts.select(true), run_failed, run_passed, first, others...);
    decltype(passed(tile, first, others...)) result(tile.workspace);
    run_on_part(tile, verdicts.select(false), run_failed, result, first, others...);
    run_on_part(tile, verdicts.select(true), run_passed, result, first, others...);
    return result;
}

struct BlockHalves {
    Column<u64> low, high;
};

AR_LARGE BlockHalves blocks_at(const Tile& tile, int sub_draw, const Column<u64>& index) {
    const u64 tag = counter_tag(sub_draw, 0);
    auto listed = map(tile, [](auto index) { return index & last_index; }, index);
    auto words = block_columns<u64>(tile);
    if (listed.shared && !tile.keys.low) {
        PhiloxBlock block = philox(tile.key, listed[0] | tag);
        words[0].share(block.low), words[1].share(block.high);
    } else {
        ListedTile each = without_runs(tile);
        listed.spread(tile.count);
        fill_columns(tile.key, {tag, listed.values, 0, 0, tile.count, each.keys}, words.data());
    }
    return {std::move(words[0]), std::move(words[1])};
}

// Here each element computes its pair, and keeps one half.
template <class Real, class F>
AR_LARGE Column<Real> paired_apart(const Tile& tile, int sub_draw, F f) {
    using Word = Bits<Real>;
    Column<Word> parity(tile.workspace);
    for (int i = 0, end = padded(tile.count); i < end; i++)
        parity.values[i] = tile.positions[i] % 2;
    auto half = [=](auto even, auto odd, auto parity) {
        Pair<Real> pair = f(even, odd);
        return where(parity == 0, pair.first, pair.second);
    };
    auto word = pair_words<Word>(tile, sub_draw);
    return map(tile, half, word[0], word[1], parity);
}

template <class Real, class F>
AR_LARGE __attribute__((flatten)) Column<Real> paired_in_order(const Tile& tile, int sub_draw,
                                                               F f) {
    using Word = Bits<Real>;
    constexpr int lanes = lane_count<Real>;
    Column<Word> packed(tile.workspace);
    Column<Real> result(tile.workspace);
    const Word* word = packed.values;
    Real* to = result.values;
    const int count = fill_packed(tile, sub_draw, packed.values);
    auto both = [=](int i) { return unzip<Word>(load(word + i), load(word + i + lanes)); };
    // Two loops, since the processor cannot overlap the turns of one with so long a chain.
    for (int i = 0; i < count; i += 2 * lanes) store<Real>(to + i, f.start(both(i)[0]));
    for (int i = 0; i < count; i += 2 * lanes) {
        Pair<Real> pair = f.finish(load(to + i), both(i)[1]);
        auto [first, second] = zip<Real>(pair.first, pair.second);
        store<Real>(to + i, first);
        store<Real>(to + i + lanes, second);
    }
    keep_own(tile, count, result);
    return result;
}

template <class Real, class F> AR_INLINE Column<Real> paired(const Tile& tile, int sub_draw, F f) {
    if (!tile.positions || tile.run > 1) return paired_in_order<Real>(tile, sub_draw, f);
    Tile span = span_of(tile, 16 / sizeof(Real), 2);
    if (span.count == 0) return paired_apart<Real>(tile, sub_draw, f);
    return take_from(span, paired_in_order<Real>(span, sub_draw, f), tile);
}

// Proposes a value for each element, and lists those not accepted: by the full test if `settle`,
// and else by the quick one. It owns no memory, so the compiler may drop what the quick test does
// not need of `prepare`.
template <class Method, bool settle, class... T>
AR_LARGE void propose_each(int count, const BlockColumns<typename Method::Word>& words,
                           Column<typename Method::Value>& values, Selection& open,
                           const Column<T>&... parameters) {
    using Word = typename Method::Word;
    u16* listed = open.index;
    // Locals, which no store can change.
    auto* const to = values.values;
    const Word* from[16 / sizeof(Word)];
    for (std::size_t k = 0; k < words.size(); k++) from[k] = words[k].values;
    Method method;
    const bool varies = !(parameters.shared && ...);
    for (int i = 0; i < count; i += lane_count<Word>) {
        if (i == 0 || varies) method = Method::prepare(parameters.batch(i)...);
        Block<Word> block;
        for (std::size_t k = 0; k < words.size(); k++) block.word[k] = load(from[k] + i);
        auto proposal = method.propose(block);
        store<typename Method::Value>(to + i, proposal.value);
        Mask<Word> accepted = proposal.sure;
        if constexpr (settle) accepted = accepted | method.accepts(proposal);
        Selection::add<Word>(listed, i, lane_bits(!accepted));
    }
    open.close(listed, count);
}

// One attempt for each element. Returns those that were rejected.
template <class Method, class... T>
AR_LARGE Selection attempt_each(const Tile& tile, int sub_draw, int attempt,
                                Column<typename Method::Value>& values,
                                const Column<T>&... parameters) {
    using Word = typename Method::Word;
    auto words = block_columns<Word>(tile);
    fill_blocks(tile, sub_draw, attempt, words.data());
    // A short list is not worth thinning with the quick test first.
    bool is_short = tile.count <= 2 * lane_count<Word>;
    Selection open(tile.workspace);
    if (is_short) propose_each<Method, true>(tile.count, words, values, open, parameters...);
    else propose_each<Method, false>(tile.count, words, values, open, parameters...);
    if (is_short || open.count == 0) return open;
    auto unsure = block_columns<Word>(tile);
    for (std::size_t k = 0; k < words.size(); k++)
        open.gather_into(unsure[k].values, words[k].values);
    Column<typename Method::Value> again(tile.workspace);
    Selection rejected(tile.workspace);
    propose_each<Method, true>(open.count, unsure, again, rejected, open.gather(parameters)...);
    open.narrow_to(rejected);
    return open;
}

template <class Method, class... T>
AR_LARGE Column<typename Method::Value> reject(const Tile& tile, int sub_draw,
                                               const Column<T>&... parameters) {
    Column<typename Method::Value> result(tile.workspace), values(tile.workspace);
    Selection open = attempt_each<Method>(tile, sub_draw, 0, result, parameters...);
    for (int attempt = 1; open.count > 0 && attempt < max_attempts; attempt++) {
        Selection left = attempt_each<Method>(part_of(tile, open), sub_draw, attempt, values,
                                              open.gather(parameters)...);
        open.scatter(values, result);
        open.narrow_to(left);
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
        // A build that runs out of memory leaves the count short.
        if (uses < buckets && uses + tile.count >= buckets) build(tile, columns...);
        uses += tile.count;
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
        u64* const to = result.values;
        const u32* const from = leading.values;
        constexpr int step = std::min(widest_batch, 8);
        for (int i = 0, end = padded(tile.count); i < end; i += step)
            AR_UNROLL for (int k = i; k < i + step; k++) to[k] = answers[from[k] >> (32 - bits)];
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
    auto leading = words<u32>(tile, sub_draw);
    auto* table = (parameters.shared && ...) ? &per_thread<QuantileTable<Method, T...>>() : nullptr;
    if (!table || !table->is_ready(tile, parameters...))
        return search(tile, leading, parameters...);
    Column<u64> result(tile.workspace);
    Selection open = table->look_up(tile, leading, result);
    if (open.count > 0) run_on_part(tile, open, search, result, leading, parameters...);
    result.pad(tile.count);
    return result;
}

template <class Method, class... T>
AR_LARGE Column<typename Method::Value> transform(const Tile& tile, int sub_draw,
                                                  const Column<T>&... parameters) {
    using Value = typename Method::Value;
    auto word = words<Bits<Value>>(tile, sub_draw);
    Column<Value> result(tile.workspace);
    const Bits<Value>* const from = word.values;
    Value* const to = result.values;
    const bool varies = !(parameters.shared && ...);
    Method method;
    for (int i = 0, count = tile.count; i < count; i += lane_count<Value>) {
        if (i == 0 || varies) method = Method::prepare(parameters.batch(i)...);
        store<Value>(to + i, method.value(load(from + i)));
    }
    result.pad(tile.count);
    return result;
}

}  // namespace ar
