// The module's `logsumexp`: runs one pass, with its blocks shared out among threads.
#include <memory>

#include "bindings.h"
#include "float_mode.h"
#include "logsumexp_loops.h"

namespace ar::logsumexp {
namespace {

// About how many terms a task takes in, and the most partial sums that wait between two rounds.
constexpr i64 task_size = 1 << 16, most_partial_sums = 1 << 17;

// Merges sums pairwise as they arrive, so that the error grows with the logarithm of their number.
template <class Real> class Cascade {
  public:
    // Calls produce(i, sums) for each i below `count`, and returns the merged sums.
    template <class Produce> Sums<Real>& merge(i64 count, int width, Produce produce) {
        int top = 0;
        for (i64 i = 0; i < count; i++) {
            produce(i, stack[top]);
            stack[top++].pad(width);
            for (i64 done = i + 1; top > 1 && (done % 2 == 0 || i + 1 == count); done /= 2, top--)
                stack[top - 2].merge(stack[top - 1], width);
        }
        return stack[0];
    }

  private:
    Sums<Real> stack[max_rank];
};

// Too large for a thread's stack. Only the pages that a pass needs are ever touched.
template <class Real> struct Workspace {
    Buffer<Real> a, b, peak, factor, gradient;
    Cascade<Real> cascade;

    static Workspace& of_this_thread() {
        thread_local std::unique_ptr<Workspace> own(new Workspace);
        return *own;
    }
};

template <class Real> class Runner {
  public:
    explicit Runner(const Pass& pass) : pass(pass), blocks(pass) {}

    // A task takes whole sums if they are short, and else one of the `parts` of a span of sums.
    void run(int threads) const {
        i64 groups = blocks.kept.count, steps = blocks.summed.count, sum_count = pass.kept.size();
        i64 size = sum_count * pass.summed.size();
        // A gradient's tasks span a huge page, so that threads do not wait on each other's faults.
        i64 wanted =
            pass.adds ? task_size : std::clamp(size / (8 * threads), task_size, 8 * task_size);
        i64 share = std::max<i64>(wanted / (size / (groups * steps)), 1);
        i64 parts = divided_up(steps, share);
        if (pass.adds) parts = std::clamp<i64>(most_partial_sums / sum_count, 1, parts);
        i64 steps_each = divided_up(steps, parts), groups_each = std::max<i64>(share / steps, 1);
        parts = divided_up(steps, steps_each);
        i64 bundles = divided_up(groups, groups_each);

        bool is_split = pass.adds && parts > 1;
        std::unique_ptr<Real[]> partial(is_split ? new Real[3 * parts * sum_count] : nullptr);
        auto each_field = [&](Sums<Real>& sums, i64 part, Span kept, auto visit) {
            Real* waiting = partial.get() + 3 * (kept.start * parts + part * kept.count);
            for (Real* field : {sums.peak, sums.lead, sums.rest}) {
                visit(field, waiting, kept.count * sizeof(Real));
                waiting += kept.count;
            }
        };

        share_out(parts * bundles, size > task_size ? threads : 0, [&](i64 task) {
            i64 part = task / bundles, first_group = task % bundles * groups_each;
            i64 first = part * steps_each, count = std::min(steps_each, steps - first);
            for (i64 group = first_group; group < std::min(groups, first_group + groups_each);
                 group++) {
                Span kept = blocks.kept[group];
                auto visit = [&](i64 i, Sums<Real>* sums) {
                    // After its last block a thread most likely goes on to the next group.
                    Block next =
                        i + 1 < count ? Block{kept, blocks.summed[first + i + 1]}
                        : group + 1 < groups
                            ? Block{blocks.kept[group + 1], blocks.summed[first]}
                            : Block{blocks.kept[0], blocks.summed[(first + count) % steps]};
                    run_block({kept, blocks.summed[first + i]}, next, sums);
                };
                if (!pass.adds) {
                    for (i64 i = 0; i < count; i++) visit(i, nullptr);
                    continue;
                }
                auto& sums = Workspace<Real>::of_this_thread().cascade.merge(
                    count, kept.count, [&](i64 i, Sums<Real>& into) { visit(i, &into); });
                if (!is_split) finish(sums, kept);
                else
                    each_field(sums, part, kept, [](Real* field, Real* waiting, i64 bytes) {
                        std::memcpy(waiting, field, bytes);
                    });
            }
        });
        if (!is_split) return;
        share_out(groups, parts * sum_count > task_size / 2 ? threads : 0, [&](i64 group) {
            Span kept = blocks.kept[group];
            auto recall = [&](i64 part, Sums<Real>& into) {
                each_field(into, part, kept, [](Real* field, Real* waiting, i64 bytes) {
                    std::memcpy(field, waiting, bytes);
                });
            };
            finish(Workspace<Real>::of_this_thread().cascade.merge(parts, kept.count, recall),
                   kept);
        });
    }

  private:
    const Pass& pass;
    const Blocks<Real> blocks;

    static i64 divided_up(i64 count, i64 by) { return (count + by - 1) / by; }

    // With no threads, the work is too short to be worth releasing the GIL.
    static void share_out(i64 count, int threads, const std::function<void(i64)>& task) {
        if (threads > 0) return run_without_gil(count, threads, task);
        DefaultFloatMode mode;
        for (i64 i = 0; i < count; i++) task(i);
    }

    Stream<Real> stream(Pass::Role role, const Block& block, const Block& next,
                        Buffer<Real>& buffer) const {
        Patch patch(pass, role, block);
        i64 ahead = patch.is_usable_in_place<Real>()
                        ? Patch(pass, role, next).origin() - patch.origin()
                        : 0;
        return {patch.read(buffer), ahead};
    }

    // A pass that adds leaves the block's sums in `sums`.
    void run_block(const Block& block, const Block& next, Sums<Real>* sums) const {
        auto& space = Workspace<Real>::of_this_thread();
        int depth = (pass.along ? block.kept : block.summed).count;
        int width = (pass.along ? block.summed : block.kept).count;
        Stream<Real> a = stream(Pass::a, block, next, space.a);
        auto with_terms = [&](auto use) {
            if (pass.has(Pass::b)) use(Weighted<Real>{a, stream(Pass::b, block, next, space.b)});
            else use(Unweighted<Real>{a});
        };
        if (pass.kind == Pass::value || pass.kind == Pass::normaliser)
            return with_terms([&](auto terms) {
                if (pass.along) sum_each_row(terms, depth, width, *sums);
                else sum_each_lane(terms, depth, width, *sums);
            });

        View<Real> peak = Patch(pass, Pass::peak, block).read(space.peak);
        View<Real> factor = Patch(pass, Pass::factor, block).read(space.factor);
        Patch out(pass, Pass::out, block);
        bool in_place = !pass.adds && out.is_usable_in_place<Real>();
        View<Real> gradient = in_place ? out.in_place<Real>() : space.gradient.view(width);
        auto normaliser = [=](int row, int lane) AR_LAMBDA {
            return Normaliser<Real>{peak.batch(row, lane), factor.batch(row, lane)};
        };
        if (pass.kind == Pass::gradient_b)
            fill(gradient, depth, width, [=](int row, int lane) AR_LAMBDA {
                a.prefetch(row, lane);
                return normaliser(row, lane).gradient_in_b(a.batch(row, lane));
            });
        else
            with_terms([&](auto terms) {
                fill(gradient, depth, width, [=](int row, int lane) AR_LAMBDA {
                    terms.prefetch(row, lane);
                    return normaliser(row, lane).gradient_in_a(terms(row, lane));
                });
            });
        if (pass.adds && pass.along) total_each_row(gradient, depth, width, *sums);
        else if (pass.adds) total_each_lane(gradient, depth, width, *sums);
        else if (!in_place) out.write(gradient);
    }

    void finish(const Sums<Real>& sums, Span kept) const {
        bool is_gradient = pass.kind == Pass::gradient_a || pass.kind == Pass::gradient_b;
        Pass::Role extra = is_gradient ? Pass::carry : Pass::factor;
        Column<Real> given =
            pass.has(extra) ? read<Real>(pass.operands[extra], pass.kept, kept.start, kept.count)
                            : zeros();
        Column<Real> out, second;
        for (int at = 0; at < kept.count; at += lane_count<Real>) {
            Sum<Real> sum = sums.batch(at);
            if (is_gradient) {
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
        write(pass.operands[Pass::out], pass.kept, kept.start, kept.count, out, Narrowing::nearest);
        if (pass.has(Pass::second))
            write(pass.operands[Pass::second], pass.kept, kept.start, kept.count, second,
                  Narrowing::nearest);
    }

    static Column<Real> zeros() {
        Column<Real> column;
        column.share(0);
        return column;
    }
};

// Lanes follow memory, unless too few of them would be filled.
bool goes_along(const Pass& pass, bool sums_along_memory, int batch) {
    i64 sums = pass.kept.size(), terms = pass.summed.size();
    int enough = std::max(batch, 16);
    if (sums < enough || terms < enough) return terms > sums;
    return sums_along_memory;
}

void run_pass(int kind, bool in_float64, bool adds, bool sums_along_memory, nb::handle kept,
              nb::handle summed, const nb::list& operands, int threads) {
    Pass pass = {};
    Borrowed held[Pass::role_count];
    pass.kind = Pass::Kind(kind);
    pass.adds = adds;
    read_shape(kept, pass.kept);
    read_shape(summed, pass.summed);
    for (nb::handle item : operands) {
        int role = nb::cast<int>(item[0]);
        held[role].take(item[1], pass.operands[role], role >= Pass::out);
        read_strides(item[2], pass.operands[role].summed);
    }
    pass.along =
        goes_along(pass, sums_along_memory, in_float64 ? lane_count<double> : lane_count<float>);
    if (in_float64) Runner<double>(pass).run(threads);
    else Runner<float>(pass).run(threads);
}

const bool added = add_binder([](nb::module_& module) { module.def("logsumexp", run_pass); });

}  // namespace
}  // namespace ar::logsumexp
