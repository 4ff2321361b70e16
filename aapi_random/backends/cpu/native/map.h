// Hands a kernel of kernels/map.h to the loop for elements or for rows.
#pragma once

#include "map_elements.h"
#include "map_rows.h"

namespace ar::maps {

// Each is a kernel or a Variant. `Narrow` and `Wide` are the floats that they compute in.
template <class InFloat32, class InFloat64, class Narrow = float, class Wide = double>
bool register_kernel(const char* name) {
    using K = typename AsVariant<InFloat64>::Kernel;
    Kernel kernel = {K::input_count,  K::output_count,    K::core_inputs,
                     K::core_outputs, K::prepared_inputs, AsVariant<InFloat64>::option};
    if constexpr (K::core_inputs != 0) {
        kernel.in_float32 = kernel.in_float64 = RowLoop<K>::run;
    } else {
        kernel.in_float32 = ElementLoop<typename AsVariant<InFloat32>::Kernel, Narrow>::run;
        kernel.in_float64 = ElementLoop<K, Wide>::run;
        kernel.make_in_float64 = [] { return std::shared_ptr<void>(new K); };
        if constexpr (is_double<Wide>) kernel.evaluate_in_float64 = ElementLoop<K, Wide>::evaluate;
    }
    return add_kernel(name, kernel);
}

}  // namespace ar::maps
