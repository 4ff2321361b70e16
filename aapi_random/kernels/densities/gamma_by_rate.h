// The gamma density, by its rate.
#pragma once

#include "gamma.h"

namespace ar::densities {

template <class Real> using gamma_by_rate = Gamma<Real, ByRate<Real>>;

}  // namespace ar::densities
