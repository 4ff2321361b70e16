// aapi_random's keys and scalar draws for C++17, Cython and CUDA through NVRTC. Each function gives
// the bits of the same call in Python. docs/compiled.md is the manual.
#pragma once

#if !defined(__CUDACC_RTC__) && !defined(__GNUC__) && !defined(__clang__)
#error "aapi_random.h needs GCC, Clang or NVRTC"
#elif __cplusplus < 201703L
#error "aapi_random.h needs C++17: pass -std=c++17"
#elif defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __ASSOCIATIVE_MATH__ || \
    __RECIPROCAL_MATH__ || __NO_SIGNED_ZEROS__
#error \
    "-ffast-math, -Ofast and their parts would change the draws of aapi_random.h: add -fno-fast-math"
#elif __FLT_EVAL_METHOD__ == 2 || __FLT_EVAL_METHOD__ < 0
#error "x87 arithmetic would change the draws of aapi_random.h: pass -msse2 -mfpmath=sse"
#endif

#ifndef __CUDACC_RTC__
#include <cmath>
#include <cstring>
// Inlining all would take half as long again to compile.
#define AR_LARGE inline
#endif

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif

// The kernels' namespace takes another name, which leaves `ar` to users, and keeps this code apart
// from the SIMD code of our own modules.
#define ar aapi_random_private
#include "aapi_random/strict.h"
#define AR_TILE_SIZE 1
#include "../backends/_device/steps.h"
// The samplers are written against those steps.
#include "../kernels/samplers/bernoulli_by_logits.h"
#include "../kernels/samplers/beta.h"
#include "../kernels/samplers/binomial_by_logits.h"
#include "../kernels/samplers/exponential.h"
#include "../kernels/samplers/generalized_negative_binomial.h"
#include "../kernels/samplers/geometric.h"
#include "../kernels/samplers/gumbel.h"
#include "../kernels/samplers/hypergeometric.h"
#include "../kernels/samplers/integers.h"
#include "../kernels/samplers/laplace.h"
#include "../kernels/samplers/logistic.h"
#include "../kernels/samplers/lognormal.h"
#include "../kernels/samplers/logseries.h"
#include "../kernels/samplers/negative_binomial.h"
#include "../kernels/samplers/noncentral_f.h"
#include "../kernels/samplers/pareto.h"
#include "../kernels/samplers/power.h"
#include "../kernels/samplers/random.h"
#include "../kernels/samplers/rayleigh.h"
#include "../kernels/samplers/standard_cauchy.h"
#include "../kernels/samplers/standard_t.h"
#include "../kernels/samplers/triangular.h"
#include "../kernels/samplers/truncated_normal.h"
#include "../kernels/samplers/uniform.h"
#include "../kernels/samplers/vonmises.h"
#include "../kernels/samplers/wald.h"
#include "../kernels/samplers/weibull.h"
#include "../kernels/samplers/zipf.h"

namespace ar {

// Element 0 of a draw, for parameters that are valid. `first` is null, or its block of sub-draw 0.
template <class Sampler, class... T>
AR_INLINE auto first_element(Key key, const PhiloxBlock* first, T... parameters) {
    Tile tile = {
        Column<Key>::share(key), Column<u64>::share(0), true, whole_tile, false, false, {}};
    if (first) tile.has_first = true, tile.first = *first;
    return Sampler::draw(tile, Column<T>::share(parameters)...).at[0];
}

template <class Sampler, class... T, class... Given>
AR_INLINE auto checked(Types<T...>, Key key, Given... given) {
    if (!Sampler::valid(T(given)...)) return Sampler::invalid();
    return first_element<Sampler>(key, nullptr, T(given)...);
}

template <template <class> class Sampler, class Real, class... Given>
AR_INLINE auto scalar(Key key, Given... given) {
    static_assert(is_real<Real>, "a draw of floats is a float or a double");
    using Chosen = Sampler<Strict<Real>>;
    return checked<Chosen>(typename Chosen::Parameters(), key, given...);
}

}  // namespace ar

namespace aapi_random {

// The four words of a key: `Key key = {{w0, w1, w2, w3}}`, which `key.word` gives back.
using Key = ar::Key;

// A key from the memory of a contiguous uint32 or int32 array.
template <class Word> inline Key load_key(const Word* words) {
    static_assert(sizeof(Word) == 4 && !ar::is_real<Word>, "a key is four 32-bit integers");
    return {{ar::u32(words[0]), ar::u32(words[1]), ar::u32(words[2]), ar::u32(words[3])}};
}

// A negative id gives a key that no other id gives, as a traced one does in Python.
template <class Whole> Key fold_in(Key key, Whole id) {
    static_assert(Whole(0.5) == 0 && sizeof id <= 8, "an id is an integer of up to 64 bits");
    return ar::Identity{ar::u64(id), id < 1 && id != 0}.folded_into(key);
}

// Row `row` of Python's split(key, n). Only its low 48 bits count, as n is at most 2^48.
inline Key split(Key key, unsigned long long row) {
    return key_of(philox(key, ar::key_counter(255, row)));
}

// As Generator.from_key(key). Each call of `next` gives the key of one draw.
struct Generator {
    Key key;

    Key next() {
        Key now = key;
        key.word[3] += ++key.word[2] == 0;
        return now;
    }
};

// A bad parameter gives NaN, or -1 for a count, as under validate=False.
// clang-format off
#define AR_LIST(...) __VA_ARGS__
#define AR_FLOATS(name, sampler, parameters, ...)                          \
    template <class Real = double> Real name(AR_LIST parameters) {         \
        return Real(ar::scalar<ar::samplers::sampler, Real>(__VA_ARGS__)); \
    }
// These are templates so that only those in use are compiled.
#define AR_COUNTS(name, parameters, ...)                                \
    template <class Real = double> long long name(AR_LIST parameters) { \
        static_assert(ar::is_double<Real>, "counts are computed in double"); \
        return (long long)ar::scalar<ar::samplers::name, Real>(__VA_ARGS__);       \
    }
#define AR_REAL ar::Like<Real>
#include "aapi_random/samplers.h"
#undef AR_FLOATS
#undef AR_COUNTS
// clang-format on

// Whole is the result's type: `long long`, or any other integer type. A bad range gives Whole(-1).
template <class Whole = long long>
Whole integers(Key key, ar::Like<Whole> low, ar::Like<Whole> high, bool endpoint = false) {
    static_assert(!ar::is_real<Whole>, "integers draws an integer type");
    constexpr ar::u64 most = ar::largest_count(Whole()), least = Whole(-1) < Whole(1) ? ~most : 0;
    return Whole(ar::scalar<ar::samplers::integers, double>(key, low, high, endpoint, least, most));
}

template <class Whole = long long> Whole integers(Key key, ar::Like<Whole> high) {
    return integers<Whole>(key, 0, high);
}

}  // namespace aapi_random

#undef ar
#ifdef __clang__
#pragma clang diagnostic pop
#endif
