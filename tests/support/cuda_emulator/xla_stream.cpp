// Lets XLA's CPU runtime call a handler for CUDA, by giving it the stream that a GPU's would.
// The structs are those of XLA's own header.
#include <cstdint>

#include "xla/ffi/api/c_api.h"

extern "C" {

int emulator_expect_stream(std::intptr_t device, std::intptr_t stream);

XLA_FFI_Handler* xla_inner_handler;
std::intptr_t xla_stream;

XLA_FFI_Error* xla_handler_with_stream(XLA_FFI_CallFrame* frame) {
    if (frame->extension_start) return xla_inner_handler(frame);
    XLA_FFI_Api api = *frame->api;
    api.XLA_FFI_Stream_Get = [](XLA_FFI_Stream_Get_Args* request) -> XLA_FFI_Error* {
        if (request->struct_size >= XLA_FFI_Stream_Get_Args_STRUCT_SIZE && request->ctx)
            request->stream = reinterpret_cast<void*>(xla_stream);
        return nullptr;
    };
    XLA_FFI_CallFrame own = *frame;
    own.api = &api;
    emulator_expect_stream(0, xla_stream);
    return xla_inner_handler(&own);
}
}
