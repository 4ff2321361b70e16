// Hands a density's header to the loop for its kind of point.
#pragma once

#include "density_elements.h"
#include "density_rows.h"

namespace ar {

template <template <class> class Density> bool register_density(const char* name) {
    if constexpr (Density<double>::whole_rows)
        densities_by_name()[name] = {RowLoop<Density<double>>::run, RowLoop<Density<double>>::run};
    else
        densities_by_name()[name] = {ElementLoop<Density, float>::run,
                                     ElementLoop<Density, double>::run};
    return true;
}

}  // namespace ar
