// A plan's rules, as far as they can be confirmed quickly. replay.py derives them.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "launching.h"
#include "shapes.h"

namespace ar {

class Checks {
  public:
    explicit Checks(nb::handle described) : rounds(nb::cast<bool>(described[2])) {
        for (nb::handle rule : described[0]) {
            auto end = [&](int i) { return nb::cast<double>(rule[i]); };
            ranges.push_back({nb::cast<int>(rule[0]), nb::cast<bool>(rule[1]), end(2), end(3),
                              end(4), end(5), nb::cast<bool>(rule[6]), rule[7]});
        }
        for (nb::handle rule : described[1]) {
            Relation& relation = relations.emplace_back();
            relation.holds = rule[0], relation.is_open = nb::cast<bool>(rule[1]);
            if (!rule[3].is_none())
                relation.order = nb::cast<bool>(rule[3]) ? Order::below : Order::at_most;
            for (nb::handle corner : rule[2])
                relation.corner.push_back({nb::cast<int>(corner[0]), nb::cast<bool>(corner[1])});
        }
    }

    // False if the inputs may break a rule.
    bool pass(const plugin::View* inputs, nb::handle get_threads) const {
        Ends ends[most_operands];
        bool is_ordinary = true;
        for (const Range& range : ranges) {
            Ends& own = ends[range.input];
            if (!own.find(inputs[range.input], range.is_whole, range.extremes, get_threads))
                return false;
            if (!(own.value[0] >= range.low && own.value[1] <= range.high)) return false;
            if (range.in_rows && own.value[0] == range.low &&
                !leaves_low(inputs[range.input], range.low))
                return false;
            is_ordinary &= own.value[0] >= range.usual_low && own.value[1] <= range.usual_high;
        }
        for (const Relation& relation : relations) {
            if (is_ordinary && !relation.is_open) continue;
            if (!holds_at_corner(relation, ends) && !is_ordered(relation, inputs)) return false;
        }
        return true;
    }

    // Whether one short row of float64 sums to at most 1 without its last element.
    static bool leave_room(plugin::View row) {
        if (row.rank != 1 || row.dtype != int(DType::float64) || row.shape[0] > 1024) return false;
        double sum = 0;
        for (Length i = 0; i + 1 < row.shape[0]; i++)
            sum += read<double, double>(row.data + i * row.strides[0]);
        return sum <= 1;
    }

    static bool are_indices(const plugin::View& view, Length length, nb::handle extremes,
                            nb::handle get_threads) {
        Ends ends;
        return ends.find(view, true, extremes, get_threads) && ends.is_integer &&
               ends.integer[0] >= -length && ends.integer[1] < length;
    }

  private:
    // An input's least and largest element. Integers are also kept exactly.
    struct Ends {
        double value[2];
        i64 integer[2];
        bool is_integer;

        bool find(const plugin::View& view, bool must_be_whole, nb::handle extremes,
                  nb::handle get_threads) {
            if (view.rank == 0 && view.dtype == int(DType::float64) && !must_be_whole) {
                value[0] = value[1] = read<double, double>(view.data), is_integer = false;
                return true;  // No range holds a NaN.
            }
            const Length size = size_of(view);
            is_integer = view.dtype == int(DType::int64);
            if (size >= 64 && !extremes.is_none() && (is_integer || !must_be_whole))
                return find_by_launch(view, launch_of(extremes), size, get_threads), true;
            if (size > 1 << 17) return false;  // The loop below would hold the GIL for too long.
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

        void find_by_launch(const plugin::View& view, const plugin::Launch* launch, Length size,
                            nb::handle get_threads) {
            const plugin::View found[] = {{reinterpret_cast<char*>(integer), view.dtype},
                                          {reinterpret_cast<char*>(integer + 1), view.dtype}};
            plugin::Call call = {&view, found};
            // An element costs far less here than in a formula.
            run(launch, call, size / 32, get_threads);
            with_storage(DType(view.dtype), [&](auto tag) {
                for (int end : {0, 1})
                    value[end] = is_integer ? double(integer[end])
                                            : read<double, decltype(tag)>(found[end].data);
            });
        }

        double real(int i, bool rounds) const {
            return rounds ? double(float(value[i])) : value[i];
        }

        nb::object number(int end, bool rounds) const {
            if (is_integer && !rounds) return nb::int_(integer[end]);
            return nb::float_(real(end, rounds));
        }
    };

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
        double low, high, usual_low, usual_high;
        bool in_rows;
        // The capsule of the launch that finds this input's extremes, or None.
        nb::object extremes;
    };
    // Whether a relation says no more than that its first input is below, or at most, its second.
    enum class Order { none, below, at_most };
    struct Relation {
        nb::object holds;
        bool is_open;
        Order order = Order::none;
        // For each argument its input, and whether the rule is hardest at the largest element.
        std::vector<std::pair<int, bool>> corner;
    };

    // As with the open end of a range, a strict order is confirmed only with this much to spare.
    static constexpr double margin = 1e-30;

    bool holds_at_corner(const Relation& relation, const Ends* ends) const {
        if (relation.order != Order::none) {
            const Ends &a = ends[relation.corner[0].first], &b = ends[relation.corner[1].first];
            if (relation.order == Order::below)
                return b.real(0, rounds) - a.real(1, rounds) > margin;
            if (!a.is_integer && !b.is_integer) return a.real(1, rounds) <= b.real(0, rounds);
        }
        References<most_operands> corner;
        for (auto [input, is_largest] : relation.corner)
            corner.add(ends[input].number(is_largest, rounds));
        return call(relation.holds, corner.items, corner.count).ptr() == Py_True;
    }

    // Confirms an order element by element, for two dense arrays of one shape and float dtype.
    bool is_ordered(const Relation& relation, const plugin::View* inputs) const {
        if (relation.order == Order::none) return false;
        const plugin::View &a = inputs[relation.corner[0].first],
                           &b = inputs[relation.corner[1].first];
        if (a.dtype != b.dtype || !std::equal(a.shape, a.shape + a.rank, b.shape, b.shape + b.rank))
            return false;
        auto holds = [&](auto tag) {
            using Real = decltype(tag);
            if (!is_dense(a, sizeof tag) || !is_dense(b, sizeof tag)) return false;
            typedef Real Register __attribute__((vector_size(16)));
            const Real least_gap = relation.order == Order::below ? Real(margin) : 0;
            const Length end = size_of(a) * sizeof tag;
            Register x = {}, y = x + 1;
            auto are_apart = x < y;
            auto take = [&](Length at, std::size_t bytes) {
                std::memcpy(&x, a.data + at, bytes), std::memcpy(&y, b.data + at, bytes);
                are_apart &= y - x >= least_gap;
            };
            for (Length at = 0; at + 16 <= end; at += 16) take(at, 16);
            take(end - end % 16, end % 16);
            for (std::size_t lane = 0; lane < 16 / sizeof tag; lane++)
                if (!are_apart[lane]) return false;
            return true;
        };
        if (a.dtype == int(DType::float32)) return holds(float());
        return a.dtype == int(DType::float64) && !rounds && holds(double());
    }

    std::vector<Range> ranges;
    std::vector<Relation> relations;
    bool rounds;
};

}  // namespace ar
