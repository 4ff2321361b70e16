// The module's `samplers`: for each name and precision, a function that draws.
#include <stdexcept>

#include "bindings.h"
#include "float_mode.h"
#include "sampling_job.h"

namespace ar {
namespace {

using Loop = SamplerLoops::Loop;
constexpr int most_operands = 1 + SamplingJob::max_parameters;

void run(Loop loop, const SamplingJob& job, nb::handle get_threads) {
    i64 size = job.shape.size();
    if (size <= 2 * tile_size) {
        DefaultFloatMode mode;
        return loop(job, 0, size);
    }
    // Waking a worker costs about as much as the cheapest 60,000 draws.
    int threads = size < 1 << 17 ? 1 : nb::cast<int>(get_threads());
    // The longest tasks span a huge page, so that threads do not wait on each other's page faults.
    i64 share = std::clamp<i64>(size / (8 * threads), 1 << 13, 1 << 18) / tile_size * tile_size;
    share = (share + job.unit - 1) / job.unit * job.unit;
    run_without_gil((size + share - 1) / share, threads,
                    [&](i64 task) { loop(job, task * share, std::min(size, (task + 1) * share)); });
}

// Broadcasts the parameters to the output, which is held first. Axes of length 1 are dropped, and
// neighbours that every operand steps through evenly are merged.
void set_axes(SamplingJob& job, const Borrowed* held, int count, nb::handle position_strides) {
    Strides* strides[most_operands + 1] = {&job.out.strides};
    for (int i = 1; i < count; i++) strides[i] = &job.parameters[i - 1].strides;
    strides[count] = &job.position_strides;
    int& rank = job.shape.rank = 0;
    i64 later = held[0].size();
    for (int axis = 0, axes = held[0].rank(); axis < axes; axis++) {
        i64 length = held[0].length(axis), steps[most_operands + 1];
        if (length == 1) continue;
        for (int i = 0; i < count; i++) steps[i] = held[i].step_from_end(axes - axis, length);
        steps[count] =
            position_strides.is_none() ? later /= length : nb::cast<i64>(position_strides[axis]);
        bool merges = rank > 0;
        for (int i = 0; i <= count && merges; i++)
            merges = strides[i]->step[rank - 1] == steps[i] * length;
        if (!merges && rank == max_rank) throw std::length_error("too many axes");
        if (merges) job.shape.length[rank - 1] *= length;
        else job.shape.length[rank++] = length;
        for (int i = 0; i <= count; i++) strides[i]->step[rank - 1] = steps[i];
    }
    if (rank > 0) return;
    job.shape.length[rank++] = 1;
    for (int i = 0; i <= count; i++) strides[i]->step[0] = i == count;
}

// `key` is Philox's key and the stream word. Each parameter is a number, or an array and its
// dtype's code. `part` is None for the whole draw, or the first position and the position strides.
// Returns `out`, or if that is None one float64 or int64 as a Python number.
nb::object draw(Loop loop, const nb::tuple& key, nb::handle out, int dtype,
                const nb::tuple& parameters, bool whole_rows, nb::handle part,
                nb::handle get_threads) {
    int count = 1 + int(parameters.size());
    if (count > most_operands) throw std::length_error("too many parameters");
    SamplingJob job;
    Borrowed held[most_operands];
    u64 philox_key = nb::cast<u64>(key[0]), single;
    u64 stream = PyLong_AsUnsignedLongLongMask(nb::int_(key[1]).ptr());
    job.key = {{u32(philox_key), u32(philox_key >> 32), u32(stream), u32(stream >> 32)}};
    bool is_single = out.is_none();
    job.out.dtype = DType(dtype);
    job.out.data = is_single ? reinterpret_cast<char*>(&single) : held[0].take_array(out, true);
    if (held[0].size() == 0) return nb::borrow(out);
    for (int i = 1; i < count; i++) {
        nb::handle given = PyTuple_GET_ITEM(parameters.ptr(), i - 1);
        if (PyTuple_Check(given.ptr())) held[i].take_typed(given, job.parameters[i - 1], false);
        else held[i].take_number(given, job.parameters[i - 1]);
    }
    job.unit = whole_rows ? held[0].length(held[0].rank() - 1) : 1;
    job.first_position = part.is_none() ? 0 : nb::cast<u64>(part[0]);
    set_axes(job, held, count, part.is_none() ? nb::none() : nb::object(part[1]));
    run(loop, job, get_threads);
    if (!is_single) return nb::borrow(out);
    if (job.out.dtype == DType::int64) return nb::int_(i64(single));
    return nb::float_(reinterpret<double>(single));
}

const bool added = add_binder([](nb::module_& module) {
    nb::dict samplers;
    for (const auto& [name, loops] : samplers_by_name())
        for (auto entry : {std::pair{"float32", loops.float32}, {"float64", loops.float64}})
            if (Loop loop = entry.second)
                samplers[nb::make_tuple(name.c_str(), entry.first)] = nb::cpp_function(
                    [=](nb::tuple key, nb::handle out, int dtype, nb::tuple parameters,
                        bool whole_rows, nb::handle part, nb::handle get_threads) {
                        return draw(loop, key, out, dtype, parameters, whole_rows, part,
                                    get_threads);
                    },
                    nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                    nb::arg());
    module.attr("samplers") = samplers;
});

}  // namespace
}  // namespace ar
