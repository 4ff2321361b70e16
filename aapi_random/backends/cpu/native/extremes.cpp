// The module's `extremes`: the least and the largest element of a parameter, in one pass.
#include <vector>

#include "bindings.h"
#include "float_mode.h"

namespace ar {
namespace {

template <class T> struct Ends {
    T least, most;

    // Once there, a NaN stays.
    void add(T value) {
        if (value < least || value != value) least = value;
        if (value > most || value != value) most = value;
    }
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

template <class T> nb::object extremes_as(const char* data, i64 count, nb::handle get_threads) {
    constexpr i64 share = 1 << 17;
    const T* values = reinterpret_cast<const T*>(data);
    DefaultFloatMode mode;
    Ends<T> ends = ends_of(values, count <= share ? count : 1);
    if (count > share) {
        std::vector<Ends<T>> parts((count + share - 1) / share);
        run_without_gil(parts.size(), nb::cast<int>(get_threads()), [&](i64 task) {
            parts[task] = ends_of(values + task * share, std::min(share, count - task * share));
        });
        for (auto part : parts) ends.add(part.least), ends.add(part.most);
    }
    return nb::make_tuple(ends.least, ends.most);
}

// None unless the array is contiguous, aligned, not empty, and of float32, float64 or int64.
nb::object extremes(nb::handle array, int dtype, nb::handle get_threads) {
    Borrowed held;
    const char* data = held.take_array(array, false);
    if (held.size() == 0 || !held.is_dense()) return nb::none();
    if (DType(dtype) == DType::float32) return extremes_as<float>(data, held.size(), get_threads);
    if (DType(dtype) == DType::float64) return extremes_as<double>(data, held.size(), get_threads);
    if (DType(dtype) == DType::int64) return extremes_as<i64>(data, held.size(), get_threads);
    return nb::none();
}

const bool added = add_binder([](nb::module_& module) { module.def("extremes", extremes); });

}  // namespace
}  // namespace ar
