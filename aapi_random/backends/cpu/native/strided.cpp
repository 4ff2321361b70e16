#include "strided.h"

#include "launches.h"

namespace ar {
namespace {

// Calls visit(i, offset) for `count` elements from `start`, which span several rows.
template <class Visit>
AR_INLINE void walk(const Strides& strides, const Shape& shape, i64 start, int count, Visit visit) {
    i64 index[max_rank], offset = 0;
    int last = shape.rank - 1;
    for (int axis = last; axis >= 0; start /= shape.length[axis--])
        offset += (index[axis] = start % shape.length[axis]) * strides.step[axis];
    i64 step = strides.step[last], length = shape.length[last], left = length - index[last];
    for (int i = 0; i < count; i++) {
        visit(i, offset);
        offset += step;
        if (--left > 0) continue;
        left = length;
        offset -= length * step;
        for (int axis = last - 1; axis >= 0; axis--) {
            offset += strides.step[axis];
            if (++index[axis] < shape.length[axis]) break;
            offset -= shape.length[axis] * strides.step[axis];
            index[axis] = 0;
        }
    }
}

// Calls visit(i, address). The dense case has a loop of its own, which the compiler vectorises.
template <class Stored, class Visit>
AR_INLINE void for_each_element(const Operand& operand, const Shape& shape, i64 start, int count,
                                Visit visit) {
    char* data = operand.data;
    if (operand.strides.step[shape.rank - 1] == sizeof(Stored) &&
        operand.strides.is_one_run(shape, start, count)) {
        data += operand.strides.offset(shape, start);
        AR_UNROLL_4 for (int i = 0; i < count; i++) visit(i, data + i * sizeof(Stored));
    } else {
        walk(operand.strides, shape, start, count,
             [&](int i, i64 offset) { visit(i, data + offset); });
    }
}

}  // namespace

i64 Shape::size() const {
    i64 size = 1;
    for (int axis = 0; axis < rank; axis++) size *= length[axis];
    return size;
}

int Shape::tile_length(i64 start, i64 end) const {
    if (rank > 1 && row_length() >= tile_size / 4)
        end = std::min(end, (start / row_length() + 1) * row_length());
    return int(std::min<i64>(end - start, tile_size));
}

bool Strides::is_one_run(const Shape& shape, i64 start, int count) const {
    i64 span = 1;
    for (int axis = shape.rank - 1; axis > 0; axis--) {
        span *= shape.length[axis];
        if (step[axis - 1] != span * step[shape.rank - 1]) return start % span + count <= span;
    }
    return true;
}

i64 Strides::offset(const Shape& shape, i64 flat) const {
    i64 offset = 0;
    for (int axis = shape.rank - 1; axis > 0; flat /= shape.length[axis--])
        offset += flat % shape.length[axis] * step[axis];
    return offset + flat * step[0];
}

void collapse(const std::int64_t* lengths, int rank, const ArrayAxes* arrays, int count,
              Shape& shape) {
    int kept = 0;
    for (int axis = 0; axis < rank; axis++) {
        i64 length = lengths[axis];
        if (length == 1) continue;
        if (kept == max_rank) throw TooManyAxes();
        bool merges = kept > 0;
        for (const ArrayAxes* array = arrays; array < arrays + count; array++) {
            int own = axis - (array->end_axis - array->rank);
            bool has_axis = own >= 0 && own < array->rank && array->shape[own] != 1;
            i64* step = array->collapsed->step + kept;
            *step = has_axis ? array->strides[own] : 0;
            merges = merges && step[-1] == *step * length;
        }
        if (!merges) {
            shape.length[kept++] = length;
            continue;
        }
        shape.length[kept - 1] *= length;
        for (int i = 0; i < count; i++)
            arrays[i].collapsed->step[kept - 1] = arrays[i].collapsed->step[kept];
    }
    shape.rank = std::max(kept, 1);
    if (kept > 0) return;
    shape.length[0] = 1;
    for (int i = 0; i < count; i++) arrays[i].collapsed->step[0] = 0;
}

template <class T> T read_one(const Operand& from, const Shape& shape, i64 flat) {
    T value = 0;
    const char* address = from.data + from.strides.offset(shape, flat);
    with_storage(from.dtype, [&](auto stored) AR_LAMBDA {
        std::memcpy(&stored, address, sizeof stored);
        value = from_stored<T>(stored);
    });
    return value;
}

template <class T> Column<T> read(const Operand& from, const Shape& shape, i64 start, int count) {
    Column<T> column;
    if (count == 1 ||
        (from.strides.step[shape.rank - 1] == 0 && from.strides.is_one_run(shape, start, count))) {
        column.share(read_one<T>(from, shape, start));
        return column;
    }
    T* __restrict values = column.values;
    // A short row that repeats is read once.
    bool repeats = shape.rank == 2 && from.strides.step[0] == 0 && shape.row_length() < count;
    int period = repeats ? int(shape.row_length()) : count;
    with_storage(from.dtype, [&](auto tag) {
        auto convert = [=](int i, const char* address) {
            decltype(tag) stored;
            std::memcpy(&stored, address, sizeof stored);
            values[i] = from_stored<T>(stored);
        };
        for_each_element<decltype(tag)>(from, shape, start, period, convert);
    });
    for (int filled = period; filled < count; filled *= 2)
        std::copy_n(values, std::min(filled, count - filled), values + filled);
    column.pad(count);
    return column;
}

template <class T>
void write(const Operand& to, const Shape& shape, i64 start, int count, const Column<T>& column,
           Narrowing narrowing) {
    if (column.shared && count > 1) {
        Column<T> spread;
        std::fill_n(spread.values, count, column.values[0]);
        return write(to, shape, start, count, spread, narrowing);
    }
    const T* __restrict values = column.values;
    with_storage(to.dtype, [&](auto tag) {
        using Stored = decltype(tag);
        if constexpr (!is_real<T> || is_real<Stored> || is_half<Stored>)
            for_each_element<Stored>(to, shape, start, count, [=](int i, char* address) {
                Stored stored = to_stored<Stored>(values[i], narrowing);
                std::memcpy(address, &stored, sizeof stored);
            });
    });
}

void add_tile(Lookahead& ahead, const Operand& operand, const Shape& shape, i64 start, int count,
              int tiles) {
    i64 step = operand.strides.step[shape.rank - 1];
    if (step <= 0 || step > 8 || !operand.strides.is_one_run(shape, start, count)) return;
    auto here =
        reinterpret_cast<std::uintptr_t>(operand.data + operand.strides.offset(shape, start));
    ahead.add(here + tiles * count * step, count * step);
}

void list_offsets(const Strides& strides, const Shape& shape, i64 start, int count, u64 origin,
                  u64* offsets) {
    if (strides.is_one_run(shape, start, count)) {
        u64 offset = origin + strides.offset(shape, start), step = strides.step[shape.rank - 1];
        for (int i = 0; i < count; i++, offset += step) offsets[i] = offset;
    } else {
        walk(strides, shape, start, count,
             [=](int i, i64 offset) { offsets[i] = origin + offset; });
    }
}

template u64 read_one(const Operand&, const Shape&, i64);
template Column<float> read(const Operand&, const Shape&, i64, int);
template Column<double> read(const Operand&, const Shape&, i64, int);
template Column<u64> read(const Operand&, const Shape&, i64, int);
template void write(const Operand&, const Shape&, i64, int, const Column<float>&, Narrowing);
template void write(const Operand&, const Shape&, i64, int, const Column<double>&, Narrowing);
template void write(const Operand&, const Shape&, i64, int, const Column<u32>&, Narrowing);
template void write(const Operand&, const Shape&, i64, int, const Column<u64>&, Narrowing);

}  // namespace ar
