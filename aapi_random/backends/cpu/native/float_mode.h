// Puts a thread in the default floating-point mode for a scope. Other libraries turn on
// flush-to-zero, which would change our bits.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace ar {

class DefaultFloatMode {
#if defined(__x86_64__)
    // fesetenv also reloads the x87 unit, which takes longer than a small draw.
    static constexpr unsigned default_mode = 0x1f80, flag_bits = 0x3f;
    unsigned saved = _mm_getcsr();
    bool differs = (saved & ~flag_bits) != default_mode;

  public:
    DefaultFloatMode() {
        if (differs) _mm_setcsr(default_mode);
    }
    ~DefaultFloatMode() {
        if (differs) _mm_setcsr(saved);
    }
#else
    std::fenv_t saved;

  public:
    DefaultFloatMode() {
        std::fegetenv(&saved);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatMode() { std::fesetenv(&saved); }
#endif
};

}  // namespace ar
