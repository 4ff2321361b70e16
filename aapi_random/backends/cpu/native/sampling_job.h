// One call of a sampler, as the bindings hand it to the loops.
#pragma once

#include <map>
#include <string>

#include "strided.h"
#include "tile.h"

namespace ar {

struct SamplingJob {
    static constexpr int max_parameters = 5;

    Key key;
    Shape shape;
    // The length of a row that must be drawn whole, or 1.
    i64 unit;
    u64 first_position;
    Strides position_strides;
    Operand out, parameters[max_parameters];

    // `positions` is filled if the tile's elements are not consecutive in the stream.
    Tile tile(i64 start, int count, Column<u64>& positions) const {
        if (position_strides.step[shape.rank - 1] == 1 &&
            position_strides.is_one_run(shape, start, count))
            return {{count}, key, first_position + position_strides.offset(shape, start), nullptr};
        list_offsets(position_strides, shape, start, count, first_position, positions);
        return {{count}, key, 0, &positions};
    }
};

struct SamplerLoops {
    using Loop = void (*)(const SamplingJob&, i64 start, i64 end);
    Loop float32 = nullptr, float64 = nullptr;
};

inline std::map<std::string, SamplerLoops>& samplers_by_name() {
    static std::map<std::string, SamplerLoops> samplers;
    return samplers;
}

}  // namespace ar
