// A map kernel whose float32 form is its float64 one, wherever the device has that.
#pragma once

#include "map.h"

namespace ar {

template <template <class> class K, class Real> struct Widest {
    using Kernel = K<Real>;
};

#if AR_FLOAT64
template <template <class> class K> struct Widest<K, float> {
    struct Kernel : Map<K<double>::input_count, 1> {
        template <class At> AR_INLINE void evaluate(const At& at) const {
            at.emit(0, at.template in_float64<K<double>>());
        }
    };
};
#endif

template <template <class> class K, class Real>
using InWidestFloat = typename Widest<K, Real>::Kernel;

}  // namespace ar
