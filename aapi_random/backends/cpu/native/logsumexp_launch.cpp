// The launches of logsumexp and its gradient, which break a call into passes.
//
// The value takes one pass. Gradients take one for each sum's normaliser, and one for each input.
#include <memory>

#include "broadcast.h"
#include "logsumexp_pass.h"

namespace ar::logsumexp {
namespace {

// The most sums whose normalisers are held at once.
constexpr i64 most_sums_in_slab = 1 << 18;

// A pass's operands along the broadcast axes, by role, or null.
struct Roles {
    const Operand* of[Pass::role_count];
};

class Planner {
  public:
    Planner(const Signature& signature, const Call& call, bool is_weighted)
        : signature(signature),
          call(call),
          terms(call.inputs, 1 + is_weighted),
          summed(terms.long_axes(call.axes)),
          input_count(1 + is_weighted) {
        i64 sizes[2] = {1, 1};
        for (int i = 0; i < input_count; i++) {
            const View& view = call.inputs[i];
            terms.place(view, view.rank, 0, inputs[i]);
            for (int axis = 0; axis < view.rank; axis++) sizes[i] *= view.shape[axis];
        }
        order = AxisList::in_memory_order(terms.shape, inputs[sizes[1] > sizes[0]]);
    }

    void value() {
        Roles roles = with_inputs(inputs);
        const View* view = call.outputs;
        for (auto [number, has_core] : signature.outputs) {
            place_each_sum(*view++, outputs[number]);
            roles.of[Pass::out + number] = outputs + number;
        }
        run_pass(Pass::value, terms.shape, summed, true, roles);
    }

    void gradients() {
        place_each_sum(call.inputs[input_count], cotangent);
        const View* view = call.outputs;
        for (auto [number, has_core] : signature.outputs) {
            terms.place(*view, view->rank, 0, outputs[number]);
            view++;
        }
        Roles roles = with_inputs(inputs);
        roles.of[Pass::factor] = &cotangent;
        roles.of[Pass::out] = outputs;
        if (input_count == 1 && run_pass(Pass::softmax, terms.shape, summed, false, roles)) return;
        gradients_by_slabs();
    }

  private:
    // A box of whole sums.
    struct Slab {
        Shape shape;
        i64 start[max_rank] = {};

        Operand of(Operand operand) const {
            for (int axis = 0; axis < shape.rank; axis++)
                operand.data += start[axis] * operand.strides.step[axis];
            return operand;
        }
    };

    void place_each_sum(const View& view, Operand& placed) const {
        terms.place(view, view.rank, call.keepdims ? 0 : call.axes, placed);
    }

    Roles with_inputs(const Operand* given) const {
        return {{given, input_count == 2 ? given + 1 : nullptr}};
    }

    bool run_pass(Pass::Kind kind, const Shape& shape, u64 axes, bool adds, const Roles& roles) {
        const Operand* members[Pass::role_count];
        int count = int(std::remove_copy(roles.of, std::end(roles.of), members, nullptr) - members);
        pass.kind = kind;
        pass.adds = adds;
        pass.along = order.count > 0 && axes >> order.axis[order.count - 1] & 1;
        AxisList kept = merge_axes(shape, order, ~axes, members, count, pass.kept);
        AxisList reduced = merge_axes(shape, order, axes, members, count, pass.summed);
        for (int role = 0; role < Pass::role_count; role++) {
            Placed& placed = pass.operands[role];
            const Operand* operand = roles.of[role];
            placed.data = operand ? operand->data : nullptr;
            if (!operand) continue;
            placed.dtype = operand->dtype;
            kept.pick(*operand, placed.strides);
            reduced.pick(*operand, placed.summed);
        }
        return run(pass, signature.is_double, call);
    }

    // An operand in the working precision that is dense along all but some axes.
    std::unique_ptr<char[]> allocate(const Shape& shape, u64 constant_axes, Operand& made) const {
        i64 bytes = signature.is_double ? sizeof(double) : sizeof(float);
        for (int i = order.count - 1; i >= 0; i--) {
            int axis = order.axis[i];
            made.strides.step[axis] = constant_axes >> axis & 1 ? 0 : bytes;
            if (made.strides.step[axis]) bytes *= shape.length[axis];
        }
        std::unique_ptr<char[]> memory(made.data = new char[bytes]);
        made.dtype = signature.is_double ? DType::float64 : DType::float32;
        return memory;
    }

    void gradients_by_slabs() {
        const Shape& whole = terms.shape;
        Shape widest = whole;
        u64 cut_axes = 0;
        i64 room = most_sums_in_slab;
        for (int i = order.count - 1; i >= 0; i--) {
            int axis = order.axis[i];
            if (summed >> axis & 1) continue;
            cut_axes |= u64(whole.length[axis] > room) << axis;
            room /= widest.length[axis] = std::min(whole.length[axis], room);
        }
        std::unique_ptr<char[]> memory[4] = {allocate(widest, summed, peak),
                                             allocate(widest, summed, factor)};
        for (auto [i, has_core] : signature.outputs) {
            u64 spread = terms.constant_axes(running[i] = outputs[i]);
            if (spread & cut_axes && outputs[i].dtype != peak.dtype)
                memory[2 + i] = allocate(whole, spread, running[i]);
        }
        Slab slab = {whole};
        for (int axis = 0; axis >= 0;) {
            for (axis = 0; axis < whole.rank; axis++)
                slab.shape.length[axis] =
                    std::min(widest.length[axis], whole.length[axis] - slab.start[axis]);
            gradients_in(slab);
            while (--axis >= 0 && (slab.start[axis] += widest.length[axis]) >= whole.length[axis])
                slab.start[axis] = 0;
        }
    }

    void gradients_in(const Slab& slab) {
        Operand own[2] = {slab.of(inputs[0]), slab.of(inputs[input_count - 1])};
        Operand given = slab.of(cotangent);
        Roles roles = with_inputs(own);
        roles.of[Pass::factor] = &given, roles.of[Pass::out] = &peak;
        roles.of[Pass::second] = &factor;
        run_pass(Pass::normaliser, slab.shape, summed, true, roles);
        for (auto [i, has_core] : signature.outputs) {
            u64 spread = terms.constant_axes(outputs[i]);
            bool is_first = true, is_last = true;
            for (int axis = 0; axis < slab.shape.rank; axis++) {
                if (!(spread >> axis & 1)) continue;
                is_first &= slab.start[axis] == 0;
                is_last &= slab.start[axis] + slab.shape.length[axis] == terms.shape.length[axis];
            }
            Operand carry = slab.of(running[i]), out = is_last ? slab.of(outputs[i]) : carry;
            roles = with_inputs(own);
            roles.of[Pass::peak] = &peak, roles.of[Pass::factor] = &factor;
            roles.of[Pass::carry] = is_first ? nullptr : &carry, roles.of[Pass::out] = &out;
            run_pass(i == 0 ? Pass::gradient_a : Pass::gradient_b, slab.shape,
                     spread ? spread : summed, spread != 0, roles);
        }
    }

    const Signature& signature;
    const Call& call;
    const BroadcastShape terms;
    const u64 summed;
    const int input_count;
    // That of the largest input.
    AxisList order;
    // Outputs are by number. One that sums over several slabs waits in `running` meanwhile.
    Operand inputs[2], outputs[2], running[2], cotangent, peak, factor;
    Pass pass;
};

struct LogsumexpLaunch : Launch {
    LogsumexpLaunch(const Signature& signature, bool is_gradient, bool is_weighted)
        : signature(signature), is_gradient(is_gradient), is_weighted(is_weighted) {}

    void operator()(const Call& call) const override {
        Planner planner(signature, call, is_weighted);
        is_gradient ? planner.gradients() : planner.value();
    }

    const Signature signature;
    const bool is_gradient, is_weighted;
};

const bool added = add_preparer([](const Signature& signature) -> std::unique_ptr<Launch> {
    bool is_gradient = signature.kernel == "special/logsumexp.vjp";
    if (!is_gradient && signature.kernel != "special/logsumexp.value") return nullptr;
    int terms = int(signature.input_has_core.size()) - is_gradient;
    if (terms < 1 || terms > 2 || signature.dtype < DType::float16) return nullptr;
    if (signature.is_double != (signature.dtype == DType::float64)) return nullptr;
    u32 wanted = 0;
    for (auto [number, has_core] : signature.outputs) {
        if (number < 0 || number >= (is_gradient ? terms : 2)) return nullptr;
        wanted |= 1 << number;
    }
    if (!(is_gradient ? wanted : wanted & 1)) return nullptr;
    return std::make_unique<LogsumexpLaunch>(signature, is_gradient, terms == 2);
});

}  // namespace
}  // namespace ar::logsumexp
