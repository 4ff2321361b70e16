// The tails of stats.Gamma, at (x, shape, rate, upper, log).
#pragma once

#include "gamma_tail_by_scale.h"

namespace ar::special {

template <class Real> using gamma_tail_by_rate = Variant<gamma_tail_by_scale<Real>, 1>;

}  // namespace ar::special
