// An operand's part of a block as rows of dense values: in place where it can be, else in a buffer.
#pragma once

#include "logsumexp_pass.h"

namespace ar::logsumexp {

template <class Real> constexpr DType dtype_of = is_double<Real> ? DType::float64 : DType::float32;

// Every row holds at least one batch.
template <class Real> struct View {
    char* data;
    i64 pitch;
    // 0 if a row has one value, which then fills its first batch.
    int lane_mask;

    AR_INLINE Real* address(int row, int lane) const {
        return reinterpret_cast<Real*>(data + row * pitch) + (lane & lane_mask);
    }
    AR_INLINE Lanes<Real> batch(int row, int lane) const { return load(address(row, lane)); }
};

template <class Real> struct Buffer {
    alignas(64) Real values[block_capacity<Real>];

    View<Real> view(int width) {
        return {reinterpret_cast<char*>(values), i64(padded(width) * sizeof(Real)), -1};
    }
};

// A span of one group of an operand's axes.
struct Side {
    const Shape& shape;
    const Strides& strides;
    Span span;
    bool is_even = span.count == 1 || strides.is_one_run(shape, span.start, span.count);
    i64 step = strides.step[shape.rank - 1], offset = strides.offset(shape, span.start);

    bool is_constant() const { return is_even && step == 0; }
};

// Where an operand's part of a block lies.
class Patch {
  public:
    Patch(const Pass& pass, Pass::Role role, const Block& block)
        : Patch(pass.operands[role], pass.along,
                {pass.kept, pass.operands[role].strides, block.kept},
                {pass.summed, pass.operands[role].summed, block.summed}) {}

    char* origin() const { return operand.data + rows.offset + lanes.offset; }

    template <class Real> bool is_usable_in_place() const {
        return operand.dtype == dtype_of<Real> && rows.is_even && lanes.is_even &&
               lanes.step == sizeof(Real) && lanes.span.count >= lane_count<Real>;
    }
    template <class Real> View<Real> in_place() const { return {origin(), rows.step, -1}; }

    // Whether it lies within as many bytes from its origin as its copy in a buffer takes.
    template <class Real> bool is_compact() const {
        i64 extent = (rows.span.count - 1) * rows.step + (lanes.span.count - 1) * lanes.step;
        return rows.is_even && lanes.is_even && rows.step >= 0 && lanes.step > 0 &&
               extent < i64(rows.span.count * lanes.span.count * sizeof(Real));
    }

    template <class Real> __attribute__((noinline)) View<Real> read(Buffer<Real>& buffer) const {
        if (is_usable_in_place<Real>()) return in_place<Real>();
        int depth = rows.is_constant() ? 1 : rows.span.count;
        int width = lanes.is_constant() ? 1 : lanes.span.count;
        View<Real> view = buffer.view(width);
        with_storage(operand.dtype, [&](auto tag) {
            for_each_element<decltype(tag)>(view, depth, width, [](Real& value, const char* from) {
                decltype(tag) stored;
                std::memcpy(&stored, from, sizeof stored);
                value = from_stored<Real>(stored);
            });
        });
        if (width < lane_count<Real>)
            for (int row = 0; row < depth; row++)
                std::fill(view.address(row, width), view.address(row, lane_count<Real>),
                          *view.address(row, 0));
        return {view.data, rows.is_constant() ? 0 : view.pitch, lanes.is_constant() ? 0 : -1};
    }

    template <class Real> void write(const View<Real>& view) const {
        with_storage(operand.dtype, [&](auto tag) {
            using Stored = decltype(tag);
            if constexpr (same_type<Stored, Real> || (is_half<Stored> && !is_double<Real>))
                for_each_element<Stored>(
                    view, rows.span.count, lanes.span.count, [](const Real& value, char* to) {
                        auto stored = to_stored<Stored>(value, Narrowing::nearest);
                        std::memcpy(to, &stored, sizeof stored);
                    });
        });
    }

  private:
    const Placed& operand;
    const Side rows, lanes;

    Patch(const Placed& operand, bool along, const Side& kept, const Side& summed)
        : operand(operand), rows(along ? kept : summed), lanes(along ? summed : kept) {}

    // for_each_element where the rows alternate in dense memory. Compilers turn these depths into
    // shuffles.
    template <int depth, class Real, class Visit>
    void interleaved(View<Real> view, int width, Visit visit) const {
        Real* values = view.address(0, 0);
        char* start = origin();
        i64 pitch = view.pitch / sizeof(Real);
#ifndef __clang__
#pragma GCC ivdep
#endif
        for (i64 i = 0; i < width; i++)
            AR_UNROLL for (int row = 0; row < depth; row++)
                visit(values[row * pitch + i], start + (i * depth + row) * sizeof(Real));
    }

    // Calls visit(the view's value, the operand's address).
    template <class Stored, class Real, class Visit>
    void for_each_element(View<Real> view, int depth, int width, Visit visit) const {
        if constexpr (same_type<Stored, Real>) {
            if (rows.is_even && lanes.is_even && rows.step == sizeof(Real) &&
                lanes.step == depth * rows.step) {
                if (depth == 2) return interleaved<2>(view, width, visit);
                if (depth == 3) return interleaved<3>(view, width, visit);
                if (depth == 4) return interleaved<4>(view, width, visit);
                if (depth == 8) return interleaved<8>(view, width, visit);
            }
        }
        Column<u64> row_offsets, lane_offsets;
        list_offsets(rows.strides, rows.shape, rows.span.start, depth, 0, row_offsets.values);
        auto each_row = [&](int first, int count, auto lane_offset) {
            for (int row = 0; row < depth; row++) {
                Real* __restrict values = view.address(row, first);
                char* start = operand.data + i64(row_offsets.values[row]);
                _Pragma("GCC unroll 4") for (int i = 0; i < count; i++)
                    visit(values[i], start + lane_offset(i));
            }
        };
        i64 offset = lanes.offset, step = lanes.step;
        if constexpr (is_real<Stored> || is_half<Stored>) {
            if (lanes.is_even && step == sizeof(Stored))
                return each_row(0, width, [=](int i) { return offset + i * i64(sizeof(Stored)); });
            if (lanes.is_even) return each_row(0, width, [=](int i) { return offset + i * step; });
        }
        for (int first = 0; first < width; first += tile_size) {
            int count = std::min(tile_size, width - first);
            list_offsets(lanes.strides, lanes.shape, lanes.span.start + first, count, 0,
                         lane_offsets.values);
            each_row(first, count, [&](int i) { return i64(lane_offsets.values[i]); });
        }
    }
};

}  // namespace ar::logsumexp
