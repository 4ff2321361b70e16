// Runs one pass.
#include "logsumexp_sweep.h"

namespace ar::logsumexp {
namespace {

template <class Real> struct Buffers {
    Buffer<Real> a, b, peak, factor, out;
    Sums<Real> sums;
};

// What the passes do with one block.
template <class Real> class BlockWork {
  public:
    BlockWork(const Pass& pass, const Block& block, const Block& next)
        : pass(pass), block(block), next(next) {}

    void add_up(Sums<Real>& sums) const {
        with_terms([&](auto terms) { add_terms(terms, sums); });
    }

    void add_up_gradient(Sums<Real>& sums) const {
        Stream<Real> to = {space.out.view(width), 0};
        fill_gradient(to);
        if (pass.along) total_each_row(to, depth, width, sums);
        else total_each_lane(to, depth, width, sums);
    }

    void write_gradient() const {
        Stream<Real> to = destination();
        fill_gradient(to);
        deliver(to);
    }

    // The gradient of sums that lie wholly in the block.
    void write_softmax(const Column<Real>& cotangent) const {
        Stream<Real> to = destination();
        add_terms(Recorded<Real>{{stream(Pass::a, space.a)}, to}, space.sums);
        space.sums.pad(block.kept.count);
        scale_each_sum(to, [&](int at) {
            return space.sums.batch(at).normaliser(cotangent.batch(at)).factor;
        });
    }

    // The first half of a longer softmax: each term over the exponential of its peak in the block.
    void write_terms(Sums<Real>& sums) const {
        Stream<Real> to = destination();
        add_terms(Recorded<Real>{{stream(Pass::a, space.a)}, to}, sums);
        deliver(to);
    }
    template <class FactorAt> void scale_terms(FactorAt factor_at) const {
        scale_each_sum(stream(Pass::out, space.out), factor_at);
    }

  private:
    const Pass& pass;
    const Block &block, &next;
    const int depth = (pass.along ? block.kept : block.summed).count;
    const int width = (pass.along ? block.summed : block.kept).count;
    Buffers<Real>& space = per_thread<Buffers<Real>>();

    Stream<Real> with_next(Pass::Role role, const Patch& patch, View<Real> view) const {
        if (!patch.is_usable_in_place<Real>() && !patch.is_compact<Real>()) return {view, 0};
        auto target = reinterpret_cast<std::uintptr_t>(Patch(pass, role, next).origin());
        return {view, target - reinterpret_cast<std::uintptr_t>(view.data)};
    }
    Stream<Real> stream(Pass::Role role, Buffer<Real>& buffer) const {
        Patch patch(pass, role, block);
        return with_next(role, patch, patch.read(buffer));
    }

    Stream<Real> destination() const {
        Patch out(pass, Pass::out, block);
        return with_next(
            Pass::out, out,
            out.is_usable_in_place<Real>() ? out.in_place<Real>() : space.out.view(width));
    }
    void deliver(const View<Real>& values) const {
        Patch out(pass, Pass::out, block);
        if (!out.is_usable_in_place<Real>()) out.write(values);
    }

    template <class Use> void with_terms(Use use) const {
        Stream<Real> a = stream(Pass::a, space.a);
        if (pass.has(Pass::b)) use(Weighted<Real>{a, stream(Pass::b, space.b)});
        else use(Unweighted<Real>{a});
    }

    template <class Terms> void add_terms(const Terms& terms, Sums<Real>& sums) const {
        if (pass.along) sum_each_row(terms, depth, width, sums);
        else sum_each_lane(terms, depth, width, sums);
    }

    void fill_gradient(const Stream<Real>& to) const {
        View<Real> peak = Patch(pass, Pass::peak, block).read(space.peak);
        View<Real> factor = Patch(pass, Pass::factor, block).read(space.factor);
        auto fill_with = [&](auto terms, auto gradient) {
            fill(to, depth, width, [=](int row, int lane) AR_LAMBDA {
                terms.prefetch(row, lane);
                return gradient(Normaliser<Real>{peak.batch(row, lane), factor.batch(row, lane)},
                                terms(row, lane));
            });
        };
        auto in_a = [](const auto& by, const auto& term)
                        AR_LAMBDA { return by.gradient_in_a(term); };
        auto in_b = [](const auto& by, const auto& term)
                        AR_LAMBDA { return by.gradient_in_b(term); };
        if (pass.kind == Pass::gradient_a) with_terms([&](auto terms) { fill_with(terms, in_a); });
        else fill_with(Unweighted<Real>{stream(Pass::a, space.a)}, in_b);
    }

    // factor_at(at) gives a batch of the kept span's factors.
    template <class FactorAt>
    void scale_each_sum(const Stream<Real>& values, FactorAt factor_at) const {
        Real* factors = space.peak.values;
        for (int at = 0; at < block.kept.count; at += lane_count<Real>)
            store<Real>(factors + at, factor_at(at));
        View<Real> view = {reinterpret_cast<char*>(factors), 0, -1};
        if (pass.along) {
            view = space.factor.view(1);
            view.lane_mask = 0;
            for (int row = 0; row < depth; row++) store<Real>(view.address(row, 0), factors[row]);
        }
        scale(values, depth, width, view);
        deliver(values);
    }
};

// 0 for an operand that is absent.
template <class Real> Column<Real> read_each_sum(const Pass& pass, Pass::Role role, Span kept) {
    if (pass.has(role)) return read<Real>(pass.operands[role], pass.kept, kept.start, kept.count);
    Column<Real> zeros;
    zeros.share(0);
    return zeros;
}

template <class Real> void write_results(const Pass& pass, const Sums<Real>& sums, Span kept) {
    Column<Real> given =
        read_each_sum<Real>(pass, pass.is_gradient() ? Pass::carry : Pass::factor, kept);
    Column<Real> out, second;
    for (int at = 0; at < kept.count; at += lane_count<Real>) {
        Sum<Real> sum = sums.batch(at);
        if (pass.is_gradient()) {
            store<Real>(out.values + at, sum.rest + given.batch(at));
        } else if (pass.kind == Pass::normaliser) {
            Normaliser<Real> normaliser = sum.normaliser(given.batch(at));
            store<Real>(out.values + at, normaliser.peak);
            store<Real>(second.values + at, normaliser.factor);
        } else {
            store<Real>(out.values + at, sum.logarithm(pass.has(Pass::second)));
            if (pass.has(Pass::second)) store<Real>(second.values + at, sum.sign());
        }
    }
    auto write_to = [&](Pass::Role role, const Column<Real>& column) {
        write(pass.operands[role], pass.kept, kept.start, kept.count, column, Narrowing::nearest);
    };
    write_to(Pass::out, out);
    if (pass.has(Pass::second)) write_to(Pass::second, second);
}

// Takes one exponential for each term. Sums that span several blocks leave their terms in the
// result until they are whole, so this declines if that would round them or need too many blocks'
// peaks.
template <class Real> bool run_softmax(const Pass& pass, const Sweep<Real>& sweep) {
    i64 steps = sweep.blocks.summed.count, sum_count = pass.kept.size();
    if (steps == 1) {
        sweep.each([&](const Block& block, const Block& next) {
            BlockWork<Real>(pass, block, next)
                .write_softmax(read_each_sum<Real>(pass, Pass::factor, block.kept));
        });
        return true;
    }
    constexpr i64 most_waiting = (8 << 20) / sizeof(Real);
    i64 waiting = (steps + 2) * sum_count;
    if (pass.operands[Pass::out].dtype != dtype_of<Real> || waiting > most_waiting) return false;

    // The slack is for batches that start near the end.
    std::unique_ptr<Real[]> memory(new Real[waiting + lane_count<Real>]());
    Real *peaks = memory.get(), *factors = peaks + sum_count, *block_peaks = factors + sum_count;
    auto peaks_of = [&](const Block& block) {
        return block_peaks + block.step * sum_count + block.kept.start;
    };
    sweep.sum(
        [&](const Block& block, const Block& next, Sums<Real>& sums) {
            BlockWork<Real>(pass, block, next).write_terms(sums);
            std::copy_n(sums.peak, block.kept.count, peaks_of(block));
        },
        [&](const Sums<Real>& sums, Span kept) {
            Column<Real> cotangent = read_each_sum<Real>(pass, Pass::factor, kept), peak, factor;
            for (int at = 0; at < kept.count; at += lane_count<Real>) {
                Normaliser<Real> normaliser = sums.batch(at).normaliser(cotangent.batch(at));
                store<Real>(peak.values + at, normaliser.peak);
                store<Real>(factor.values + at, normaliser.factor);
            }
            std::copy_n(peak.values, kept.count, peaks + kept.start);
            std::copy_n(factor.values, kept.count, factors + kept.start);
        });
    sweep.each([&](const Block& block, const Block& next) {
        BlockWork<Real>(pass, block, next).scale_terms([&](int at) {
            i64 sum = block.kept.start + at;
            return Normaliser<Real>{load(peaks + sum), load(factors + sum)}.factor_under(
                load(peaks_of(block) + at));
        });
    });
    return true;
}

// Lanes follow memory, unless too few of them would be filled.
template <class Real> void orient(Pass& pass) {
    i64 sums = pass.kept.size(), terms = pass.summed.size();
    constexpr int enough = std::max(lane_count<Real>, 16);
    if (sums < enough || terms < enough) pass.along = terms > sums;
    if (pass.along || pass.adds || pass.kind == Pass::softmax) return;
    // Nothing is summed, so the groups of axes may change places to get the longer rows.
    std::swap(pass.kept, pass.summed);
    for (Placed& operand : pass.operands)
        if (operand.data) std::swap(operand.strides, operand.summed);
    pass.along = true;
}

template <class Real> bool run_in(Pass& pass, const Call& call) {
    orient<Real>(pass);
    const Sweep<Real> sweep(pass, call);
    if (pass.kind == Pass::softmax) return run_softmax(pass, sweep);
    if (pass.adds)
        sweep.sum(
            [&](const Block& block, const Block& next, Sums<Real>& sums) {
                BlockWork<Real> work(pass, block, next);
                if (pass.is_gradient()) work.add_up_gradient(sums);
                else work.add_up(sums);
            },
            [&](const Sums<Real>& sums, Span kept) { write_results(pass, sums, kept); });
    else
        sweep.each([&](const Block& block, const Block& next) {
            BlockWork<Real>(pass, block, next).write_gradient();
        });
    return true;
}

}  // namespace

bool run(Pass& pass, bool is_double, const Call& call) {
    return is_double ? run_in<double>(pass, call) : run_in<float>(pass, call);
}

}  // namespace ar::logsumexp
