// What a map kernel gives the drivers.
//
// The kernel "special/name" is `template <class Real> struct name` in the namespace ar::special, in
// kernels/special/name.h. The build and the device backends find it by that name. A traced formula
// is written as such a kernel too, by _formulas/cpp_text.py.
//
// A kernel derives from Map, and has:
//   evaluate(at) const     gives each wanted output
//   prepare(at, changed)   if it has `prepared_inputs`: keeps in members what follows from those
//                          alone. Bit i of `changed` says that input i may differ from the last
//                          call's. A driver calls it as seldom as the layout allows.
// and `at` has:
//   input(i)               as Lanes<Real>
//   wanted                 bit i is set if output i is
//   emit(i, value)         exactly once for each wanted output, and for no other. The driver sums
//                          an output that is shorter than the inputs.
//   in_float64<K>()        output 0 of the float64 kernel K at the first inputs, for a float32
//                          kernel's rare hard points. Only where AR_FLOAT64 is set.
//
//     template <class Real> struct scaled_log : Map<2, 1> {
//         template <class At> AR_INLINE void evaluate(const At& at) const {
//             at.emit(0, at.input(1) * log(at.input(0)));
//         }
//     };
//
// A kernel with `core_inputs` takes in their last axis, a row, whole. It computes in the widest
// float that the device has, since a row's errors add up. The lanes may hold one entry of several
// rows, or several entries of one. It has prepare(row) and evaluate(row), and `row` has `wanted`,
// and:
//   length                 of the core axis. An input's may be 1, and an output's may not.
//   each(visit)            calls visit(live) along the row; lanes that are not `live` are padding
//   input(i), emit(i, v)   within each() for an operand with a core. One without is read anywhere,
//                          and emitted outside each(). An output is emitted by one each().
//   index()                within each(): the entry's place in the row
//   prepared(make)         within each(): the kernel's `Entry` as make(entry) fills it from the
//                          prepared inputs, perhaps kept from an earlier row
//   merge(sum)             completes a CompensatedSum that each() added to
//   largest(x)             likewise completes a running maximum
#pragma once

#include "math/arithmetic.h"

namespace ar {

// The most inputs, and the most outputs, that a kernel may have.
constexpr int most_map_operands = 30;

// A kernel hides whichever of these defaults it changes. Each mask has bit i for operand i.
template <int inputs, int outputs> struct Map {
    static_assert(inputs <= most_map_operands && outputs <= most_map_operands, "");
    static constexpr int input_count = inputs, output_count = outputs;
    static constexpr u32 prepared_inputs = 0, core_inputs = 0, core_outputs = 0;

    struct Entry {};

    template <class... Any> AR_INLINE void prepare(const Any&...) {}
};

// A sum in twice the precision. Knuth's two-sum, renormalised so that `high` is the rounded whole.
template <class Real> struct CompensatedSum {
    Lanes<Real> high = 0, low = 0;

    AR_INLINE void add(Lanes<Real> term) {
        auto total = high + term, part = total - high;
        auto error = where(is_finite(total), ((high - (total - part)) + (term - part)) + low, 0);
        high = total + error;
        low = error - (high - total);
    }
};

}  // namespace ar
