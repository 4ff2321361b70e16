// The operation "permutation": the swaps of _sampling/_order.py, made one after the other. That
// takes a CPU a fraction of the time of the sorts that devices need for the same result.
#include "sampling.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/integers.h"

namespace ar {
namespace {

// `out` is a C-contiguous int64 array, and each of its rows is one order.
void permute_rows(const SamplingJob& job, i64 start, i64 end) {
    i64 *row = reinterpret_cast<i64*>(job.out.data) + start, length = job.unit, i = 0;
    Column<u64> zero, one, last, positions;
    zero.share(0);
    one.share(1);
    for (int count; start < end; start += count) {
        count = int(std::min<i64>(tile_size, end - start));
        for (i64 k = 0, index = i; k < count; k++, index = index + 1 < length ? index + 1 : 0)
            last.values[k] = index;
        last.pad(count);
        auto partner = samplers::integers<double>::draw(job.tile(start, count, positions), zero,
                                                        last, one, zero, zero);
        for (int k = 0; k < count; k++) {
            row[i] = row[partner[k]];
            row[partner[k]] = i;
            if (++i == length) row += length, i = 0;
        }
    }
}

const bool registered = (samplers_by_name()["permutation"].float64 = permute_rows);

}  // namespace
}  // namespace ar
