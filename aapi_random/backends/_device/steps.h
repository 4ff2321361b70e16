// The steps that kernels/samplers/common/sampler.h asks of a driver, for the few elements of one
// device thread, or for the single element of a scalar draw.
//
// Every loop over a tile is unrolled and every function inlined, so columns live in registers, and
// the flags `shared` and `aligned` are known when the kernel is compiled.
#pragma once

#include "../../kernels/math/philox.h"
#include "../../kernels/samplers/common/sampler.h"

// On a device, a multiple of every sampler's `neighbours`.
#ifndef AR_TILE_SIZE
#define AR_TILE_SIZE 4
#endif

namespace ar {

constexpr int tile_size = AR_TILE_SIZE;
constexpr u32 whole_tile = (1 << tile_size) - 1;

#define AR_EACH_ELEMENT AR_UNROLL for (int i = 0; i < tile_size; i++)

template <class T> struct Column {
    T at[tile_size];
    // Every element has the same value.
    bool shared;

    static AR_INLINE Column share(T value) {
        Column column;
        AR_EACH_ELEMENT column.at[i] = value;
        column.shared = true;
        return column;
    }

    // Registers cannot be indexed.
    AR_INLINE T pick(int element) const {
        T value = at[0];
        AR_EACH_ELEMENT value = !shared && i == element ? at[i] : value;
        return value;
    }

    AR_INLINE void put(u32 elements, const Column& from) {
        AR_EACH_ELEMENT at[i] = elements >> i & 1 ? from.at[i] : at[i];
        shared = false;
    }
};

template <> AR_INLINE Key Column<Key>::pick(int element) const {
    Key key = at[0];
    AR_EACH_ELEMENT AR_UNROLL for (int w = 0; w < 4; w++) key.word[w] =
        !shared && i == element ? at[i].word[w] : key.word[w];
    return key;
}

struct Tile {
    Column<Key> key;
    Column<u64> position;
    // Whether there is one key, and the positions are consecutive from a multiple of tile_size.
    bool aligned;
    // A bit for each element whose value is wanted. The others hold copies of wanted parameters.
    u32 wanted;
    // Whether few elements are likely to be wanted, so that a loop over them beats doing all.
    bool sparse;
    // Whether the driver has already made `first`, the block of sub-draw 0 of a single element.
    bool has_first;
    PhiloxBlock first;

    AR_INLINE Tile only(u32 elements, bool are_few = false) const {
        return {key, position, aligned, elements, sparse || are_few, has_first, first};
    }
};

AR_INLINE int first_of(u32 elements) {
    int first = 0;
    AR_EACH_ELEMENT first = elements >> (tile_size - 1 - i) & 1 ? tile_size - 1 - i : first;
    return first;
}

template <class F, class... T> AR_INLINE auto map(const Tile& tile, F f, Column<T>... columns) {
    using Result = Column<decltype(f(columns.at[0]...))>;
    Result result{};
    result.shared = (columns.shared && ...);
    if constexpr (tile_size > 1) {
        if (tile.sparse && !result.shared) {
            for (u32 open = tile.wanted; open; open &= open - 1) {
                int i = first_of(open);
                result.put(1 << i | ~tile.wanted, Result::share(f(columns.pick(i)...)));
            }
            return result;
        }
    }
    AR_EACH_ELEMENT result.at[i] = i > 0 && result.shared ? result.at[0] : f(columns.at[i]...);
    return result;
}

// A branch never sees parameters that its test did not pass.
template <class T> AR_INLINE Column<T> keep_only(u32 elements, Column<T> column) {
    if (!column.shared) column.put(~elements, Column<T>::share(column.pick(first_of(elements))));
    return column;
}

AR_INLINE u32 passing(const Tile& tile, Column<bool> verdict) {
    u32 elements = 0;
    AR_EACH_ELEMENT elements |= u32(verdict.at[i]) << i;
    return elements & tile.wanted;
}

template <class Test, class Passed, class Failed, class... T>
AR_INLINE auto choose(const Tile& tile, Test test, Passed passed, Failed failed,
                      Column<T>... columns) {
    auto verdict = map(tile, test, columns...);
    u32 yes = passing(tile, verdict), no = tile.wanted & ~yes;
    decltype(passed(tile, columns...)) result{};
    if (verdict.shared ? verdict.at[0] : yes != 0)
        result = passed(tile.only(yes), keep_only(yes, columns)...);
    if (verdict.shared ? !verdict.at[0] : no != 0)
        result.put(yes ? no : whole_tile, failed(tile.only(no), keep_only(no, columns)...));
    result.shared = false;
    return result;
}

template <class Value, class Test, class Branch, class... T>
AR_INLINE void amend(const Tile& tile, Value& value, Test test, Branch branch,
                     Column<T>... columns) {
    u32 yes = passing(tile, map(tile, test, columns...));
    if (yes)
        value.put(yes | ~tile.wanted, branch(tile.only(yes, true), keep_only(yes, columns)...));
    value.shared = false;
}

template <class Word> AR_INLINE Block<Word> words_of(PhiloxBlock block) {
    if constexpr (sizeof(Word) == 8) return {{block.low, block.high}};
    else return {{u32(block.low), u32(block.low >> 32), u32(block.high), u32(block.high >> 32)}};
}

template <class Word>
AR_INLINE Block<Word> block_at(const Key& key, u64 index, int sub_draw, int attempt) {
    return words_of<Word>(philox(key, index | counter_tag(sub_draw, attempt)));
}

template <class Word> constexpr int words_per_block = 16 / sizeof(Word);

// Calls visit(i, the packed block that holds element i's word, the word's place in it).
template <class Word, class Visit>
AR_INLINE void each_packed_block(const Tile& tile, int sub_draw, Visit visit) {
    constexpr int per_block = words_per_block<Word>;
    Block<Word> block;
    AR_EACH_ELEMENT {
        if (tile_size == 1 && tile.has_first && sub_draw == 0) block = words_of<Word>(tile.first);
        else if (!tile.aligned || i % per_block == 0)
            block = block_at<Word>(tile.key.at[i], tile.position.at[i] / per_block, sub_draw, 0);
        visit(i, block, tile.aligned ? i % per_block : int(tile.position.at[i] % per_block));
    }
}

template <class Word> AR_INLINE Word word_at(Block<Word> block, int place) {
    if constexpr (sizeof(Word) == 8) return place ? block.word[1] : block.word[0];
    else if (place & 2) return place & 1 ? block.word[3] : block.word[2];
    else return place & 1 ? block.word[1] : block.word[0];
}

template <class Word> AR_INLINE Column<Word> words(const Tile& tile, int sub_draw) {
    Column<Word> result{};
    each_packed_block<Word>(tile, sub_draw, [&](int i, Block<Word> block, int place) AR_LAMBDA {
        result.at[i] = word_at(block, place);
    });
    return result;
}

struct BlockHalves {
    Column<u64> low, high;
};

AR_INLINE BlockHalves blocks_at(const Tile& tile, int sub_draw, Column<u64> index) {
    BlockHalves halves{};
    halves.low.shared = halves.high.shared = tile.key.shared && index.shared;
    Block<u64> block;
    AR_EACH_ELEMENT {
        if (i == 0 || !halves.low.shared)
            block = block_at<u64>(tile.key.at[i], index.at[i] & last_index, sub_draw, 0);
        halves.low.at[i] = block.word[0], halves.high.at[i] = block.word[1];
    }
    return halves;
}

AR_INLINE Column<u64> widen(const Tile& tile, Column<u32> column) {
    return map(tile, [](u32 word) { return u64(word); }, column);
}

template <class Real, class F> AR_INLINE Column<Real> paired(const Tile& tile, int sub_draw, F f) {
    using Word = Bits<Real>;
    Column<Real> result{};
    Pair<Real> pair;
    each_packed_block<Word>(tile, sub_draw, [&](int i, Block<Word> block, int place) AR_LAMBDA {
        if (!tile.aligned || i % 2 == 0)
            pair = f(word_at(block, place & ~1), word_at(block, place | 1));
        result.at[i] = place % 2 ? pair.second : pair.first;
    });
    return result;
}

// One loop serves all the elements, so a thread that retries holds up its neighbours less.
template <class Method, class... T>
AR_INLINE Column<typename Method::Value> reject(const Tile& tile, int sub_draw,
                                                Column<T>... parameters) {
    using Values = Column<typename Method::Value>;
    Values result{};
    Method method{};
    bool shared = (parameters.shared && ...);
    if (shared) method = Method::prepare(parameters.at[0]...);
    int attempt = 0;
    for (u32 open = tile.wanted; open;) {
        int i = first_of(open);
        if (!shared && attempt == 0) method = Method::prepare(parameters.pick(i)...);
        u64 position = tile.aligned ? tile.position.at[0] | i : tile.position.pick(i);
        auto proposal = method.propose(
            block_at<typename Method::Word>(tile.key.pick(i), position, sub_draw, attempt));
        result.put(1 << i | ~tile.wanted, Values::share(proposal.value));
        if (proposal.sure || method.accepts(proposal) || ++attempt == max_attempts) {
            open &= open - 1;
            attempt = 0;
        }
    }
    return result;
}

template <class Method, class... T>
AR_INLINE auto invert(const Tile& tile, int sub_draw, Column<T>... parameters) {
    using Word = typename Method::Word;
    Column<Word> word;
    if constexpr (sizeof(Word) == 4) {
        word = words<u32>(tile, sub_draw);
    } else {
        auto join = [](u32 leading, u32 trailing) { return u64(leading) << 32 | trailing; };
        word = map(tile, join, words<u32>(tile, sub_draw), words<u32>(tile, sub_draw + 1));
    }
    return map(
        tile, [](auto... x) AR_LAMBDA { return Method::quantile(x...); }, word, parameters...);
}

// A loop, since a method's code may be long.
template <class Method, class... T>
AR_INLINE auto transform(const Tile& tile, int sub_draw, Column<T>... parameters) {
    using Values = Column<typename Method::Value>;
    auto word = words<Bits<typename Method::Value>>(tile, sub_draw);
    Values result{};
    Method method{};
    bool shared = (parameters.shared && ...);
    if (shared) method = Method::prepare(parameters.at[0]...);
    for (u32 open = tile.wanted; open; open &= open - 1) {
        int i = first_of(open);
        if (!shared) method = Method::prepare(parameters.pick(i)...);
        result.put(1 << i | ~tile.wanted, Values::share(method.value(word.pick(i))));
    }
    return result;
}

}  // namespace ar
