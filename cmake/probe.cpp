// Compiles only with a compiler that is fit for the kernels, and prints the best instruction set.
#include <cfloat>
#include <cstdio>
#include <shared_mutex>

#if !defined(__GNUC__) && !defined(__clang__)
#error "the kernels need the vector extensions of GCC or Clang"
#elif defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || FLT_EVAL_METHOD > 0
#error "the kernels need IEEE arithmetic, which -ffast-math and x87 code lack"
#endif

#include "../aapi_random/_engine/native/processor.h"

int main() { std::printf("%s", ar::supported_targets().front()); }
