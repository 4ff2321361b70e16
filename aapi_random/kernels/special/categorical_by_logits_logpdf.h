// The logarithm of a category's probability at (x, logits).
#pragma once

#include "categorical_logpdf.h"

namespace ar::special {

template <class Real> using categorical_by_logits_logpdf = Variant<Category<Real>, 1>;

}  // namespace ar::special
