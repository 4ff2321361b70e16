// The engine's native module.
#include <algorithm>
#include <vector>

#include "entry.h"
#include "processor.h"
#include "xla.h"

namespace ar {
namespace {

// Each operand is a number, a NumPy array or a GPU's array as `take_located` reads it, with its
// dtype's code. The launch is a capsule or a cuda::Launcher.
void call_launch(nb::handle launch, nb::list inputs, nb::list outputs, u64 first_position,
                 nb::tuple position_strides, u64 axes, bool keepdims, nb::handle get_threads) {
    std::size_t count = inputs.size() + outputs.size();
    if (count > most_operands) throw nb::value_error("an operation has too many operands");
    Operands held;
    plugin::View views[most_operands];
    double elements = 1;
    u32 by_value = 0;
    for (std::size_t i = 0; i < count; i++) {
        bool is_output = i >= inputs.size();
        nb::object operand = is_output ? outputs[i - inputs.size()] : inputs[i], data = operand[0];
        by_value |= u32(!PyTuple_Check(data.ptr())) << i;
        if (PyTuple_Check(data.ptr())) held.take_located(data, nb::cast<int>(operand[1]), views[i]);
        else if (!PyFloat_Check(data.ptr()) && !PyLong_Check(data.ptr()))
            held.take_buffer(data.ptr(), nb::cast<int>(operand[1]), is_output, views[i]);
        else if (!held.take_number(data.ptr(), views[i]))
            throw nb::value_error("an integer must fit 64 bits");
        if (!has_memory(views[i]))
            throw nb::value_error("an array has elements but no memory: pass a plain copy of it");
        elements *= double(size_of(views[i]));
    }
    std::vector<Length> strides;
    for (nb::handle stride : position_strides) strides.push_back(nb::cast<Length>(stride));
    plugin::Call call = {views,          views + inputs.size(),
                         first_position, strides.empty() ? nullptr : strides.data(),
                         axes,           keepdims};
    if (const cuda::Launcher* launcher; nb::try_cast(launch, launcher)) {
        call.stream = launcher->stream();
        return (*launcher)({call, int(count), by_value});
    }
    // The product of the sizes bounds that of any broadcast shape.
    run(launch_of(launch), call, Length(std::min(elements, 0x1p62)), get_threads);
}

// Bound without nanobind, whose handling of arguments would take a tenth of a small call.
PyObject* enter(PyObject* entry, PyObject* const* arguments, Py_ssize_t count) {
    try {
        return (*nb::inst_ptr<Entry>(entry))(arguments, count).release().ptr();
    } catch (nb::python_error& error) {
        error.restore();
    } catch (const nb::builtin_exception& error) {
        bool is_type = error.type() == nb::exception_type::type_error;
        PyErr_SetString(is_type ? PyExc_TypeError : PyExc_ValueError, error.what());
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
}

PyMethodDef entry_method = {"draw", reinterpret_cast<PyCFunction>(enter), METH_FASTCALL, nullptr};

}  // namespace
}  // namespace ar

NB_MODULE(_native, module) {
    namespace nb = nanobind;
    // Plans live as long as the process.
    nb::set_leak_warnings(false);
    nb::class_<ar::Replay>(module, "Replay").def(nb::init<const nb::kwargs&>());
    nb::class_<ar::Entry>(module, "Entry");
    module.def("entry", [](const nb::kwargs& given) {
        nb::object entry = nb::cast(new ar::Entry(given), nb::rv_policy::take_ownership);
        return ar::checked(PyCFunction_New(&ar::entry_method, entry.ptr()));
    });
    module.def("supported_targets", [] {
        nb::list targets;
        for (const char* target : ar::supported_targets()) targets.append(target);
        return targets;
    });
    module.def("call_launch", ar::call_launch);
    module.attr("xla_handler") = nb::capsule(reinterpret_cast<void*>(ar::xla::handle));
    module.def("offer_to_xla", [](ar::Length digest, nb::handle capsule) {
        // A compiled program may use it for as long as the process runs.
        if (ar::xla::Launches::all().add(digest, ar::launch_of(capsule))) capsule.inc_ref();
    });
    module.def("bind_cuda_driver", ar::cuda::bind_driver);
    nb::class_<ar::cuda::Program>(module, "CudaProgram").def(nb::init<nb::handle, std::size_t>());
    nb::class_<ar::cuda::Launcher>(module, "CudaLauncher").def(nb::init<const nb::kwargs&>());
    module.attr("xla_cuda_handler") = nb::capsule(reinterpret_cast<void*>(ar::xla::handle_on_cuda));
    module.def("offer_program_to_xla", [](ar::Length digest, nb::handle program) {
        if (ar::xla::Programs::all().add(digest, nb::cast<const ar::cuda::Program*>(program)))
            program.inc_ref();
    });
}
