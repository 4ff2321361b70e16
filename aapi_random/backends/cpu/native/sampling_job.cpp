// The launches of all draws: they lay out a call, and share it among threads.
#include "sampling_job.h"

#include <map>

namespace ar {

SamplingJob::SamplingJob(const Call& call, const DrawKernel& kernel)
    : stream(call, kernel.has_rows, kernel.is_by_rows) {
    const View& whole = call.outputs[0];
    const int rank = whole.rank, row_rank = rank - kernel.has_rows;
    row_length = kernel.has_rows ? whole.shape[rank - 1] : 1;
    ArrayAxes by_element[1 + max_parameters], by_row[max_parameters];
    int elementwise = 0, rowwise = 0;
    auto walk = [](const View& view, int end_axis, Operand& operand) {
        operand.data = view.data, operand.dtype = DType(view.dtype);
        return ArrayAxes{view.shape, view.strides, view.rank, end_axis, &operand.strides};
    };
    by_element[elementwise++] = walk(whole, rank, out);
    for (std::size_t i = 0; i < kernel.has_core.size(); i++) {
        bool has_core = kernel.has_core[i];
        (kernel.is_by_rows && !has_core ? by_row[rowwise++] : by_element[elementwise++]) =
            walk(call.inputs[1 + i], has_core ? rank : row_rank, parameters[i]);
    }
    collapse(whole.shape, rank, by_element, elementwise, shape);
    if (kernel.is_by_rows) collapse(whole.shape, row_rank, by_row, rowwise, rows);
}

namespace {

struct DrawLaunch : Launch {
    const DrawKernel& kernel;
    DrawKernel::Loop loop;

    DrawLaunch(const DrawKernel& kernel, DrawKernel::Loop loop) : kernel(kernel), loop(loop) {}

    void operator()(const Call& call) const override {
        const SamplingJob job(call, kernel);
        i64 size = job.shape.size();
        if (size <= 2 * tile_size) return loop(job, 0, size);
        // Waking a worker costs about as much as the cheapest 60,000 draws.
        int threads = size < 1 << 17 ? 1 : std::max(call.threads, 1);
        // The longest tasks span a huge page, so that threads do not wait on each other's page
        // faults.
        i64 share = std::clamp<i64>(size / (8 * threads), 1 << 13, 1 << 18) / tile_size * tile_size;
        i64 unit = kernel.is_by_rows ? job.stream.unit() * job.row_length
                                     : std::max(job.stream.unit(), job.row_length);
        share = (share + unit - 1) / unit * unit;
        run_tasks(call, (size + share - 1) / share, threads,
                  [&](i64 task) { loop(job, task * share, std::min(size, (task + 1) * share)); });
    }
};

std::map<std::string, DrawKernel>& draw_kernels() {
    static std::map<std::string, DrawKernel> kernels;
    return kernels;
}

const bool has_draws = add_preparer([](const Signature& signature) -> std::unique_ptr<Launch> {
    auto found = draw_kernels().find(signature.kernel);
    if (found == draw_kernels().end()) return nullptr;
    const DrawKernel& kernel = found->second;
    std::vector<bool> has_core = kernel.has_core;
    has_core.insert(has_core.begin(), true);
    if (signature.input_has_core != has_core || signature.outputs.size() != 1 ||
        signature.outputs[0].has_core != kernel.has_rows || !kernel.writes(signature.dtype))
        return nullptr;
    bool is_narrow = !signature.is_double && kernel.float32;
    return std::make_unique<DrawLaunch>(kernel, is_narrow ? kernel.float32 : kernel.float64);
});

}  // namespace

bool add_draw_kernel(const std::string& name, DrawKernel kernel) {
    return draw_kernels().emplace(name, std::move(kernel)).second;
}

}  // namespace ar
