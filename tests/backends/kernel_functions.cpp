// Exposes the kernels' own functions to the tests, one value at a time.
#include "kernels/math/philox.h"
#include "kernels/special/log_gamma.h"

#define EXPOSE(name, expression)                                    \
    extern "C" float name##_float32(float x) { return expression; } \
    extern "C" double name##_float64(double x) { return expression; }

EXPOSE(log, ar::log(x))
EXPOSE(log1p, ar::log1p(x))
EXPOSE(exp, ar::exp(x))
EXPOSE(expm1, ar::expm1(x))
EXPOSE(sin_turns, ar::sincos_turns(x).sine)
EXPOSE(cos_turns, ar::sincos_turns(x).cosine)
EXPOSE(sin_pi, ar::sin_pi(x))
EXPOSE(log_gamma, ar::log_gamma(x))

extern "C" void philox(ar::u32* words, const ar::u32* key) {
    auto block =
        ar::philox({{key[0], key[1], words[2], words[3]}}, words[0] | ar::u64(words[1]) << 32);
    std::memcpy(words, &block, sizeof block);
}
