// What NVRTC provides to a kernel without barriers, for g++, and a launcher that runs its threads.
#define __CUDACC_RTC__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)

static thread_local struct {
    unsigned x;
} blockIdx, threadIdx;

extern "C" void* memcpy(void*, const void*, __SIZE_TYPE__);
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline float floor(float x) { return __builtin_floorf(x); }
extern "C" double fma(double, double, double), sqrt(double), floor(double);

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
inline void __stwb(uint4* to, uint4 value) { *to = value; }

// NumPy's letter for the kind of each type. An address comes as an unsigned integer.
template <class T> constexpr char kind_of = T(0.5) > 0 ? 'f' : T(-1) < 0 ? 'i' : 'u';
template <class T> constexpr char kind_of<T*> = 'u';

template <class T> T argument_at(const char* slot) {
    T value;
    memcpy(&value, slot, sizeof value);
    return value;
}

template <int... I> struct Indices {};

// Blocks run last to first, so that a kernel cannot lean on their order.
template <class... T, int... I>
bool run_grid(void (*kernel)(T...), Indices<I...>, unsigned blocks, unsigned threads,
              const char* slots, const char* types) {
    if (__builtin_strlen(types) != 2 * sizeof...(T)) return false;
    if (((types[2 * I] != kind_of<T> || types[2 * I + 1] != '0' + sizeof(T)) || ...)) return false;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;)
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
            kernel(argument_at<T>(slots + 8 * I)...);
    return true;
}

template <class... T, class... Launch> int launch(void (*kernel)(T...), Launch... launch) {
    return run_grid(kernel, Indices<__integer_pack(int(sizeof...(T)))...>(), launch...);
}

#define EMULATE(kernel)                                                          \
    extern "C" int emulate(unsigned blocks, unsigned threads, const char* slots, \
                           const char* types) {                                  \
        return launch(kernel, blocks, threads, slots, types);                    \
    }
