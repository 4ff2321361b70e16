// Hands a kernel of kernels/map.h to the loop for elements or for rows.
#pragma once

#include "map_elements.h"
#include "map_rows.h"

namespace ar::maps {

// `Narrow` and `Wide` are the floats that the two kernels compute in.
template <class InFloat32, class K, class Narrow = float, class Wide = double>
bool register_kernel(const char* name) {
    Kernel kernel = {K::input_count, K::output_count, K::core_inputs, K::core_outputs,
                     K::prepared_inputs};
    if constexpr (K::core_inputs != 0) {
        kernel.in_float32 = kernel.in_float64 = RowLoop<K>::run;
    } else {
        kernel.in_float32 = ElementLoop<InFloat32, Narrow>::run;
        kernel.in_float64 = ElementLoop<K, Wide>::run;
        kernel.make_in_float64 = [] { return std::shared_ptr<void>(new K); };
        if constexpr (is_double<Wide>) kernel.evaluate_in_float64 = ElementLoop<K, Wide>::evaluate;
    }
    return add_kernel(name, kernel);
}

}  // namespace ar::maps
