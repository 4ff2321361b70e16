// A plan's rules, as far as they can be confirmed quickly. replay.py derives them.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "operand.h"

namespace ar {

class Checks {
  public:
    explicit Checks(nb::handle described) : rounds(nb::cast<bool>(described[2])) {
        for (nb::handle rule : described[0]) {
            auto end = [&](int i) { return nb::cast<double>(rule[i]); };
            ranges.push_back({nb::cast<int>(rule[0]), nb::cast<bool>(rule[1]), end(2), end(3),
                              end(4), end(5), nb::cast<bool>(rule[6])});
        }
        for (nb::handle rule : described[1]) {
            Relation& relation = relations.emplace_back();
            relation.holds = rule[0], relation.is_open = nb::cast<bool>(rule[1]);
            for (nb::handle corner : rule[2])
                relation.corner.push_back({nb::cast<int>(corner[0]), nb::cast<bool>(corner[1])});
        }
    }

    // False if the inputs may break a rule, or are better checked on threads.
    bool pass(const plugin::View* inputs) const {
        Ends ends[most_operands];
        bool is_modest = true;
        for (const Range& range : ranges) {
            Ends& own = ends[range.input];
            if (!own.find(inputs[range.input], range.is_whole)) return false;
            if (!(own.value[0] >= range.low && own.value[1] <= range.high)) return false;
            if (range.in_rows && own.value[0] == range.low &&
                !leaves_low(inputs[range.input], range.low))
                return false;
            is_modest &= own.value[0] >= range.modest_low && own.value[1] <= range.modest_high;
        }
        for (const Relation& relation : relations) {
            if (is_modest && !relation.is_open) continue;
            References<most_operands> corner;
            for (auto [input, is_largest] : relation.corner)
                corner.add(ends[input].number(is_largest, rounds));
            if (call(relation.holds, corner.items, corner.count).ptr() != Py_True) return false;
        }
        return true;
    }

  private:
    // An input's least and largest element. Integers are also kept exactly.
    struct Ends {
        double value[2];
        i64 integer[2];
        bool is_integer;

        bool find(const plugin::View& view, bool must_be_whole) {
            if (view.rank == 0 && view.dtype == int(DType::float64) && !must_be_whole) {
                value[0] = value[1] = read<double, double>(view.data), is_integer = false;
                return true;  // No range holds a NaN.
            }
            const Length size = size_of(view);
            if (size > 1 << 15) return false;
            if (size >= 16 && !must_be_whole) {
                if (view.dtype == int(DType::float64) && is_dense(view, 8))
                    return find_dense<double>(view.data, size);
                if (view.dtype == int(DType::float32) && is_dense(view, 4))
                    return find_dense<float>(view.data, size);
            }
            bool is_good = true;
            with_storage(DType(view.dtype), [&](auto tag) {
                using Stored = decltype(tag);
                constexpr bool is_float = is_real<Stored> || is_half<Stored>;
                using Wide = std::conditional_t<is_float, double, i64>;
                Wide least = read<Wide, Stored>(view.data), most = least;
                each(view, 0, view.data, [&](const char* address) {
                    Wide x = read<Wide, Stored>(address);
                    least = x < least ? x : least, most = x > most ? x : most;
                    if constexpr (is_float) is_good &= must_be_whole ? x == std::floor(x) : x == x;
                });
                if (same_type<Stored, u64>) is_good = least >= 0;
                value[0] = double(least), value[1] = double(most);
                if (!is_float) integer[0] = i64(least), integer[1] = i64(most);
                is_integer = !is_float;
            });
            return is_good;
        }

        // In four registers at a time. The last four may overlap the ones before.
        template <class Real> bool find_dense(const char* data, Length size) {
            typedef Real Register __attribute__((vector_size(16)));
            constexpr Length lanes = 16 / sizeof(Real);
            Register least[4], most[4], x;
            std::memcpy(least, data, sizeof least), std::memcpy(most, data, sizeof most);
            auto is_number = least[0] == least[0];
            for (Length at = 0; at < size; at += 4 * lanes)
                for (int i = 0; i < 4; i++) {
                    std::memcpy(&x, data + std::min(at, size - 4 * lanes) * sizeof(Real) + 16 * i,
                                16);
                    least[i] = least[i] < x ? least[i] : x, most[i] = most[i] > x ? most[i] : x;
                    is_number &= x == x;
                }
            value[0] = value[1] = double(least[0][0]), is_integer = false;
            for (int lane = 0; lane < lanes; lane++) {
                if (!is_number[lane]) return false;
                for (int i = 0; i < 4; i++) {
                    value[0] = std::min(value[0], double(least[i][lane]));
                    value[1] = std::max(value[1], double(most[i][lane]));
                }
            }
            return true;
        }

        nb::object number(int end, bool rounds) const {
            if (rounds) return nb::float_(double(float(value[end])));
            return is_integer ? nb::object(nb::int_(integer[end])) : nb::float_(value[end]);
        }
    };

    static bool is_dense(const plugin::View& view, Length step) {
        for (int axis = view.rank - 1; axis >= 0; step *= view.shape[axis--])
            if (view.shape[axis] > 1 && view.strides[axis] != step) return false;
        return true;
    }

    template <class Wide, class Stored> static Wide read(const char* address) {
        Stored stored;
        std::memcpy(&stored, address, sizeof stored);
        return Wide(from_stored<std::conditional_t<is_real<Wide>, Wide, u64>>(stored));
    }

    template <class Visit>
    static void each(const plugin::View& view, int axis, const char* data, const Visit& visit) {
        if (view.rank == 0) return visit(data);
        Length length = view.shape[axis], step = view.strides[axis];
        if (axis + 1 == view.rank)
            for (Length i = 0; i < length; i++) visit(data + i * step);
        else
            for (Length i = 0; i < length; i++) each(view, axis + 1, data + i * step, visit);
    }

    // Whether each row along the last axis has an element above `low`.
    static bool leaves_low(plugin::View rows, double low) {
        if (rows.rank-- == 0) return false;
        const Length length = rows.shape[rows.rank], step = rows.strides[rows.rank];
        bool all_leave = true;
        each(rows, 0, rows.data, [&](const char* row) {
            bool leaves = false;
            with_storage(DType(rows.dtype), [&](auto tag) {
                for (Length i = 0; i < length && !leaves; i++)
                    leaves = read<double, decltype(tag)>(row + i * step) > low;
            });
            all_leave &= leaves;
        });
        return all_leave;
    }

    struct Range {
        int input;
        bool is_whole;
        double low, high, modest_low, modest_high;
        bool in_rows;
    };
    struct Relation {
        nb::object holds;
        bool is_open;
        // For each argument its input, and whether the rule is hardest at the largest element.
        std::vector<std::pair<int, bool>> corner;
    };

    std::vector<Range> ranges;
    std::vector<Relation> relations;
    bool rounds;
};

}  // namespace ar
