// The multinomial log-probability at (x, n, logits).
#pragma once

#include "multinomial_logpdf.h"

namespace ar::special {

template <class Real> using multinomial_by_logits_logpdf = Multinomial<Real, true>;

}  // namespace ar::special
