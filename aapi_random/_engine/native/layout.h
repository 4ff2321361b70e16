// The Layout of backends/_device/program.py, by which a device's launch finds its program.
#pragma once

#include "shapes.h"

namespace ar {

// A call whose outputs follow its inputs in one array.
struct DeviceCall {
    const plugin::Call& call;
    int operand_count;
    // Bit i says that input i is a number or a key in the host's memory.
    u32 by_value;

    // `dtypes` is aapi_random.plugin.DTYPES.
    nb::object layout(nb::handle dtypes) const {
        References<most_operands> each;
        for (int i = 0; i < operand_count; i++) {
            const plugin::View& view = call.inputs[i];
            if (by_value >> i & 1) each.add(view.rank ? as_tuple(nullptr, 0) : nb::none());
            else
                each.add(nb::make_tuple(nb::handle(PyTuple_GET_ITEM(dtypes.ptr(), view.dtype)),
                                        as_tuple(view.shape, view.rank),
                                        as_tuple(view.strides, view.rank)));
        }
        Extent axes;
        for (u64 left = call.axes; left; left &= left - 1)
            axes.length[axes.rank++] = __builtin_ctzll(left);
        int rank = call.position_strides ? call.outputs->rank : 0;
        return nb::make_tuple(call.first_position, as_tuple(call.position_strides, rank),
                              as_tuple(axes.length, axes.rank), call.keepdims, each.into_tuple());
    }
};

inline u32 key_word(const plugin::View& key, Length word) {
    u32 value;
    std::memcpy(&value, key.data + word * key.strides[0], sizeof value);
    return value;
}

}  // namespace ar
