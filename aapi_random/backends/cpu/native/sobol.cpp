// Sobol's points. SIMD goes along the dimensions of a point, and then along the tile to scramble.
#include "kernels/samplers/quasi/sobol.h"

#include "sampling_job.h"

namespace ar::samplers::quasi {
namespace {

// Rows are read and written this many words at a time, and so past their ends.
constexpr int group_size = 8;
typedef u32 Group __attribute__((vector_size(4 * group_size)));

AR_INLINE Group group_at(const u32* words) {
    Group group;
    std::memcpy(&group, words, sizeof group);
    return group;
}

AR_INLINE void put(u32* words, const Group& group) { std::memcpy(words, &group, sizeof group); }

// The keys of one point's dimensions, repeated so that a run may start at any of them.
class Scramblings {
  public:
    explicit Scramblings(int d)
        : d(d), stride(padded(d + tile_size + widest_batch)), words(new u32[4 * stride]) {}

    const u32* word(int k) const { return words.get() + k * stride; }

    void extend(const Key& wanted, int end) {
        if (std::memcmp(&wanted, &key, sizeof key) != 0) key = wanted, filled = 0;
        for (int count; filled < end; filled += count) {
            u32* to = words.get() + filled;
            if (filled < d) {
                Tile dimensions = {{count = std::min(d - filled, tile_size)}, key, u64(filled)};
                auto blocks = block_columns<u32>(dimensions);
                fill_blocks(dimensions, scrambling_sub_draw, 0, blocks.data());
                for (int k = 0; k < 4; k++) std::copy_n(blocks[k].values, count, to + k * stride);
            } else {
                const int period = filled / d * d;
                count = std::min(end - filled, period);
                for (int k = 0; k < 4; k++)
                    std::copy_n(to + k * stride - period, count, to + k * stride);
            }
        }
    }

  private:
    const int d, stride;
    std::unique_ptr<u32[]> words;
    Key key = {};
    int filled = 0;
};

// Some dimensions of the last point. Few bits of the Gray code lead from it to one that is near.
struct Cursor {
    const u32* directions;
    u64 width;
    Column<u32> held;
    u32 code = 0;
    int first = 0, length = 0;

    // Writes the same dimensions of points that follow one another.
    AR_INLINE void read(u32 point, int points, int dimension, int count, u32* to) {
        const bool is_held = dimension == first && count == length;
        const u32 changed = gray_code(point) ^ (is_held ? code : 0);
        first = dimension, length = count, code = gray_code(point + points - 1);
        // Going backwards, the first group overwrites the surplus of the last.
        for (int i = (count - 1) / group_size * group_size; i >= 0; i -= group_size) {
            const u32* const column = directions + dimension + i;
            const u64 step = width;
            Group x = is_held ? group_at(held.values + i) : Group{};
            for (u32 bits = changed; bits; bits &= bits - 1)
                x ^= group_at(column + __builtin_ctz(bits) * step);
            u32* next = to + i;
            put(next, x);
            // A point past the last comes only from a bad index, and must not leave the table.
            for (u32 later = point + 1; later != point + points; later++)
                put(next += count, x ^= group_at(column + __builtin_ctz(later | 1u << 31) * step));
            put(held.values + i, x);
        }
    }
};

template <class Real>
AR_LARGE void scramble(int count, const u32* x, std::array<const u32*, 4> keys, Lookahead& ahead,
                       Real* __restrict to) {
    for (int i = 0; i < count; i += lane_count<u32>) {
        ahead.fetch<(lane_count<u32> * sizeof(Real) + 63) / 64>();
        Block<u32> key;
        AR_UNROLL for (int k = 0; k < 4; k++) key.word[k] = load(keys[k] + i);
        Digits digits = scrambled(load(x + i), key);
        u32 leading[lane_count<u32>], trailing[lane_count<u32>];
        store(leading, digits.leading), store(trailing, digits.trailing);
        for (int j = 0; j < lane_count<u32>; j++)
            to[i + j] = middle_of_cell<Real>(leading[j], trailing[j]);
    }
}

template <class Real> void points(const SamplingJob& job, i64 start, i64 end) {
    const int d = int(read_one<u64>(job.parameters[2], job.shape, 0));
    Cursor cursor = {reinterpret_cast<const u32*>(job.parameters[0].data),
                     read_one<u64>(job.parameters[1], job.shape, 0)};
    Scramblings scramblings(d);
    Column<u32> x, gathered[4];
    Column<Real> values;
    for (int count; start < end; start += count) {
        count = job.stream.tile_length(start, end);
        const ListedTile tile = job.stream.tile(start, count);
        const int run = tile.positions ? tile.run : count;
        std::array<const u32*, 4> keys;
        for (int entry = 0, at = 0; at < count; entry++) {
            const u64 position = tile.positions ? tile.positions[entry] : tile.first;
            u32 point = u32(position / d);
            int dimension = int(position % d);
            scramblings.extend(tile.keys.low ? tile.keys[entry] : tile.key, dimension + run);
            for (int k = 0; k < 4; k++) {
                const u32* own = scramblings.word(k) + dimension;
                keys[k] = run == count ? own : gathered[k].values;
                for (int i = 0; run < count && i < run; i += group_size)
                    put(gathered[k].values + at + i, group_at(own + i));
            }
            for (int stop = at + run; at < stop; dimension = 0) {
                const int length = std::min(stop - at, d - dimension);
                const int points = length == d ? (stop - at) / d : 1;
                cursor.read(point, points, dimension, length, x.values + at);
                at += points * length, point += points;
            }
        }
        const Operand& out = job.out;
        char* const own = out.data + out.strides.offset(job.shape, start);
        const bool is_direct = out.dtype == (is_double<Real> ? DType::float64 : DType::float32) &&
                               count == padded(count) &&
                               out.strides.step[job.shape.rank - 1] == sizeof(Real) &&
                               out.strides.is_one_run(job.shape, start, count) &&
                               std::uintptr_t(own) % sizeof(Real) == 0;
        Lookahead ahead;
        add_tile(ahead, out, job.shape, start, count, is_direct);
        scramble(count, x.values, keys, ahead, is_direct ? (Real*)own : values.values);
        if (!is_direct) write(out, job.shape, start, count, values, sobol<Real>::narrowing);
    }
}

const bool has_sobol = add_draw_kernel(
    "samplers/quasi/sobol",
    {points<double>, points<float>, {true, false, false}, false, false, [](DType dtype) {
         return dtype >= DType::float16;
     }});

}  // namespace
}  // namespace ar::samplers::quasi
