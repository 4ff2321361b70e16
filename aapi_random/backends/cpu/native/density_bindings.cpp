// The module's `densities`: for each header and precision, a function that runs one pass.
#include <stdexcept>
#include <vector>

#include "bindings.h"
#include "density_job.h"
#include "float_mode.h"

namespace ar {
namespace {

// How many partial sums one gradient may have.
constexpr i64 most_partial_sums = 1 << 18;

i64 divide_up(i64 count, i64 step) { return (count + step - 1) / step; }

// How a job is cut into tasks. It depends on the shapes alone, and so does the order of each sum.
struct Division {
    i64 size[2], step[2], pieces[2];

    Division(const DensityJob& job, bool has_sums) {
        i64 kept = size[kept_axes] = job.shape[kept_axes].size();
        i64 summed = size[summed_axes] = job.shape[summed_axes].size();
        i64 shares = job.shape[share_axis].size();
        // The longest tasks span a huge page, so that threads do not wait on each other's faults.
        i64 points =
            divide_up(std::clamp<i64>(kept * summed * shares / 16, 1 << 15, 1 << 18), shares);
        // A few interleaved rows stay in one task, which then reads each cache line once.
        i64 least_kept = job.lanes == kept_axes ? std::min<i64>(kept, tile_size)
                         : is_interleaved(job)  ? kept
                                                : 1;
        i64 part = divide_up(points, least_kept);
        if (has_sums)
            part = std::max(part, divide_up(summed, divide_up(most_partial_sums, kept * shares)));
        step[summed_axes] = part;
        step[kept_axes] = std::max(least_kept, points / std::min(part, summed));
        for (int axes : {kept_axes, summed_axes}) {
            if (job.lanes == axes) step[axes] = divide_up(step[axes], tile_size) * tile_size;
            pieces[axes] = divide_up(size[axes], step[axes]);
        }
    }

    static bool is_interleaved(const DensityJob& job) {
        const Walk& value = job.outputs[DensityJob::value_slot];
        const Strides* strides = (value.data ? value : job.x).strides;
        auto last = [&](int axes) {
            return std::abs(strides[axes].step[job.shape[axes].rank - 1]);
        };
        return job.shape[kept_axes].size() < 64 && last(kept_axes) < last(summed_axes);
    }

    i64 count() const { return pieces[kept_axes] * pieces[summed_axes]; }

    DensityTask task(i64 number) const {
        DensityTask task;
        task.part = number / pieces[kept_axes];
        i64 piece[2] = {number % pieces[kept_axes], task.part};
        for (int axes : {kept_axes, summed_axes}) {
            task.start[axes] = piece[axes] * step[axes];
            task.end[axes] = std::min(size[axes], task.start[axes] + step[axes]);
        }
        return task;
    }
};

// Stands in for a summed output while each part of the summed axes adds up its own terms.
class PartialSums {
  public:
    PartialSums(const DensityJob& job, Walk& walk, i64 parts)
        : output{walk.data, walk.dtype},
          length(job.shape[kept_axes].size() * job.shape[share_axis].size()),
          sums(parts * length) {
        with_storage(walk.dtype, [&](auto tag) { output.strides.step[0] = sizeof tag; });
        for (int axes : {kept_axes, share_axis})
            for (int axis = 0; axis < job.shape[axes].rank; axis++)
                walk.strides[axes].step[axis] *= sizeof(double) / output.strides.step[0];
        walk.data = reinterpret_cast<char*>(sums.data());
        walk.dtype = DType::float64;
        walk.part_step = length * sizeof(double);
    }

    // Adds the parts as a tree.
    void finish() {
        for (i64 parts = sums.size() / length; parts > 1; parts = (parts + 1) / 2)
            for (i64 i = 0, gap = (parts + 1) / 2 * length; i < parts / 2 * length; i++)
                sums[i] += sums[i + gap];
        Column<double> column;
        for (i64 start = 0; start < length; start += tile_size) {
            int count = int(std::min<i64>(tile_size, length - start));
            std::copy_n(&sums[start], count, column.values);
            write(output, {1, {length}}, start, count, column, Narrowing::nearest);
        }
    }

  private:
    Operand output;
    i64 length;
    std::vector<double> sums;
};

void run(DensityLoop loop, DensityJob& job, int threads) {
    DefaultFloatMode mode;
    auto is_summed = [](const Walk& walk) { return walk.is_summed; };
    Division division(job, std::any_of(job.outputs, job.outputs + DensityJob::slots, is_summed));
    if (division.count() == 1 && division.size[0] * division.size[1] * job.shape[2].size() < 4096)
        return loop(job, division.task(0));
    std::vector<PartialSums> partial;
    partial.reserve(DensityJob::slots);
    for (Walk& walk : job.outputs)
        if (walk.is_summed && division.pieces[summed_axes] > 1)
            partial.emplace_back(job, walk, division.pieces[summed_axes]);
    run_without_gil(division.count(), threads, [&](i64 task) { loop(job, division.task(task)); });
    for (PartialSums& sums : partial) sums.finish();
}

// From (array or number, dtype, kept strides, summed strides, share stride, whether it is summed).
void take(Borrowed& held, nb::handle described, Walk& walk, bool writable) {
    Operand operand;
    held.take(described, operand, writable);
    walk.data = operand.data;
    walk.dtype = operand.dtype;
    walk.strides[kept_axes] = operand.strides;
    read_strides(described[3], walk.strides[summed_axes]);
    walk.strides[share_axis].step[0] = nb::cast<i64>(described[4]);
    walk.is_summed = nb::cast<bool>(described[5]);
}

nb::object bind(DensityLoop loop, bool is_float32) {
    return nb::cpp_function([=](nb::tuple shapes, int lanes, nb::tuple inputs, nb::dict outputs,
                                u32 wanted, bool is_log, double tolerance, int threads) {
        DensityJob job;
        Borrowed held_inputs[2 + DensityJob::max_parameters], held_outputs[DensityJob::slots];
        job.parameter_count = int(inputs.size()) - 2;
        if (job.parameter_count > DensityJob::max_parameters)
            throw std::length_error("too many parameters");
        for (int axes = 0; axes < 3; axes++) read_shape(shapes[axes], job.shape[axes]);
        take(held_inputs[0], inputs[0], job.x, false);
        take(held_inputs[1], inputs[1], job.cotangent, false);
        for (int i = 0; i < job.parameter_count; i++)
            take(held_inputs[2 + i], inputs[2 + i], job.parameters[i], false);
        for (auto [key, described] : outputs) {
            int slot = nb::cast<int>(key);
            take(held_outputs[slot], described, job.outputs[slot], true);
        }
        job.lanes = lanes;
        job.wanted = wanted;
        job.is_log = is_log;
        job.is_float32 = is_float32;
        job.tolerance = tolerance;
        run(loop, job, threads);
    });
}

const bool added = add_binder([](nb::module_& module) {
    nb::dict densities;
    for (const auto& [name, loops] : densities_by_name()) {
        densities[nb::make_tuple(name.c_str(), "float32")] = bind(loops.float32, true);
        densities[nb::make_tuple(name.c_str(), "float64")] = bind(loops.float64, false);
    }
    module.attr("densities") = densities;
});

}  // namespace
}  // namespace ar
