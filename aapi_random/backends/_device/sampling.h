// One thread's share of a sampler's call: a tile of elements, or a whole row.
#pragma once

#include "strided.h"

namespace ar {

// `consecutive` says that the elements follow one another in the stream.
template <int rank, bool consecutive> struct SamplingJob {
    Key key;
    const i64* shape;
    i64 size, row_length;
    u64 first_position;
    const i64* position_strides;

    // Consecutive tiles start at multiples of their size, so that each owns its packed blocks.
    AR_INLINE Places<rank> places_of_thread(i64 thread) const {
        i64 lead = consecutive ? first_position % tile_size : 0;
        return Places<rank>::of(shape, thread * tile_size - lead, 0, size);
    }

    AR_INLINE Tile tile(const Places<rank>& places, bool aligned) const {
        Tile tile = {key, {}, aligned, places.inside, false};
        AR_EACH_ELEMENT tile.position.at[i] =
            first_position + (consecutive ? places.start + i : places.offset(i, position_strides));
        return tile;
    }
};

template <class Sampler, class Parameters = typename Sampler::Parameters> struct SamplerThread;

template <class Sampler, class... T> struct SamplerThread<Sampler, Types<T...>> {
    using Value = typename Sampler::Value;
    using Values = Column<Value>;
    static_assert(tile_size % Sampler::neighbours == 0, "a tile must hold whole blocks");

    static AR_INLINE Values draw_checked(const Tile& tile, Column<T>... parameters) {
        auto valid = [](T... x) AR_LAMBDA { return Sampler::valid(x...); };
        auto draw = [](const Tile& part, Column<T>... x)
                        AR_LAMBDA { return Sampler::draw(part, x...); };
        auto mark = [](const Tile&, Column<T>...) { return Values::share(Sampler::invalid()); };
        return choose(tile, valid, draw, mark, parameters...);
    }

    // The weights wait in `out` for their total. Halves would round them, so those are drawn again.
    template <int rank, bool consecutive, class Stored, class... Source>
    static AR_INLINE void row(i64 thread, SamplingJob<rank, consecutive> job, Strided<Stored> out,
                              Source... sources) {
        constexpr bool keeps_weights = same_type<Stored, Value>;
        i64 first = thread * job.row_length, end = first + job.row_length;
        auto parts_at = [&](const Places<rank>& places) AR_LAMBDA {
            return Sampler::draw(job.tile(places, false), sources.template read<T>(places)...);
        };
        Value peak = -Format<Value>::largest;
        for (i64 start = first; start < end; start += tile_size) {
            auto places = Places<rank>::of(job.shape, start, first, end);
            auto boost = parts_at(places).boost;
            AR_EACH_ELEMENT if (places.inside >> i & 1) peak = max<Value>(peak, boost.at[i]);
        }
        auto weights_at = [&](const Places<rank>& places) AR_LAMBDA {
            auto parts = parts_at(places);
            Values weight{};
            AR_EACH_ELEMENT weight.at[i] =
                Sampler::weight(parts.base.at[i], parts.boost.at[i], peak);
            return weight;
        };
        typename Sampler::Total total;
        for (i64 start = first; start < end; start += tile_size) {
            auto places = Places<rank>::of(job.shape, start, first, end);
            Values weight = weights_at(places);
            AR_EACH_ELEMENT if (places.inside >> i & 1) total.add(weight.at[i]);
            if constexpr (keeps_weights) out.write(places, weight, Sampler::narrowing);
        }
        for (i64 start = first; start < end; start += tile_size) {
            auto places = Places<rank>::of(job.shape, start, first, end);
            Values share;
            if constexpr (keeps_weights) share = out.template read<Value>(places);
            else share = weights_at(places);
            AR_EACH_ELEMENT share.at[i] = Sampler::share(share.at[i], total.sum);
            out.write(places, share, Sampler::narrowing);
        }
    }

    template <int rank, bool consecutive, class Stored, class... Source>
    static AR_INLINE void run(i64 thread, SamplingJob<rank, consecutive> job, Strided<Stored> out,
                              Source... sources) {
        if constexpr (Sampler::normalises_rows) {
            row(thread, job, out, sources...);
        } else {
            auto places = job.places_of_thread(thread);
            Tile tile = job.tile(places, consecutive);
            Values values = draw_checked(tile, sources.template read<T>(places)...);
            out.write(places, values, Sampler::narrowing);
        }
    }
};

}  // namespace ar
