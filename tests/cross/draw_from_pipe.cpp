// The CPU sampling loops without Python, for a processor that can only be emulated. It answers
// requests on standard input, in the form that test_aarch64.py writes.
#include <cstdio>
#include <vector>

#include "sampling_job.h"

using namespace ar;

struct Header {
    char operation[40];
    Key key;
    i64 precision_bits, count, unit, first_position, parameters;
};

struct Array {
    i64 dtype, item_size;
};

int main() {
    for (Header header; std::fread(&header, sizeof header, 1, stdin) == 1;) {
        SamplingJob job = {
            header.key, {1, {header.count}}, header.unit, u64(header.first_position), {{1}}};
        std::vector<std::vector<char>> buffers(1 + header.parameters);
        for (int i = 0; i <= header.parameters; i++) {
            Array array;
            if (std::fread(&array, sizeof array, 1, stdin) != 1) return 1;
            buffers[i].resize(header.count * array.item_size);
            if (i > 0 && std::fread(buffers[i].data(), buffers[i].size(), 1, stdin) != 1) return 1;
            (i > 0 ? job.parameters[i - 1] : job.out) = {
                buffers[i].data(), DType(array.dtype), {{array.item_size}}};
        }
        const SamplerLoops& loops = samplers_by_name().at(header.operation);
        (header.precision_bits == 32 ? loops.float32 : loops.float64)(job, 0, header.count);
        std::fwrite(buffers[0].data(), buffers[0].size(), 1, stdout);
        std::fflush(stdout);
    }
}
