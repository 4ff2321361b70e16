// The launch that finds the least and the largest element of an array, or NaN if it holds one.
#include <vector>

#include "broadcast.h"

namespace ar::extremes {
namespace {

template <class T> struct Ends {
    T least, most;

    // Once there, a NaN stays.
    void add(T value) {
        if (value < least || value != value) least = value;
        if (value > most || value != value) most = value;
    }
    void add(Ends other) { add(other.least), add(other.most); }
};

template <class T> Ends<T> ends_of(const T* values, i64 count) {
    constexpr int lanes = lane_count<T>;
    Ends<T> ends = {values[0], values[0]};
    i64 at = 0;
    if (count >= 4 * lanes) {
        Lanes<T> least = values[0], most = least, not_a_number = least;
        for (; at + lanes <= count; at += lanes) {
            Lanes<T> x = load(values + at);
            least = min(least, x), most = max(most, x);
            if constexpr (is_real<T>) not_a_number = where(x != x, x, not_a_number);
        }
        T found[3 * lanes];
        store<T>(found, least), store<T>(found + lanes, most);
        store<T>(found + 2 * lanes, not_a_number);
        for (T value : found) ends.add(value);
    }
    for (; at < count; at++) ends.add(values[at]);
    return ends;
}

// Of the elements from `start` to `end`, in C order.
template <class T> Ends<T> ends_in(const Operand& array, const Shape& shape, i64 start, i64 end) {
    auto next = [&] {
        char* first = array.data + array.strides.offset(shape, start);
        i64 count = std::min(end - start, shape.row_length() - start % shape.row_length());
        if (array.strides.step[shape.rank - 1] == sizeof(T) &&
            std::uintptr_t(first) % sizeof(T) == 0 && count >= std::min<i64>(end - start, 256))
            return start += count, ends_of(reinterpret_cast<const T*>(first), count);
        count = std::min<i64>(end - start, tile_size);
        auto column = read<std::conditional_t<is_real<T>, T, u64>>(array, shape, start, int(count));
        start += count;
        return ends_of(reinterpret_cast<const T*>(column.values), column.shared ? 1 : count);
    };
    Ends<T> ends = next();
    while (start < end) ends.add(next());
    return ends;
}

template <class T> struct ExtremesLaunch : Launch {
    explicit ExtremesLaunch(const Signature& signature) : outputs(signature.outputs) {}

    void operator()(const Call& call) const override {
        const BroadcastShape whole(call.inputs, 1);
        Operand array;
        whole.place(*call.inputs, call.inputs->rank, 0, array);
        // Neither the order of the elements nor their repeats matter.
        for (int axis = 0; axis < whole.shape.rank; axis++) {
            i64& step = array.strides.step[axis];
            if (step < 0) array.data += step * (whole.shape.length[axis] - 1), step = -step;
        }
        Shape shape;
        Operand dense = array;
        const Operand* member = &array;
        merge_axes(whole.shape, AxisList::in_memory_order(whole.shape, array),
                   ~whole.constant_axes(array), &member, 1, shape)
            .pick(array, dense.strides);
        Ends<T> ends = find(call, dense, shape);
        const View* view = call.outputs;
        for (auto [number, has_core] : outputs)
            std::memcpy(view++->data, number == 0 ? &ends.least : &ends.most, sizeof(T));
    }

    static Ends<T> find(const Call& call, const Operand& array, const Shape& shape) {
        constexpr i64 task_size = 1 << 17;
        i64 size = shape.size();
        if (size <= task_size) return ends_in<T>(array, shape, 0, size);
        std::vector<Ends<T>> parts((size + task_size - 1) / task_size);
        run_tasks(call, parts.size(), call.threads, [&](i64 task) {
            i64 start = task * task_size;
            parts[task] = ends_in<T>(array, shape, start, std::min(start + task_size, size));
        });
        for (Ends<T> part : parts) parts[0].add(part);
        return parts[0];
    }

    const std::vector<Signature::Output> outputs;
};

const bool added = add_preparer([](const Signature& signature) -> std::unique_ptr<Launch> {
    if (signature.kernel != "special/extremes") return nullptr;
    if (signature.dtype == DType::float32)
        return std::make_unique<ExtremesLaunch<float>>(signature);
    if (signature.dtype == DType::float64)
        return std::make_unique<ExtremesLaunch<double>>(signature);
    if (signature.dtype == DType::int64) return std::make_unique<ExtremesLaunch<i64>>(signature);
    return nullptr;
});

}  // namespace
}  // namespace ar::extremes
