// The launches of all draws: they lay out a call, and share it among threads.
#include "sampling_job.h"

#include <map>

namespace ar {

SamplingJob::SamplingJob(const Call& call, const DrawKernel& kernel, int index_count)
    : stream(call, kernel.has_rows, kernel.is_by_rows, index_count) {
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
            walk(call.inputs[1 + 3 * index_count + i], has_core ? rank : row_rank, parameters[i]);
    }
    collapse(whole.shape, rank, by_element, elementwise, shape);
    if (kernel.is_by_rows) collapse(whole.shape, row_rank, by_row, rowwise, rows);
}

namespace {

struct DrawLaunch : Launch {
    const DrawKernel& kernel;
    DrawKernel::Loop loop;
    int index_count;

    DrawLaunch(const DrawKernel& kernel, DrawKernel::Loop loop, int index_count)
        : kernel(kernel), loop(loop), index_count(index_count) {}

    void operator()(const Call& call) const override {
        const SamplingJob job(call, kernel, index_count);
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
    const int index_count = count_indices(signature, kernel.has_core);
    if (index_count < 0 || signature.outputs.size() != 1 ||
        signature.outputs[0].has_core != kernel.has_rows || !kernel.writes(signature.dtype))
        return nullptr;
    bool is_narrow = !signature.is_double && kernel.float32;
    return std::make_unique<DrawLaunch>(kernel, is_narrow ? kernel.float32 : kernel.float64,
                                        index_count);
});

}  // namespace

int count_indices(const Signature& signature, std::vector<bool> has_core) {
    const int count = (int(signature.input_has_core.size()) - int(has_core.size()) - 1) / 3;
    if (count < 0 || count > Stream::max_indices) return -1;
    has_core.insert(has_core.begin(), 1 + 3 * count, false);
    has_core[0] = true;
    return signature.input_has_core == has_core ? count : -1;
}

bool add_draw_kernel(const std::string& name, DrawKernel kernel) {
    return draw_kernels().emplace(name, std::move(kernel)).second;
}

}  // namespace ar
