// Put before each source of the AVX2 module, this builds it from the AVX-512 code instead. SIMDe
// stands in for the intrinsics, and the compiler splits the wide registers.
#if AR_REGISTER_BYTES == 32
#undef AR_REGISTER_BYTES
#define AR_REGISTER_BYTES 64
#define AR_EMULATED_REGISTERS
#include <immintrin.h>
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#endif
