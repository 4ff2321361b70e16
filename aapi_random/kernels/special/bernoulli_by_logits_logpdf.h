// The logarithm of a Bernoulli trial's probability at (x, logits).
#pragma once

#include "bernoulli_logpdf.h"

namespace ar::special {

template <class Real> using bernoulli_by_logits_logpdf = Variant<Trial<Real>, 1>;

}  // namespace ar::special
