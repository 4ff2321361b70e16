// A launch that can be called from C, with pointers and without the GIL.
//
// Such a launch has an attribute `capsule`: a PyCapsule of the name below, which points to a
// Launch. The fields mean what those of aapi_random.plugin.Call do.
#pragma once

#include <cstdint>

namespace ar::plugin {

inline constexpr char launch_capsule[] = "aapi_random.launch.v1";

// An array of at most 64 axes, or a number with none. Elements need no alignment.
struct View {
    char* data;
    // An index into aapi_random.plugin.DTYPES.
    std::int32_t dtype;
    std::int32_t rank;
    const std::int64_t* shape;
    // In bytes.
    const std::int64_t* strides;
};

struct Call {
    // As many as the signature has. A key is an array of 32-bit words, also where it is only one.
    const View *inputs, *outputs;
    std::uint64_t first_position;
    // Null for the output's C order.
    const std::int64_t* position_strides;
    // Bit i is set if axis i is reduced.
    std::uint64_t axes;
    bool keepdims;
    // The device's stream, or null on the CPU.
    void* stream;
    // How many threads may work on the call.
    std::int32_t threads;
    // Null, or to be asked every few milliseconds on the calling thread. True means stop.
    bool (*interrupted)(void* caller);
    void* caller;
};

enum class Status : std::int32_t { done, interrupted, out_of_memory, too_many_axes };

struct Launch {
    // Throws nothing, and may be called by several threads at once.
    Status (*run)(const Launch*, const Call*);
};

}  // namespace ar::plugin
