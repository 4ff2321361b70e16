// A Python number or array, held as a launch's View.
#pragma once

#include <cstring>

#include "kernels/simd/storage.h"
#include "plugin/launch.h"
#include "python.h"

namespace ar {

using Length = std::int64_t;

constexpr int most_axes = 64, most_operands = 64;

// The parts of DLPack 1.x that view a tensor through its type's table of C functions.
namespace dlpack {

struct Tensor {
    char* data;
    std::int32_t device_type, device_id, rank;
    std::uint8_t code, bits;
    std::uint16_t lanes;
    const Length *shape, *strides;
    std::uint64_t byte_offset;
};

struct Exchange {
    std::uint32_t major, minor;
    const Exchange* earlier;
    void *allocate, *export_managed, *import_managed;
    int (*view)(void* object, Tensor*);
};

}  // namespace dlpack

// How to view an operand, from its dtype's code or -1 for a number, and Library.host_access or
// CudaAccess.native.
struct Access {
    int dtype = -1;
    const dlpack::Exchange* exchange = nullptr;
    // Gives an object with a buffer, or None.
    nb::object to_buffer;
    // Gives an address, a shape and strides in bytes.
    nb::object locate;
    // Whether the array has just been allocated, and so surely has its memory.
    bool is_fresh = false;

    Access() = default;
    Access(int dtype, nb::handle way) : dtype(dtype) {
        if (PyCapsule_CheckExact(way.ptr())) {
            exchange = static_cast<const dlpack::Exchange*>(
                PyCapsule_GetPointer(way.ptr(), "dlpack_exchange_api"));
            if (!exchange) throw nb::python_error();
            while (exchange->major != 1 && exchange->earlier) exchange = exchange->earlier;
            if (exchange->major != 1 || !exchange->view)
                throw nb::type_error("this library's DLPack functions are not of version 1");
        } else if (PyTuple_Check(way.ptr())) {
            locate = way[0];
        } else if (!way.is_none()) {
            to_buffer = nb::borrow(way);
        }
    }
};

inline Length size_of(const plugin::View& view) {
    Length size = 1;
    for (int axis = 0; axis < view.rank; axis++) size *= view.shape[axis];
    return size;
}

// False for an array that has elements but no storage, such as torch's ZeroTensor.
inline bool has_memory(const plugin::View& view) { return view.data || size_of(view) == 0; }

// torch adds a view's offset to its storage's address, also after that storage has been freed. Only
// a low address can be such a bare offset, so most tensors are not asked.
inline bool is_bare_offset(PyObject* tensor, const plugin::View& view) {
    auto address = reinterpret_cast<std::uintptr_t>(view.data);
    if (u64(address) >> 40) return false;
    static PyObject* const name = PyUnicode_InternFromString("storage_offset");
    if (!PyObject_HasAttr(reinterpret_cast<PyObject*>(Py_TYPE(tensor)), name)) return false;
    u64 offset = nb::cast<u64>(checked(PyObject_CallMethodNoArgs(tensor, name)));
    with_storage(DType(view.dtype), [&](auto stored) { offset *= sizeof stored; });
    return address == offset;
}

// Keeps the operands of one call in place. Only those that are taken cost anything.
class Operands {
  public:
    Operands() {}
    Operands(const Operands&) = delete;
    ~Operands() {
        for (int i = 0; i < buffer_count; i++) PyBuffer_Release(buffers + i);
    }

    // False if it cannot be viewed so.
    bool take(PyObject* value, const Access& access, bool writable, plugin::View& view) {
        if (access.dtype < 0) return take_number(value, view);
        try {
            return take_array(value, access, writable, view) && has_memory(view) &&
                   (access.is_fresh || !access.exchange || !is_bare_offset(value, view));
        } catch (nb::python_error& error) {
            if (!error.matches(PyExc_Exception)) throw;
            return false;
        }
    }

    // False for an int that 64 bits cannot hold.
    bool take_number(PyObject* number, plugin::View& view) {
        DType dtype = DType::float64;
        u64& bits = numbers[number_count++];
        if (PyFloat_Check(number)) {
            bits = reinterpret<u64>(PyFloat_AS_DOUBLE(number));
        } else {
            int overflow;
            bits = PyLong_AsLongLongAndOverflow(number, &overflow);
            if (overflow) bits = PyLong_AsUnsignedLongLong(number);
            if (overflow && PyErr_Occurred()) return PyErr_Clear(), false;
            dtype = overflow ? DType::uint64 : DType::int64;
        }
        view = {reinterpret_cast<char*>(&bits), int(dtype), 0, nullptr, nullptr};
        return true;
    }

    void take_buffer(PyObject* array, int dtype, bool writable, plugin::View& view) {
        static_assert(sizeof(Py_ssize_t) == sizeof(Length));
        Py_buffer& buffer = buffers[buffer_count];
        if (PyObject_GetBuffer(array, &buffer, writable ? PyBUF_STRIDED : PyBUF_STRIDED_RO))
            throw nb::python_error();
        buffer_count++;
        view = {static_cast<char*>(buffer.buf), dtype, buffer.ndim,
                reinterpret_cast<const Length*>(buffer.shape),
                reinterpret_cast<const Length*>(buffer.strides)};
    }

    // From a tuple of an address, a shape and strides. False if the elements are not aligned.
    bool take_located(nb::handle located, int dtype, plugin::View& view) {
        auto address = nb::cast<std::uintptr_t>(located[0]), all_bits = address;
        auto lengths = nb::cast<nb::tuple>(located[1]), steps = nb::cast<nb::tuple>(located[2]);
        int rank = int(lengths.size());
        if (rank > most_axes) throw nb::value_error("an array may have at most 64 axes");
        auto& [shape, strides] = layouts[tensor_count++];
        for (int axis = 0; axis < rank; axis++) {
            shape[axis] = nb::cast<Length>(lengths[axis]);
            all_bits |= strides[axis] = nb::cast<Length>(steps[axis]);
        }
        view = {reinterpret_cast<char*>(address), dtype, rank, shape, strides};
        bool is_aligned = false;
        with_storage(DType(dtype), [&](auto tag) { is_aligned = all_bits % sizeof tag == 0; });
        return is_aligned;
    }

  private:
    bool take_array(PyObject* array, const Access& access, bool writable, plugin::View& view) {
        if (access.exchange) return take_tensor(*access.exchange, array, access.dtype, view);
        if (access.locate.is_valid())
            return take_located(call(access.locate, &array, 1), access.dtype, view);
        if (!access.to_buffer.is_valid()) take_buffer(array, access.dtype, writable, view);
        else take_buffer(call(access.to_buffer, &array, 1).ptr(), access.dtype, writable, view);
        return true;
    }

    // The shape is copied, since another thread may reshape the tensor while a kernel runs.
    bool take_tensor(const dlpack::Exchange& exchange, PyObject* array, int dtype,
                     plugin::View& view) {
        dlpack::Tensor tensor;
        if (exchange.view(array, &tensor)) {
            // A library may fail without setting an error.
            if (PyErr_Occurred()) throw nb::python_error();
            return false;
        }
        if (tensor.rank > most_axes || (tensor.rank && !tensor.strides)) return false;
        auto& [shape, strides] = layouts[tensor_count++];
        for (int axis = 0; axis < tensor.rank; axis++)
            shape[axis] = tensor.shape[axis],
            strides[axis] = tensor.strides[axis] * tensor.bits / 8;
        char* first = tensor.data ? tensor.data + tensor.byte_offset : nullptr;
        view = {first, dtype, tensor.rank, shape, strides};
        return true;
    }

    int number_count = 0, buffer_count = 0, tensor_count = 0;
    u64 numbers[most_operands];
    Py_buffer buffers[most_operands];
    Length layouts[most_operands][2][most_axes];
};

}  // namespace ar
