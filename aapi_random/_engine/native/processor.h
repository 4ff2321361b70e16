// The instruction sets that this processor runs, for the build and for the choice of a module.
#pragma once

#include <vector>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace ar {

// Best first. __builtin_cpu_supports would need a library that Clang does not link on Windows.
inline std::vector<const char*> supported_targets() {
    std::vector<const char*> targets;
#if defined(__x86_64__)
    auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
    unsigned a, b, c, d;
    if (__get_cpuid(1, &a, &b, &c, &d) && has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT) &&
        __get_cpuid_count(7, 0, &a, &b, &c, &d) && has(b, bit_AVX2)) {
        // The system must also save the wide registers when it switches threads.
        constexpr unsigned ymm_state = 0x06, zmm_state = 0xe6;
        unsigned saved;
        __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
        if (has(saved, zmm_state) &&
            has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL))
            targets.push_back("avx512");
        if (has(saved, ymm_state)) targets.push_back("avx2");
    }
#endif
    targets.push_back("baseline");
    return targets;
}

}  // namespace ar
