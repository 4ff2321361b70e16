#include "map_streams.h"

namespace ar::maps {
namespace {

template <class Real> constexpr DType dtype_of = is_double<Real> ? DType::float64 : DType::float32;

// Where a tile lies in an array.
struct Run {
    // `base` leaves out the lanes' own index.
    char *base, *first;
    i64 step;
    bool is_even;

    AR_INLINE Run(const Pass& pass, const Walk& walk, const Place& place) {
        i64 offsets[3];
        for (int axes = 0; axes < 3; axes++)
            offsets[axes] = pass.shape[axes].rank == 1
                                ? place.index[axes] * walk.strides[axes].step[0]
                                : walk.strides[axes].offset(pass.shape[axes], place.index[axes]);
        const Shape& shape = pass.shape[pass.lanes];
        const Strides& strides = walk.strides[pass.lanes];
        first = walk.data + offsets[0] + offsets[1] + offsets[2];
        base = first - offsets[pass.lanes];
        step = strides.step[shape.rank - 1];
        is_even =
            shape.rank == 1 || strides.is_one_run(shape, place.index[pass.lanes], place.count);
    }

    template <class Real> AR_INLINE bool holds_batches(DType dtype, int count) const {
        return is_even && dtype == dtype_of<Real> && step == sizeof(Real) &&
               count % lane_count<Real> == 0;
    }
};

// Converts elements between two runs of memory, each with its own step in bytes.
template <class From, class To>
void convert(const char* from, i64 from_step, void* to, i64 to_step, int count) {
    typedef From Given __attribute__((vector_size(8 * sizeof(From))));
    typedef To Converted __attribute__((vector_size(8 * sizeof(To))));
    int i = 0;
    for (; from_step == sizeof(From) && to_step == sizeof(To) && i + 8 <= count; i += 8) {
        Given given;
        std::memcpy(&given, from + i * sizeof(From), sizeof given);
        const Converted converted = __builtin_convertvector(given, Converted);
        std::memcpy(static_cast<char*>(to) + i * sizeof(To), &converted, sizeof converted);
    }
    AR_UNROLL_4 for (; i < count; i++) {
        From given;
        std::memcpy(&given, from + i * from_step, sizeof given);
        const To converted = To(given);
        std::memcpy(static_cast<char*>(to) + i * to_step, &converted, sizeof converted);
    }
}

template <class Stored, class Real> void gather(const Run& run, int count, Real* to) {
    convert<Stored, Real>(run.first, run.step, to, sizeof(Real), count);
}

template <class Stored, class Real> void scatter(const Real* from, int count, char* to, i64 step) {
    convert<Real, Stored>(reinterpret_cast<const char*>(from), sizeof(Real), to, step, count);
}

}  // namespace

template <class Real> Span<Real> Source<Real>::fetch(const Place& place) {
    Run run(*pass, *walk, place);
    bool shared = run.is_even && run.step == 0;
    i64 own_start = run.is_even ? -1 : place.index[pass->lanes];
    int own_count = shared ? 0 : place.count;
    if (run.first == address && own_start == start && own_count == count)
        return {span.values, span.varies, false};
    address = run.first, start = own_start, count = own_count;

    DType dtype = walk->dtype;
    bool rounds = is_double<Real> && pass->is_float32 && dtype != DType::float32;
    if (!rounds && run.holds_batches<Real>(dtype, count))
        return span = {reinterpret_cast<const Real*>(run.first), -1, true};
    int filled = shared ? 1 : count;
    if (run.is_even && dtype == DType::float64) gather<double>(run, filled, buffer.values);
    else if (run.is_even && dtype == DType::float32) gather<float>(run, filled, buffer.values);
    else {
        Operand operand = {run.base, dtype, walk->strides[pass->lanes]};
        const Shape& shape = pass->shape[pass->lanes];
        buffer = read<Real>(operand, shape, place.index[pass->lanes], place.count);
    }
    Real* values = buffer.values;
    if (rounds)
        for (int i = 0; i < filled; i++) values[i] = Real(float(values[i]));
    buffer.pad(filled);
    return span = {buffer.values, shared ? 0 : -1, true};
}

template <class Real> Real* Sink<Real>::open(const Place& place) {
    if (walk->is_summed) return buffer.values;
    Run run(*pass, *walk, place);
    is_direct = run.holds_batches<Real>(walk->dtype, place.count);
    return is_direct ? reinterpret_cast<Real*>(run.first) : buffer.values;
}

template <class Real> void Sink<Real>::put(const Place& place, i64 offset) {
    Run run(*pass, *walk, place);
    if (run.is_even && walk->dtype == DType::float64)
        return scatter<double>(buffer.values, place.count, run.first + offset, run.step);
    if (run.is_even && walk->dtype == DType::float32)
        return scatter<float>(buffer.values, place.count, run.first + offset, run.step);
    write({run.base + offset, walk->dtype, walk->strides[pass->lanes]}, pass->shape[pass->lanes],
          place.index[pass->lanes], place.count, buffer, Narrowing::nearest);
}

template <class Real> void Sink<Real>::close(const Place& place) {
    if (!walk->is_summed) return is_direct ? void() : put(place, 0);
    constexpr int lanes = lane_count<Real>;
    Real *values = buffer.values, *highs = high->values, *lows = low->values;
    int used = (place.count + lanes - 1) / lanes;
    std::fill(values + place.count, values + used * lanes, Real(0));
    auto batch = [&](int i) { return load(values + i * lanes); };
    // Lanes that run along the sum are first added as a tree, which is cheap and loses little.
    for (; pass->lanes == summed_axes && used > 1; used = (used + 3) / 4) {
        std::fill(values + used * lanes, values + (used + 3) / 4 * 4 * lanes, Real(0));
        for (int i = 0; i < used; i += 4)
            store<Real>(values + i / 4 * lanes,
                        (batch(i) + batch(i + 1)) + (batch(i + 2) + batch(i + 3)));
    }
    for (int i = 0; i < used; i++) {
        CompensatedSum<Real> sum = {batch(i), 0};
        if (has_sums) {
            sum = {load(highs + i * lanes), load(lows + i * lanes)};
            sum.add(batch(i));
        }
        store<Real>(highs + i * lanes, sum.high), store<Real>(lows + i * lanes, sum.low);
    }
    has_sums = true;
    last = place;
}

template <class Real> void Sink<Real>::finish(i64 part) {
    if (!has_sums) return;
    has_sums = false;
    if (pass->lanes == summed_axes) {
        double total = 0;
        for (int i = 0; i < lane_count<Real>; i++) total += double(high->values[i]);
        buffer.values[0] = Real(total);
        last.count = 1;
    } else {
        std::copy_n(high->values, last.count, buffer.values);
    }
    put(last, part * walk->part_step);
}

void merge_lanes(CompensatedSum<double>& sum) {
    constexpr int lanes = lane_count<double>;
    for (int shift = lanes / 2; shift > 0; shift /= 2) {
        double high[2 * lanes], low[2 * lanes];
        for (int at : {0, lanes})
            store<double>(high + at, sum.high), store<double>(low + at, sum.low);
        sum.low = sum.low + load(low + shift);
        sum.add(load(high + shift));
    }
    // Lanes that added in different orders may differ in their last bits.
    double high[lanes], low[lanes];
    store<double>(high, sum.high), store<double>(low, sum.low);
    sum = {high[0], low[0]};
}

template class Source<float>;
template class Source<double>;
template class Sink<float>;
template class Sink<double>;

}  // namespace ar::maps
