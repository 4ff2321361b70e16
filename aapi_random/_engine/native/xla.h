// XLA's custom calls, which run a launch without Python. _transforms/jax_lowering.py emits that for
// the CPU, and jax_cuda.py that for CUDA.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "cuda.h"

namespace ar::xla {

// The leading fields of the structs of XLA's C interface that are used here. All have been there
// since its version 0.1, and a minor version only adds more.
struct Versioned {
    std::size_t size;
    struct Extension* extension;
};

struct Version : Versioned {
    int major, minor;
};

struct Metadata {
    static constexpr std::uint32_t may_be_captured = 1;
    std::size_t size;
    Version version;
    std::uint32_t traits;
};

struct Extension {
    static constexpr int asks_for_metadata = 1;
    std::size_t size;
    int type;
    Extension* next;
    Metadata* metadata;
};

struct Failure : Versioned {
    static constexpr int not_found = 5, exhausted = 8, unimplemented = 12, internal = 13;
    const char* message;
    int code;
};

struct StreamRequest : Versioned {
    void *context, *stream;
};

struct Api : Versioned {
    Version version;
    const void* internal;
    void* (*create_error)(Failure*);
    void *get_message, *destroy_error, *register_handler;
    void* (*get_stream)(StreamRequest*);
};

struct Buffer : Versioned {
    int dtype;
    char* data;
    Length rank;
    const Length* shape;
};

struct Buffers : Versioned {
    Length count;
    const int* kinds;
    const Buffer* const* items;
};

struct Integers {
    int dtype;
    std::size_t count;
    const Length* items;
};

struct Attributes : Versioned {
    Length count;
    const void *kinds, *names;
    const Integers* const* items;
};

struct Frame : Versioned {
    const Api* api;
    void* context;
    int stage;
    Buffers inputs, outputs;
    Attributes attributes;
};

// A compiled program names what it runs by a digest, which means the same in any process.
template <class Item> class Offered {
  public:
    static Offered& all() {
        static Offered& offered = *new Offered;  // XLA's threads outlive static destructors.
        return offered;
    }

    bool add(Length digest, const Item* item) {
        std::unique_lock lock(mutex);
        return by_digest.emplace(digest, item).second;
    }

    const Item* find(Length digest) {
        std::shared_lock lock(mutex);
        auto found = by_digest.find(digest);
        return found == by_digest.end() ? nullptr : found->second;
    }

  private:
    std::shared_mutex mutex;
    std::map<Length, const Item*> by_digest;
};

using Launches = Offered<plugin::Launch>;
using Programs = Offered<cuda::Program>;

// True if XLA has only asked what the handler is.
inline bool describes(const Frame* frame, std::uint32_t traits) {
    Extension* asked = frame->extension;
    if (!asked || asked->type != Extension::asks_for_metadata) return false;
    const Api* api = frame->api;
    int minor = api && api->version.major == 0 ? api->version.minor : 1;
    asked->metadata->version = {{sizeof(Version), nullptr}, 0, minor};
    asked->metadata->traits = traits;
    return true;
}

inline void* fail(const Frame* frame, int code, const char* message) {
    Failure failure = {{sizeof failure, nullptr}, message, code};
    return frame->api->create_error(&failure);
}

inline void* fail_to_find(const Frame* frame) {
    return fail(frame, Failure::not_found,
                "this aapi_random call was compiled in another process: lower it in this one");
}

// The one attribute is a list: the digest, the threads, the reduced axes, keepdims, each operand's
// dtype and width, and then for a draw the position strides. The first input is the first position.
inline void* handle(Frame* frame) {
    if (describes(frame, 0)) return nullptr;
    const Integers& listed = *frame->attributes.items[0];
    const Length *next = listed.items + 4, inputs = frame->inputs.count - 1;
    const plugin::Launch* launch = Launches::all().find(listed.items[0]);
    if (!launch) return fail_to_find(frame);

    plugin::View views[most_operands];
    Length strides[most_operands][most_axes];
    for (Length i = 0; i < inputs + frame->outputs.count; i++, next += 2) {
        const Buffer& buffer =
            *(i < inputs ? frame->inputs.items[1 + i] : frame->outputs.items[i - inputs]);
        if (buffer.rank > most_axes)
            return fail(frame, Failure::unimplemented, "more than 64 axes");
        for (Length axis = buffer.rank - 1, step = next[1]; axis >= 0; step *= buffer.shape[axis--])
            strides[i][axis] = step;
        views[i] = {buffer.data, int(next[0]), int(buffer.rank), buffer.shape, strides[i]};
    }
    plugin::Call call = {views, views + inputs};
    std::memcpy(&call.first_position, frame->inputs.items[0]->data, sizeof call.first_position);
    call.position_strides = next < listed.items + listed.count ? next : nullptr;
    call.threads = int(listed.items[1]), call.axes = listed.items[2],
    call.keepdims = listed.items[3];
    plugin::Status status = launch->run(launch, &call);
    if (status == plugin::Status::done) return nullptr;
    return status == plugin::Status::out_of_memory
               ? fail(frame, Failure::exhausted, "an aapi_random kernel ran out of memory")
               : fail(frame, Failure::unimplemented,
                      "the arrays have too many axes that cannot be merged");
}

// The one attribute is a list of the digest. The buffers are the program's operands, in order.
inline void* handle_on_cuda(Frame* frame) {
    if (describes(frame, Metadata::may_be_captured)) return nullptr;
    const cuda::Program* program = Programs::all().find(frame->attributes.items[0]->items[0]);
    if (!program) return fail_to_find(frame);
    StreamRequest request = {{sizeof request, nullptr}, frame->context, nullptr};
    if (void* error = frame->api->get_stream(&request)) return error;
    plugin::View operands[most_operands + 2], *next = operands;
    for (const Buffers& buffers : {frame->inputs, frame->outputs})
        for (Length i = 0; i < buffers.count; i++) next++->data = buffers.items[i]->data;
    int status = program->run(operands, request.stream);
    return status ? fail(frame, Failure::internal, cuda::driver.message(status).c_str()) : nullptr;
}

}  // namespace ar::xla
