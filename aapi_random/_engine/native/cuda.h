// Queues a recorded program's kernels on a CUDA stream. backends/cuda/runtime.py makes the
// programs.
#pragma once

#include <string>
#include <vector>

#include "launching.h"
#include "layout.h"

namespace ar::cuda {

// The driver's functions, which cuda-bindings finds. Each returns 0, or an error's code.
struct Driver {
    int (*launch_kernel)(void* kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                         unsigned shared_bytes, void* stream, void** arguments, void** extra);
    int (*get_context)(void** context);
    int (*push_context)(void* context);
    int (*pop_context)(void** context);
    int (*is_capturing)(void* stream, int* status);
    int (*error_name)(int code, const char** name);

    std::string message(int code) const {
        const char* name = nullptr;
        error_name(code, &name);
        return std::string("an aapi_random kernel could not be launched: ") +
               (name ? name : "an unknown CUDA error");
    }
};

inline Driver driver;

template <class Pointer> Pointer as_pointer(nb::handle address) {
    return reinterpret_cast<Pointer>(nb::cast<std::uintptr_t>(address));
}

template <class Function> void bind(Function& function, nb::handle find, const char* name) {
    function = as_pointer<Function>(find(name));
}

// `find(name)` gives a function's address.
inline void bind_driver(nb::handle find) {
    bind(driver.launch_kernel, find, "cuLaunchKernel");
    bind(driver.get_context, find, "cuCtxGetCurrent");
    bind(driver.push_context, find, "cuCtxPushCurrent");
    bind(driver.pop_context, find, "cuCtxPopCurrent");
    bind(driver.is_capturing, find, "cuStreamIsCapturing");
    bind(driver.error_name, find, "cuGetErrorName");
}

// A block in which a context is current, as the default streams need.
class InContext {
  public:
    explicit InContext(void* context) {
        void* current = nullptr;
        status = driver.get_context(&current);
        if (status == 0 && current != context) is_pushed = !(status = driver.push_context(context));
    }
    InContext(const InContext&) = delete;
    ~InContext() {
        if (void* popped; is_pushed) driver.pop_context(&popped);
    }

    int status;

  private:
    bool is_pushed = false;
};

class Program {
  public:
    // A step is a kernel, its blocks, their threads, and its slots as (kind, operand, value).
    Program(nb::handle described, std::size_t scratch_bytes) : scratch_bytes(scratch_bytes) {
        for (nb::handle given : described) {
            Step& step = steps.emplace_back();
            step.kernel = as_pointer<void*>(given[0]);
            step.blocks = nb::cast<unsigned>(given[1]), step.threads = nb::cast<unsigned>(given[2]);
            for (nb::handle slot : given[3])
                step.slots.push_back(
                    {Kind(nb::cast<int>(slot[0])), nb::cast<int>(slot[1]), nb::cast<u64>(slot[2])});
            if (step.slots.size() > most_slots)
                throw nb::value_error("a kernel has too many arguments");
        }
    }

    // The operands end with the scratch. Needs no GIL, and returns the driver's status.
    int run(const plugin::View* operands, void* stream) const {
        u64 values[most_slots];
        void* arguments[most_slots];
        for (const Step& step : steps) {
            for (std::size_t i = 0; i < step.slots.size(); i++)
                values[i] = step.slots[i].bits(operands), arguments[i] = values + i;
            if (int status = driver.launch_kernel(step.kernel, step.blocks, 1, 1, step.threads, 1,
                                                  1, 0, stream, arguments, nullptr))
                return status;
        }
        return 0;
    }

    const std::size_t scratch_bytes;

  private:
    // They fill the 4 KiB of arguments that every GPU takes.
    static constexpr std::size_t most_slots = 512;

    // In the order of _KINDS in runtime.py.
    enum class Kind : int { constant, address, key_word, float32, float64, whole };

    struct Slot {
        Kind kind;
        int operand;
        u64 value;

        // An argument of 32 bits lies in the low half, which comes first on every host of CUDA.
        u64 bits(const plugin::View* operands) const {
            if (kind == Kind::constant) return value;
            const plugin::View& view = operands[operand];
            if (kind == Kind::address) return reinterpret_cast<std::uintptr_t>(view.data);
            if (kind == Kind::key_word) return key_word(view, Length(value));
            u64 bits = 0;
            with_storage(DType(view.dtype), [&](auto stored) {
                std::memcpy(&stored, view.data, sizeof stored);
                if (kind == Kind::float32) bits = reinterpret<u32>(from_stored<float>(stored));
                else if (kind == Kind::whole) bits = from_stored<u64>(stored);
                else bits = reinterpret<u64>(from_stored<double>(stored));
            });
            return bits;
        }
    };

    struct Step {
        void* kernel;
        unsigned blocks, threads;
        std::vector<Slot> slots;
    };

    std::vector<Step> steps;
};

// One signature's launch, for one library's arrays on one GPU.
class Launcher {
  public:
    // `program_for(layout)` gives a Program, `get_stream()` the library's current stream, and
    // `allocate(bytes)` scratch as an owner and its address. `dtypes` are the names of the codes.
    explicit Launcher(const nb::kwargs& given)
        : program_for(given["program_for"]),
          get_stream(given["get_stream"]),
          allocate(given["allocate"]),
          dtypes(given["dtypes"]),
          context(as_pointer<void*>(given["context"])) {}

    void* stream() const { return as_pointer<void*>(call(get_stream, nullptr, 0)); }

    // Also true if the driver cannot say. The legacy stream is never captured.
    bool may_be_capturing(void* stream) const {
        if (!stream) return false;
        InContext current(context);
        int status = 0;
        return current.status || driver.is_capturing(stream, &status) || status;
    }

    void operator()(const DeviceCall& given) const {
        plugin::View operands[most_operands + 1];
        std::copy_n(given.call.inputs, given.operand_count, operands);
        nb::object layout = given.layout(dtypes), scratch;
        PyObject* argument = layout.ptr();
        nb::object held = call(program_for, &argument, 1);
        const Program& program = nb::cast<const Program&>(held);
        if (program.scratch_bytes) {
            nb::int_ bytes(program.scratch_bytes);
            scratch = call(allocate, &(argument = bytes.ptr()), 1);
            operands[given.operand_count].data = as_pointer<char*>(scratch[1]);
        }
        int status;
        {
            WithoutGil released;  // A launch waits while the GPU's queue is full.
            InContext current(context);
            status = current.status ? current.status : program.run(operands, given.call.stream);
        }
        if (status == 0) return;
        PyErr_SetString(PyExc_RuntimeError, driver.message(status).c_str());
        throw nb::python_error();
    }

  private:
    const nb::object program_for, get_stream, allocate;
    const nb::tuple dtypes;
    void* const context;
};

}  // namespace ar::cuda
