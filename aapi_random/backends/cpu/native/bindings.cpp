// The extension module of one instruction set.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "evaluator.h"
#include "launches.h"

// In scalar.cpp.
std::uintptr_t scalar_address(const std::string& name);

namespace ar {
namespace {

namespace nb = nanobind;

// A capsule that owns the launch, or None.
nb::object prepare_capsule(const char* kernel, int dtype, bool is_double, nb::list input_has_core,
                           nb::list outputs) {
    Signature signature = {kernel, DType(dtype), is_double, {}, {}};
    for (nb::handle has_core : input_has_core)
        signature.input_has_core.push_back(nb::cast<bool>(has_core));
    for (nb::handle output : outputs)
        signature.outputs.push_back({nb::cast<int>(output[0]), nb::cast<bool>(output[1])});
    plugin::Launch* launch = prepare(signature).release();
    if (!launch) return nb::none();
    return nb::capsule(launch, plugin::launch_capsule, [](void* launch) noexcept {
        delete static_cast<Launch*>(static_cast<plugin::Launch*>(launch));
    });
}

// launches.py lists the fields, in the order of the structs.
void add_program(const char* name, bool is_double, std::vector<u32> masks, nb::list registers,
                 nb::list steps) {
    maps::ProgramText text = {is_double};
    auto read = [](nb::handle listed, auto&... fields) {
        int i = 0;
        ((fields = nb::cast<std::decay_t<decltype(fields)>>(listed[i++])), ...);
    };
    for (nb::handle listed : registers) {
        auto& own = text.registers.emplace_back();
        read(listed, own.kind, own.is_mask, own.value);
    }
    for (nb::handle listed : steps) {
        auto& own = text.steps.emplace_back();
        read(listed, own.op, own.results, own.operands, own.last_uses, own.numbers, own.kernel);
    }
    maps::add_program(name, {int(masks[0]), int(masks[1]), masks[2], masks[3], masks[4]}, text);
}

}  // namespace
}  // namespace ar

// One module is built for each instruction set, so the linker cannot mix their inline functions.
#define AR_MODULE(name, variable) NB_MODULE(name, variable)
AR_MODULE(AR_MODULE_NAME, module) {
    module.def("prepare", ar::prepare_capsule);
    module.def("add_program", ar::add_program);
    module.def("scalar_address", scalar_address);
}
