// The module's `samplers`: for each name and precision, a pair of functions that draw.
#include <stdexcept>

#include "bindings.h"
#include "float_mode.h"
#include "sampling_job.h"

namespace ar {
namespace {

using Loop = SamplerLoops::Loop;

Key make_key(u64 philox_key, u64 stream) {
    return {{u32(philox_key), u32(philox_key >> 32), u32(stream), u32(stream >> 32)}};
}

void check_parameter_count(const nb::tuple& parameters) {
    if (parameters.size() > SamplingJob::max_parameters)
        throw std::length_error("too many parameters");
}

void run(Loop loop, const SamplingJob& job, int threads) {
    i64 size = job.shape.size();
    if (size <= 2 * tile_size) {
        DefaultFloatMode mode;
        return loop(job, 0, size);
    }
    // The longest tasks span a huge page, so that threads do not wait on each other's page faults.
    i64 share = std::clamp<i64>(size / (8 * threads), 1 << 13, 1 << 18) / tile_size * tile_size;
    share = (share + job.unit - 1) / job.unit * job.unit;
    // Waking a worker costs about as much as the cheapest 30,000 draws.
    run_without_gil((size + share - 1) / share, size < 1 << 16 ? 1 : threads,
                    [&](i64 task) { loop(job, task * share, std::min(size, (task + 1) * share)); });
}

void draw_strided(Loop loop, u64 philox_key, u64 stream, nb::handle shape, i64 unit,
                  u64 first_position, nb::handle position_strides, nb::handle out,
                  const nb::tuple& parameters, int threads) {
    check_parameter_count(parameters);
    SamplingJob job;
    Borrowed held_out, held[SamplingJob::max_parameters];
    job.key = make_key(philox_key, stream);
    job.unit = unit;
    job.first_position = first_position;
    read_shape(shape, job.shape);
    read_strides(position_strides, job.position_strides);
    held_out.take(out, job.out, true);
    for (std::size_t i = 0; i < parameters.size(); i++)
        held[i].take(parameters[i], job.parameters[i]);
    run(loop, job, threads);
}

// The short way for Python numbers and a whole, C-contiguous array. Returns `out`, or if that is
// False one value as a Python number.
nb::object draw_plain(Loop loop, u64 philox_key, u64 stream, nb::handle out, int dtype,
                      const nb::tuple& numbers, int threads) {
    check_parameter_count(numbers);
    SamplingJob job;
    Borrowed held_out, held[SamplingJob::max_parameters];
    job.key = make_key(philox_key, stream);
    job.unit = job.shape.rank = job.position_strides.step[0] = 1;
    job.first_position = 0;
    bool is_single = out.ptr() == Py_False;
    alignas(8) char single[8];
    job.out.data = single;
    job.out.strides.step[0] = 0;
    job.shape.length[0] = is_single ? 1 : held_out.take_array(out, job.out, true);
    job.out.dtype = DType(dtype);
    for (std::size_t i = 0; i < numbers.size(); i++) {
        held[i].take_number(numbers[i], job.parameters[i]);
        job.parameters[i].strides.step[0] = 0;
    }
    run(loop, job, threads);
    if (!is_single) return nb::borrow(out);
    if (job.out.dtype == DType::int64) return nb::int_(i64(read<u64>(job.out, job.shape, 0, 1)[0]));
    return nb::float_(read<double>(job.out, job.shape, 0, 1)[0]);
}

template <class Result, class... Argument>
nb::object with_loop(Result (*draw)(Loop, Argument...), Loop loop) {
    return nb::cpp_function([=](Argument... arguments) { return draw(loop, arguments...); });
}

const bool added = add_binder([](nb::module_& module) {
    nb::dict samplers;
    for (const auto& [name, loops] : samplers_by_name())
        for (auto [precision, loop] :
             {std::pair{"float32", loops.float32}, {"float64", loops.float64}})
            if (loop)
                samplers[nb::make_tuple(name.c_str(), precision)] =
                    nb::make_tuple(with_loop(draw_strided, loop), with_loop(draw_plain, loop));
    module.attr("samplers") = samplers;
});

}  // namespace
}  // namespace ar
