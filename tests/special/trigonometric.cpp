// Exposes the kernels' trigonometric functions and powers to the tests, one value at a time.
#include "kernels/math/trigonometric.h"

#define EXPOSE(name, expression)                                             \
    extern "C" float name##_float32(float x, float y) { return expression; } \
    extern "C" double name##_float64(double x, double y) { return expression; }

EXPOSE(sin, ar::sine(x))
EXPOSE(cos, ar::cosine(x))
EXPOSE(tan, ar::tangent(x))
EXPOSE(atan2, ar::arctangent(x, y))
EXPOSE(pow, ar::power(x, y))
