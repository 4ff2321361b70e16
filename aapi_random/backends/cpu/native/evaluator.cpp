// Each step runs over a chunk of points, which is short enough for the registers to stay in the
// first cache. A value that is the same at every point is computed for one batch only.
#include "evaluator.h"

#include <map>

#include "kernels/formulas/operations.h"
#include "map_elements.h"
#include "map_rows.h"

namespace ar::maps {
namespace {

template <class Real> struct Evaluator {
    using L = Lanes<Real>;
    using M = Mask<Real>;
    using Operations = formulas::Operations<Real>;
    static constexpr int lanes = lane_count<Real>, chunk = 512;
    static constexpr u32 all_lanes = u32((u64(1) << lanes) - 1);
    // The gap keeps the registers out of one another's cache sets.
    struct alignas(64) Memory {
        Real values[chunk], gap[64 / sizeof(Real)];
    };

    // A mask has one word for each batch, with a bit for each lane.
    struct Register {
        Real* values;
        // All ones, or 0 if one batch stands for every point.
        int varies;

        AR_INLINE L batch(int i) const { return load(values + (i & varies) * lanes); }
        AR_INLINE void put(int i, const L& x) const { store<Real>(values + i * lanes, x); }

        typedef u32 __attribute__((may_alias)) Word;
        AR_INLINE Word* all_words() const { return reinterpret_cast<Word*>(values); }
        AR_INLINE u32 bits(int i) const { return all_words()[i & varies]; }
        AR_INLINE Lanes<u32> words(int i) const {
            return varies ? load<u32>(all_words() + i) : Lanes<u32>(bits(0));
        }
        AR_INLINE void put(int i, const M& mask) const { all_words()[i] = lane_bits(mask); }
    };

    struct Step;
    struct Frame;
    // Gives the step to run next.
    using Run = const Step* (*)(Frame&, const Step*);

    struct Step {
        Run run;
        int result, operands[3];
        // For a step that opens a block: how far away its end is.
        int length;
        u32 last_uses, number;
        bool is_mask;
        const ProgramText::Step* text;
        std::vector<Real> table;
        const Kernel* called;
    };

    struct Program {
        ProgramText text;
        std::vector<Step> steps;
        std::vector<L> constants;
        // Each with the number of its input.
        std::vector<std::pair<int, int>> inputs, row_inputs;
        int own_registers = 0, calls = 0, row_index = -1, row_length = -1;
    };

    // What a called kernel has prepared, and for which values.
    struct Prepared {
        std::shared_ptr<void> kernel;
        Real inputs[most_map_operands];
        bool is_current = false;
    };

    class RowFrame;
    struct Frame {
        const Program& program;
        std::unique_ptr<Memory[]> memory;
        std::vector<Register> registers;
        std::vector<Prepared> prepared;
        Real* outputs[most_map_operands];
        int batches;
        u32 wanted, changed, rounds = 0;
        RowFrame* rows = nullptr;
        // The next chunk of each operand, which the long steps fetch while they compute.
        Lookahead ahead;

        explicit Frame(const Pass& pass)
            : program(*static_cast<const Program*>(pass.kernel.program)),
              memory(new Memory[program.own_registers]),
              registers(program.constants.size()),
              prepared(program.calls),
              wanted(pass.wanted) {
            Memory* next = memory.get();
            for (std::size_t i = 0; i < registers.size(); i++) {
                auto constant = reinterpret_cast<const Real*>(&program.constants[i]);
                bool is_own = has_memory(program.text.registers[i]);
                registers[i] = {is_own ? (next++)->values : const_cast<Real*>(constant), 0};
            }
        }

        AR_INLINE void run(const Step* step, const Step* end) {
            while (step < end) step = step->run(*this, step);
        }
        void run() { run(program.steps.data(), program.steps.data() + program.steps.size()); }

        void fetch(const Real* start) { ahead.add(std::uintptr_t(start), chunk * sizeof(Real)); }
        void borrow(int i, const Span<Real>& span, int at) {
            registers[i] = {const_cast<Real*>(span.values) + (at & span.varies), span.varies};
        }
        // Readies a step's result, and gives how many batches it has.
        AR_INLINE int start(Register& result, int varies) const {
            return (result.varies = varies) ? batches : 1;
        }
        // 1 if a mask is true in some lane, plus 2 if it is false in some lane.
        int sides_taken(const Register& mask) const {
            const Lanes<u32> first = mask.bits(0);
            if (mask.bits(0) != 0 && mask.bits(0) != all_lanes) return 3;
            u32 differs = 0;
            int i = 0, count = mask.varies ? batches : 1;
            for (; i + lane_count<u32> <= count; i += lane_count<u32>)
                differs |= any(mask.words(i) != first);
            for (; i < count; i++) differs |= mask.bits(i) ^ mask.bits(0);
            return differs ? 3 : mask.bits(0) ? 1 : 2;
        }
        void fill(int i, const L& value) { registers[i].varies = 0, registers[i].put(0, value); }
    };

    static bool has_memory(const ProgramText::Register& own) {
        return own.kind[0] == 't' || own.kind[0] == 'p' || own.kind == "row_index" ||
               own.kind == "row_length";
    }

    template <auto function, bool is_long, int... I>
    static const Step* each_batch(Frame& frame, const Step* step) {
        const Register given[] = {frame.registers[step->operands[I]]...};
        int count = frame.start(frame.registers[step->result], (given[I].varies | ...));
        const Register result = frame.registers[step->result];
        const Real* values[] = {given[I].values...};
        for (int i = 0; i < count; i++, ((values[I] += given[I].varies & lanes), ...)) {
            if constexpr (is_long) frame.ahead.template fetch<(sizeof(L) + 63) / 64>();
            result.put(i, function(load(values[I])...));
        }
        return step + 1;
    }

    template <char op> static const Step* logic(Frame& frame, const Step* step) {
        const Register x = frame.registers[step->operands[0]];
        const Register y = frame.registers[step->operands[op != '!']];
        int count = frame.start(frame.registers[step->result], x.varies | y.varies);
        const Register result = frame.registers[step->result];
        for (int i = 0; i < count; i += lane_count<u32>) {
            const Lanes<u32> a = x.words(i), b = y.words(i);
            store<u32>(result.all_words() + i, op == '&'   ? a & b
                                               : op == '|' ? a | b
                                                           : a ^ all_lanes);
        }
        return step + 1;
    }

    template <bool is_polynomial> static const Step* from_table(Frame& frame, const Step* step) {
        const Register x = frame.registers[step->operands[0]];
        int count = frame.start(frame.registers[step->result], x.varies);
        const Register result = frame.registers[step->result];
        const Real* table = step->table.data();
        const int length = int(step->table.size());
        for (int i = 0; i < count; i++) {
            L at = x.batch(i), total = table[length - 1];
            for (int k = length - 2; k >= 0 && is_polynomial; k--) total = fma(total, at, table[k]);
            result.put(i, is_polynomial ? total : Operations::look_up(at, table, length));
        }
        return step + 1;
    }

    // A register that is read for the last time hands over its memory instead of being copied.
    static const Step* take(Frame& frame, const Step* step, int operand) {
        Register &result = frame.registers[step->result],
                 &x = frame.registers[step->operands[operand]];
        if (step->last_uses >> operand & 1) return std::swap(result, x), step + 1;
        int count = frame.start(result, x.varies);
        std::memcpy(result.values, x.values, count * (step->is_mask ? sizeof(u32) : sizeof(L)));
        return step + 1;
    }
    static const Step* assign(Frame& frame, const Step* step) { return take(frame, step, 0); }

    static const Step* select(Frame& frame, const Step* step) {
        const Register mask = frame.registers[step->operands[0]];
        if (int sides = frame.sides_taken(mask); sides != 3) return take(frame, step, sides);
        const Register x = frame.registers[step->operands[1]],
                       y = frame.registers[step->operands[2]];
        int count = frame.start(frame.registers[step->result], -1);
        const Register result = frame.registers[step->result];
        Bits<Real> places[lanes];
        for (int i = 0; i < lanes; i++) places[i] = Bits<Real>(1) << i;
        const auto place = load(places);
        for (int i = 0; i < count; i++) {
            u32 bits = mask.bits(i);
            if (step->is_mask) result.all_words()[i] = (bits & x.bits(i)) | (~bits & y.bits(i));
            else result.put(i, where((place & bits) != 0, x.batch(i), y.batch(i)));
        }
        return step + 1;
    }

    template <int side> static const Step* branch(Frame& frame, const Step* step) {
        bool is_taken = frame.sides_taken(frame.registers[step->operands[0]]) & side;
        return step + 1 + (is_taken ? 0 : step->length);
    }
    static const Step* section(Frame& frame, const Step* step) {
        return step + 1 + (frame.changed & step->number ? 0 : step->length);
    }
    static const Step* loop(Frame& frame, const Step* step) {
        for (u32 k = 0; k < step->number; k++) {
            if (!(frame.sides_taken(frame.registers[step->operands[0]]) & 1)) break;
            if (++frame.rounds % 4096 == 0) check_interrupt();
            frame.fill(step->result, Real(k));
            frame.run(step + 1, step + 1 + step->length);
        }
        return step + 1 + step->length;
    }

    static const Step* emit(Frame& frame, const Step* step) {
        if (!(frame.wanted >> step->number & 1)) return step + 1;
        const Register x = frame.registers[step->operands[0]], out = {frame.outputs[step->number]};
        for (int i = 0, n = frame.batches; i < n; i++) out.put(i, x.batch(i));
        return step + 1;
    }

    static const Step* call(Frame& frame, const Step* step) {
        if constexpr (is_double<Real>) {
            const Kernel& kernel = *step->called;
            Prepared& own = frame.prepared[step->number];
            ElementTile<double> tile;
            u32 varying = 0, changed = own.is_current ? 0 : ~0u;
            for (int i = 0; i < kernel.input_count; i++) {
                const Register& x = frame.registers[step->text->operands[i]];
                tile.inputs[i] = {x.values, x.varies};
                varying |= u32(x.varies & 1) << i;
                changed |=
                    u32(to_word(std::exchange(own.inputs[i], *x.values)) != to_word(*x.values))
                    << i;
            }
            Register& result = frame.registers[step->result];
            tile.count = lanes * frame.start(result, varying ? -1 : 0);
            tile.outputs[0] = result.values;
            tile.later_changed = varying & kernel.prepared_inputs;
            tile.first_changed = (changed | varying) & kernel.prepared_inputs;
            tile.keeps_batches = false, tile.wanted = 1;
            if (!own.kernel) own.kernel = kernel.make_in_float64();
            kernel.evaluate_in_float64(own.kernel.get(), tile);
            own.is_current = !tile.later_changed;
        }
        return step + 1;
    }
    static Bits<Real> to_word(Real x) { return reinterpret<Bits<Real>>(x); }

    static void run_elementwise(const Pass& pass, const Task& task) {
        Frame own(pass);
        run_elements<Real>(pass, task, &own, [](void* held, const ElementTile<Real>& tile) {
            Frame& frame = *static_cast<Frame*>(held);
            for (int at = 0; at < tile.count; at += chunk) {
                frame.batches = (std::min(chunk, tile.count - at) + lanes - 1) / lanes;
                frame.changed = at ? 0 : tile.first_changed;
                frame.ahead = {};
                for (auto [i, input] : frame.program.inputs) {
                    frame.borrow(i, tile.inputs[input], at);
                    if (tile.inputs[input].varies) frame.fetch(frame.registers[i].values + chunk);
                    frame.changed |= tile.inputs[input].varies & 1 << input;
                }
                each_bit(frame.wanted,
                         [&](int i) { frame.fetch(frame.outputs[i] = tile.outputs[i] + at); });
                frame.run();
            }
        });
    }

    // A chunk is one entry of several short rows, or several entries of one long row.
    class RowFrame : public Rows {
      public:
        static void run(const Pass& pass, const Task& task) {
            RowFrame own(pass);
            own.Rows::run(task, [](Rows& rows, int count, u32 changed) {
                static_cast<RowFrame&>(rows).evaluate(count, changed);
            });
        }

        static const Step* each(Frame& frame, const Step* step) {
            const auto& results = step->text->results;
            for (std::size_t k = 0; k < results.size(); k++)
                frame.fill(results[k], Operations::neutral(k % 2 ? 0 : int(step->table[k / 2])));
            frame.rows->visit_entries(step);
            for (std::size_t k = 0; k < results.size(); k += 2) {
                Register &highs = frame.registers[results[k]],
                         &lows = frame.registers[results[k + 1]];
                for (int i = 0, n = frame.start(lows, highs.varies); i < n; i++) {
                    L high = highs.batch(i), low = lows.batch(i);
                    Operations::complete(int(step->table[k / 2]), high, low, *frame.rows);
                    highs.put(i, high), lows.put(i, low);
                }
            }
            return step + 1 + step->length;
        }

        template <int kind> static const Step* accumulate(Frame& frame, const Step* step) {
            const Register highs = frame.registers[step->operands[0]];
            const Register lows = frame.registers[step->operands[1]];
            const Register terms = frame.registers[step->operands[2]];
            if (const RowFrame& rows = *frame.rows; rows.is_long) {
                L high = highs.batch(0), low = lows.batch(0);
                for (int i = 0, n = frame.batches; i < n; i++) {
                    const M live = rows.lane_numbers < Real(rows.entries - i * lanes);
                    Operations::accumulate(kind, high, low,
                                           where(live, terms.batch(i), Operations::neutral(kind)));
                }
                return highs.put(0, high), lows.put(0, low), step + 1;
            }
            int count =
                frame.start(frame.registers[step->operands[0]], highs.varies | terms.varies);
            if (kind == Operations::exact_sum)
                frame.registers[step->operands[1]].varies |= terms.varies;
            // The first batch comes last, since it may still stand for all.
            for (int i = count - 1; i >= 0; i--) {
                L high = highs.batch(i), low = lows.batch(i);
                Operations::accumulate(kind, high, low, terms.batch(i));
                highs.put(i, high);
                if (kind == Operations::exact_sum) lows.put(i, low);
            }
            return step + 1;
        }

      private:
        explicit RowFrame(const Pass& pass)
            : Rows(pass), frame(pass), cores(pass.kernel.core_outputs) {
            frame.rows = this;
            if (int i = frame.program.row_length; i >= 0) frame.fill(i, Real(length));
        }

        void evaluate(int count, u32 changed) {
            frame.batches = (count + lanes - 1) / lanes;
            frame.changed = changed ? ~0u : 0;
            for (auto [i, input] : frame.program.inputs) frame.borrow(i, coreless.inputs[input], 0);
            each_bit(wanted & ~cores, [&](int i) { frame.outputs[i] = coreless.outputs[i]; });
            frame.run();
        }

        void visit_entries(const Step* step) {
            auto visit = [&](const Strip& strip, i64 first, int at) {
                for (auto [i, input] : frame.program.row_inputs)
                    frame.borrow(i, strip.inputs[input], at);
                each_bit(wanted & step->number,
                         [&](int i) { frame.outputs[i] = strip.outputs[i] + at; });
                if (int i = frame.program.row_index; i >= 0) {
                    Register& index = frame.registers[i];
                    for (int k = 0, n = frame.start(index, -is_long); k < n; k++)
                        index.put(k,
                                  (is_long ? lane_numbers : L(0)) + Real(first + at + k * lanes));
                }
                frame.run(step + 1, step + 1 + step->length);
            };
            for (i64 entry = 0; entry < length && !is_long; entry++) visit(strips[entry], entry, 0);
            for (i64 first = 0; first < length && is_long; first += tile_size) {
                int count = open_long(first);
                each_bit(wanted & step->number, [&](int i) { open_long_output(i); });
                for (int at = 0; at < count; at += chunk) {
                    entries = std::min(chunk, count - at);
                    frame.batches = (entries + lanes - 1) / lanes;
                    visit(strips[0], first, at);
                }
                close_long();
                frame.batches = 1;
            }
        }

        Frame frame;
        const u32 cores;
        // How many entries of a long row the chunk has.
        int entries;
    };

    static Run function_of(const std::string& op) {
        // clang-format off
#define AR_OF(name, ...) {#name, each_batch<Operations::name, false, __VA_ARGS__>}
#define AR_LONG(name, ...) {#name, each_batch<Operations::name, true, __VA_ARGS__>}
        static const std::map<std::string, Run> functions = {
            AR_OF(add, 0, 1), AR_OF(subtract, 0, 1), AR_OF(multiply, 0, 1), AR_OF(divide, 0, 1),
            AR_OF(fma, 0, 1, 2), AR_OF(weighted, 0, 1), AR_OF(negative, 0), AR_OF(abs, 0),
            AR_OF(copysign, 0, 1), AR_OF(minimum, 0, 1), AR_OF(maximum, 0, 1), AR_OF(sqrt, 0),
            AR_OF(floor, 0), AR_OF(round, 0), AR_OF(to_float32, 0),
            AR_LONG(log, 0), AR_LONG(log1p, 0), AR_LONG(exp, 0), AR_LONG(expm1, 0),
            AR_LONG(pow, 0, 1), AR_LONG(sin, 0), AR_LONG(cos, 0), AR_LONG(tan, 0),
            AR_LONG(atan2, 0, 1), AR_OF(less, 0, 1), AR_OF(less_equal, 0, 1), AR_OF(equal, 0, 1),
            {"logical_and", logic<'&'>}, {"logical_or", logic<'|'>}, {"logical_not", logic<'!'>},
            {"polynomial", from_table<true>}, {"look_up", from_table<false>},
            {"select", select}, {"assign", assign}, {"when", branch<1>}, {"unless", branch<2>},
            {"section", section}, {"loop", loop}, {"emit", emit}, {"call", call}};
        // clang-format on
        if constexpr (is_double<Real>) {
            if (op == "each") return RowFrame::each;
            if (op == "plain_sum") return RowFrame::template accumulate<Operations::plain_sum>;
            if (op == "exact_sum") return RowFrame::template accumulate<Operations::exact_sum>;
            if (op == "largest") return RowFrame::template accumulate<Operations::largest>;
        }
        return functions.at(op);
    }

    static void add_registers(Program& program) {
        for (const auto& own : program.text.registers) {
            int i = int(program.constants.size());
            Register constant = {
                reinterpret_cast<Real*>(&program.constants.emplace_back(Real(own.value)))};
            if (own.is_mask) *constant.all_words() = own.value != 0 ? all_lanes : 0;
            if (own.kind == "input") program.inputs.push_back({i, int(own.value)});
            if (own.kind == "row_input") program.row_inputs.push_back({i, int(own.value)});
            if (own.kind == "row_index") program.row_index = i;
            if (own.kind == "row_length") program.row_length = i;
            program.own_registers += has_memory(own);
        }
    }

    // The steps that close a block do nothing, and are left out.
    static void add_steps(Program& program, u32 core_outputs) {
        std::vector<int> open;
        auto& steps = program.steps;
        for (const auto& own : program.text.steps) {
            if (own.op == "end" || own.op == "repeat" || own.op == "next") {
                steps[open.back()].length = int(steps.size()) - open.back() - 1;
                open.pop_back();
                continue;
            }
            Step step = {function_of(own.op), own.results.empty() ? 0 : own.results[0]};
            std::copy_n(own.operands.begin(), std::min<int>(own.operands.size(), 3), step.operands);
            step.is_mask = !own.results.empty() && program.text.registers[step.result].is_mask;
            step.last_uses = own.last_uses, step.text = &own;
            step.table.assign(own.numbers.begin(), own.numbers.end());
            for (const char* op : {"section", "loop", "emit"})
                if (own.op == op) step.number = u32(own.numbers[0]);
            if (own.op == "call")
                step.called = &kernel_named(own.kernel), step.number = program.calls++;
            // A pass over a row knows which outputs it gives.
            if (own.op == "emit" && core_outputs >> step.number & 1)
                steps[open.back()].number |= 1 << step.number;
            for (const char* op : {"when", "unless", "section", "loop", "each"})
                if (own.op == op) open.push_back(int(steps.size()));
            steps.push_back(std::move(step));
        }
    }

    static void add(const char* name, Kernel kernel, const ProgramText& text) {
        auto program = std::make_unique<Program>(Program{text});
        add_registers(*program);
        add_steps(*program, kernel.core_outputs);
        kernel.program = program.get();
        kernel.in_float32 = run_elementwise;
        if constexpr (is_double<Real>)
            if (kernel.core_inputs) kernel.in_float32 = RowFrame::run;
        kernel.in_float64 = kernel.in_float32;
        // Launches may use it for as long as the process lives.
        if (add_kernel(name, kernel)) program.release();
    }
};

}  // namespace

void add_program(const char* name, Kernel kernel, const ProgramText& text) {
    (text.is_double ? Evaluator<double>::add : Evaluator<float>::add)(name, kernel, text);
}

}  // namespace ar::maps
