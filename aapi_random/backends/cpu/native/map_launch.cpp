// The launch of a map kernel: plans its passes from the views, and cuts each into tasks.
#include <map>
#include <vector>

#include "broadcast.h"
#include "map_pass.h"

namespace ar::maps {
namespace {

// How many partial sums one output may have.
constexpr i64 most_partial_sums = 1 << 18;

i64 divide_up(i64 count, i64 step) { return (count + step - 1) / step; }

template <class Visit> void each_walk(const Pass& pass, Visit visit) {
    std::for_each_n(pass.inputs, pass.kernel.input_count, visit);
    each_bit(pass.wanted, [&](int i) { visit(pass.outputs[i]); });
}

i64 last_step(const Pass& pass, const Walk& walk, int axes) {
    return std::abs(walk.strides[axes].step[pass.shape[axes].rank - 1]);
}

// The group that is densest in memory, unless it is short.
int choose_lanes(const Pass& pass) {
    // Fewer elements than this waste most of a tile.
    constexpr i64 short_group = 64, longest_short_row = 32;
    if (pass.shape[core_axis].size() > longest_short_row) return core_axis;
    i64 kept = pass.shape[kept_axes].size(), summed = pass.shape[summed_axes].size();
    if (std::min(kept, summed) < short_group) return kept > summed ? kept_axes : summed_axes;
    i64 balance = 0;
    each_walk(pass, [&](const Walk& walk) {
        balance += last_step(pass, walk, kept_axes) - last_step(pass, walk, summed_axes);
    });
    return balance < 0 ? kept_axes : summed_axes;
}

// How a pass is cut into tasks. It depends on the shapes alone, and so does the order of each sum.
struct Division {
    i64 size[2], step[2], pieces[2];

    Division(const Pass& pass, bool has_sums) {
        i64 kept = size[kept_axes] = pass.shape[kept_axes].size();
        i64 summed = size[summed_axes] = pass.shape[summed_axes].size();
        i64 core = pass.shape[core_axis].size();
        // The longest tasks span a huge page, so that threads do not wait on each other's faults.
        i64 points = divide_up(std::clamp<i64>(kept * summed * core / 16, 1 << 15, 1 << 18), core);
        // A few interleaved rows stay in one task, which then reads each cache line once.
        i64 least_kept = pass.lanes == kept_axes ? std::min<i64>(kept, tile_size)
                         : is_interleaved(pass)  ? kept
                                                 : 1;
        i64 part = divide_up(points, least_kept);
        if (has_sums)
            part = std::max(part, divide_up(summed, divide_up(most_partial_sums, kept * core)));
        step[summed_axes] = part;
        step[kept_axes] = std::max(least_kept, points / std::min(part, summed));
        for (int axes : {kept_axes, summed_axes}) {
            if (pass.lanes == axes) step[axes] = divide_up(step[axes], tile_size) * tile_size;
            pieces[axes] = divide_up(size[axes], step[axes]);
        }
    }

    static bool is_interleaved(const Pass& pass) {
        bool found = false;
        each_walk(pass, [&](const Walk& walk) {
            found |= last_step(pass, walk, kept_axes) < last_step(pass, walk, summed_axes);
        });
        return found && pass.shape[kept_axes].size() < 64;
    }

    i64 count() const { return pieces[kept_axes] * pieces[summed_axes]; }

    Task task(i64 number) const {
        Task task;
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
    PartialSums(const Pass& pass, Walk& walk, bool has_core, i64 parts)
        : output{walk.data, walk.dtype},
          length(pass.shape[kept_axes].size() * (has_core ? pass.shape[core_axis].size() : 1)),
          sums(parts * length) {
        with_storage(walk.dtype, [&](auto tag) { output.strides.step[0] = sizeof tag; });
        for (int axes : {kept_axes, core_axis})
            for (int axis = 0; axis < pass.shape[axes].rank; axis++)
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

void run(const Call& call, Pass& pass, bool has_sums) {
    auto loop = pass.is_float32 ? pass.kernel.in_float32 : pass.kernel.in_float64;
    i64 kept = pass.shape[kept_axes].size(), summed = pass.shape[summed_axes].size();
    if (kept * summed * pass.shape[core_axis].size() <= tile_size)
        return loop(pass, {{0, 0}, {kept, summed}, 0});
    Division division(pass, has_sums);
    i64 parts = division.pieces[summed_axes];
    std::vector<PartialSums> partial;
    each_bit(pass.wanted, [&](int i) {
        if (pass.outputs[i].is_summed && parts > 1)
            partial.emplace_back(pass, pass.outputs[i], pass.kernel.core_outputs >> i & 1, parts);
    });
    run_tasks(call, division.count(), call.threads,
              [&](i64 task) { loop(pass, division.task(task)); });
    for (PartialSums& sums : partial) sums.finish();
}

// An operand along the broadcast axes, and along the core.
struct Placed : Operand {
    i64 core_step;
    u64 constant_axes;
};

class Planner {
  public:
    Planner(const Kernel& kernel, const Signature& signature, const Call& call)
        : kernel(kernel), call(call), points(call.inputs, kernel.input_count, kernel.core_inputs) {
        pass.kernel = kernel;
        pass.inputs = walks.get();
        pass.outputs = pass.inputs + kernel.input_count;
        pass.is_float32 = !signature.is_double;
        pass.shape[core_axis].rank = pass.shape[core_axis].length[0] = 1;
        for (int i = 0; i < kernel.input_count; i++)
            place(call.inputs[i], kernel.core_inputs >> i & 1, inputs[i]);
        const View* view = call.outputs;
        for (auto [number, has_core] : signature.outputs) {
            place(*view++, has_core, outputs[number]);
            (outputs[number].constant_axes ? summed : riders) |= 1 << number;
        }
    }

    void run_passes() {
        if (!summed) {
            u64 steady = ~u64(0);
            each_bit(kernel.prepared_inputs, [&](int i) { steady &= inputs[i].constant_axes; });
            return run_pass(steady, 0);
        }
        for (; summed; riders = 0) {
            u64 axes = outputs[__builtin_ctz(summed)].constant_axes;
            u32 alike = 0;
            each_bit(summed, [&](int i) { alike |= u32(outputs[i].constant_axes == axes) << i; });
            run_pass(axes, alike);
            summed &= ~alike;
        }
    }

  private:
    void place(const View& view, bool has_core, Placed& placed) {
        int rank = view.rank - has_core;
        points.place(view, rank, 0, placed);
        placed.constant_axes = points.constant_axes(placed);
        placed.core_step = 0;
        if (!has_core || rank < 0 || view.shape[rank] == 1) return;
        placed.core_step = view.strides[rank];
        pass.shape[core_axis].length[0] = view.shape[rank];
    }

    void run_pass(u64 axes, u32 sums) {
        pass.wanted = sums | riders;
        const Operand* members[2 * most_map_operands];
        int count = 0;
        for (; count < kernel.input_count; count++) members[count] = inputs + count;
        each_bit(pass.wanted, [&](int i) { members[count++] = outputs + i; });
        const Shape& shape = points.shape;
        AxisList order = AxisList::in_c_order(shape);
        AxisList groups[2] = {
            merge_axes(shape, order, ~axes, members, count, pass.shape[kept_axes]),
            merge_axes(shape, order, axes, members, count, pass.shape[summed_axes])};
        auto follow = [&](const Placed& placed, bool is_summed, Walk& walk) {
            walk.data = placed.data;
            walk.dtype = placed.dtype;
            for (int group : {kept_axes, summed_axes})
                groups[group].pick(placed, walk.strides[group]);
            walk.strides[core_axis].step[0] = placed.core_step;
            walk.is_summed = is_summed;
            walk.part_step = 0;
        };
        for (int i = 0; i < kernel.input_count; i++) follow(inputs[i], false, pass.inputs[i]);
        each_bit(pass.wanted, [&](int i) { follow(outputs[i], sums >> i & 1, pass.outputs[i]); });
        pass.lanes = choose_lanes(pass);
        run(call, pass, sums != 0);
    }

    const Kernel& kernel;
    const Call& call;
    const BroadcastShape points;
    // These lie on the heap, since room for the most operands would overflow a small stack.
    const int operand_count = kernel.input_count + kernel.output_count;
    const std::unique_ptr<Walk[]> walks{new Walk[operand_count]};
    const std::unique_ptr<Placed[]> operands{new Placed[operand_count]};
    Placed *const inputs = operands.get(), *const outputs = inputs + kernel.input_count;
    // The outputs that still wait for their pass.
    u32 summed = 0, riders = 0;
    Pass pass;
};

struct MapLaunch : Launch {
    MapLaunch(const Kernel& kernel, const Signature& signature)
        : kernel(kernel), signature(signature) {}

    void operator()(const Call& call) const override {
        Planner(kernel, signature, call).run_passes();
    }

    const Kernel kernel;
    const Signature signature;
};

std::map<std::string, Kernel>& kernels() {
    static std::map<std::string, Kernel> by_name;
    return by_name;
}

bool fits(const Kernel& kernel, const Signature& signature) {
    if (signature.dtype < DType::float16 || signature.outputs.empty()) return false;
    if (int(signature.input_has_core.size()) != kernel.input_count) return false;
    for (int i = 0; i < kernel.input_count; i++)
        if (signature.input_has_core[i] != (kernel.core_inputs >> i & 1)) return false;
    for (auto [number, has_core] : signature.outputs)
        if (number < 0 || number >= kernel.output_count ||
            has_core != (kernel.core_outputs >> number & 1))
            return false;
    return true;
}

const bool added = add_preparer([](const Signature& signature) -> std::unique_ptr<Launch> {
    auto found = kernels().find(signature.kernel);
    if (found == kernels().end() || !fits(found->second, signature)) return nullptr;
    return std::make_unique<MapLaunch>(found->second, signature);
});

}  // namespace

const Kernel& kernel_named(const std::string& name) { return kernels().at(name); }

bool add_kernel(const char* name, const Kernel& kernel) {
    return kernels().emplace(name, kernel).second;
}

}  // namespace ar::maps
