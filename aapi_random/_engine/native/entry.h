// The engine's entry: from a call's arguments to its signature, and so to its plan.
#pragma once

#include <cmath>
#include <cstddef>

#include "replay.h"

namespace ar {

class Entry {
  public:
    // plans.py describes these.
    explicit Entry(const nb::kwargs& given)
        : plans(given["plans"]),
          make_plan(given["make_plan"]),
          former(given["former"]),
          by_value(given["by_value"]),
          modules(given["modules"]),
          asked_backend(given["asked_backend"]),
          watched(given["watched"]),
          around{given["records"], given["get_threads"]} {
        for (nb::handle band : given["float64_bands"])
            float64_bands.emplace_back(nb::cast<double>(band[0]), nb::cast<double>(band[1]));
    }

    nb::object operator()(PyObject* const* arguments, std::size_t count) const {
        constexpr std::size_t fixed = offsetof(Arguments, inputs) / sizeof(PyObject*);
        if (count < fixed || count > most_operands || !PyDict_Check(arguments[3]))
            throw nb::type_error("expected an operation, a key, an extent, options and inputs");
        Arguments given;
        std::memcpy(&given, arguments, count * sizeof(PyObject*));

        nb::object signature = nb::none(), plan;
        try {
            signature = signature_of(given, count - fixed);
            plan = kept_plan(signature);
        } catch (nb::python_error& error) {
            // Such as an option that cannot be hashed. Planning serves the call, or names the
            // fault.
            if (!error.matches(PyExc_Exception)) throw;
            signature = nb::none();
        }
        if (!plan.is_valid()) {
            PyObject* asked[1 + most_operands] = {signature.ptr()};
            std::copy_n(arguments, count, asked + 1);
            plan = call(make_plan, asked, 1 + count);
        }
        if (plan.type().is(replay_type)) {
            const Replay& replay = *nb::inst_ptr<Replay>(plan);
            if (nb::object result = replay(given, around); result.is_valid()) return result;
            plan = nb::object(replay.plan);
        }
        return call(plan, arguments, count);
    }

  private:
    static constexpr int most_options = 10, most_items = 16;
    using Tokens = References<3 * (most_operands + most_items) + 4 * most_options>;

    nb::object signature_of(const Arguments& given, std::size_t input_count) const {
        if (PyDict_GET_SIZE(given.options) > most_options)
            throw nb::type_error("too many keyword arguments");
        Tokens tokens;
        tokens.add(nb::borrow(given.operation));
        tokens.add(value_of(asked_backend));
        tokens.add(imported());
        add_form(tokens, given.key);
        for (std::size_t i = 0; i < input_count; i++) add_form(tokens, given.inputs[i]);
        PyObject *name, *value;
        for (Py_ssize_t at = 0, left = PyDict_GET_SIZE(given.options);
             left-- > 0 && PyDict_Next(given.options, &at, &name, &value);) {
            tokens.add(nb::borrow(name));
            if (PySet_Contains(by_value.ptr(), name) == 1)
                tokens.add(nb::borrow(nb::handle(value).type())), tokens.add(nb::borrow(value));
            else if (PyTuple_Check(value) && around.region.equal(nb::handle(name)))
                add_items(tokens, value);
            else add_form(tokens, value);
        }
        return tokens.into_tuple();
    }

    void add_items(Tokens& tokens, PyObject* tuple) const {
        if (PyTuple_GET_SIZE(tuple) > most_items) throw nb::type_error("too many items");
        for (nb::handle item : nb::borrow<nb::tuple>(tuple)) add_form(tokens, item.ptr());
    }

    // A bit for each watched module that has been imported. They bring many others with them.
    const nb::object& imported() const {
        if (Py_ssize_t count = PyDict_GET_SIZE(modules.ptr()); count != module_count) {
            long bits = 0;
            for (nb::handle name : watched)
                bits = 2 * bits + bool(PyDict_GetItem(modules.ptr(), name.ptr()));
            imported_bits = nb::int_(bits), module_count = count;
        }
        return imported_bits;
    }

    // The band of FLOAT64_BANDS in function_plan.py that holds a number's size, or else -1.
    int band_of(PyObject* value) const {
        int overflow = 0;
        double size = 0;
        if (PyLong_CheckExact(value)) size = double(PyLong_AsLongLongAndOverflow(value, &overflow));
        else if (PyFloat_Check(value)) size = PyFloat_AS_DOUBLE(value);
        else return -1;
        size = overflow ? 0x1p63 : std::abs(size);
        for (std::size_t i = 0; i < float64_bands.size(); i++)
            if (float64_bands[i].first < size && size < float64_bands[i].second) return int(i);
        return -1;
    }

    void add_form(Tokens& tokens, PyObject* value) const {
        PyObject* type = reinterpret_cast<PyObject*>(Py_TYPE(value));
        tokens.add(nb::borrow(type));
        if (int band = band_of(value); band >= 0) tokens.add(nb::int_(band));
        if (PyFloat_CheckExact(value) || PyLong_CheckExact(value) || value == Py_None) return;
        PyObject* form = PyDict_GetItem(formers.ptr(), type);
        if (!form) {
            nb::object found = call(former, &value, 1);
            form = PyDict_SetDefault(formers.ptr(), type, found.ptr());
            if (!form) throw nb::python_error();
        }
        if (form != Py_None) tokens.add(call(form, &value, 1));
    }

    nb::object kept_plan(nb::handle signature) const {
        nb::object kept = look_up(plans, signature);
        if (!kept.is_valid()) return kept;
        PyObject* probes = PyTuple_GET_ITEM(kept.ptr(), 0);
        References<most_operands> mode;
        for (Py_ssize_t i = 0; i < std::min<Py_ssize_t>(PyTuple_GET_SIZE(probes), most_operands);
             i++)
            mode.add(call(PyTuple_GET_ITEM(probes, i), nullptr, 0));
        return look_up(PyTuple_GET_ITEM(kept.ptr(), 1), mode.into_tuple());
    }

    static nb::object look_up(nb::handle dict, nb::handle key) {
        PyObject* found = PyDict_GetItemWithError(dict.ptr(), key.ptr());
        if (!found && PyErr_Occurred()) throw nb::python_error();
        return nb::borrow(found);
    }

    const nb::object plans, make_plan, former, by_value, modules, asked_backend;
    const nb::tuple watched;
    const Surroundings around;
    std::vector<std::pair<double, double>> float64_bands;
    // By type, what gives a value's form.
    const nb::dict formers;
    mutable nb::object imported_bits;
    mutable Py_ssize_t module_count = -1;
    const nb::handle replay_type = nb::type<Replay>();
};

}  // namespace ar
