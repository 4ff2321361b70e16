// The exponential density, by its rate.
#pragma once

#include "exponential.h"

namespace ar::densities {

template <class Real> using exponential_by_rate = Exponential<Real, ByRate<Real>>;

}  // namespace ar::densities
