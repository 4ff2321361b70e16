// Shares a pass's blocks among threads, and merges their sums in an order that threads do not
// change.
#pragma once

#include <memory>

#include "logsumexp_loops.h"
#include "threads.h"

namespace ar::logsumexp {

// A thread's own T, which is too large for its stack. A signal handler that calls in meanwhile gets
// another. Only the pages that a pass needs are ever touched.
template <class T> class Loan {
  public:
    Loan() {
        if (!own) own.reset(new T);
    }
    ~Loan() { spare = std::move(own); }
    T* operator->() const { return own.get(); }

  private:
    std::unique_ptr<T>& spare = per_thread<std::unique_ptr<T>>();
    std::unique_ptr<T> own = std::move(spare);
};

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

// A task takes one of the `parts` of the summed spans, in a bundle of kept spans.
template <class Real> class Sweep {
  public:
    Sweep(const Pass& pass, const Call& call)
        : blocks(pass),
          sum_count(pass.kept.size()),
          size(sum_count * pass.summed.size()),
          call(call) {}

    const Blocks<Real> blocks;

    // Calls visit(block, next), where `next` is the block that the thread will probably get next.
    void each(const std::function<void(const Block&, const Block&)>& visit) const {
        run(cut(blocks.summed.count), [&](i64 group, i64, i64 first, i64 end) {
            for (i64 step = first; step < end; step++)
                visit(blocks.at(group, step), after(group, step, first, end));
        });
    }

    // Calls add_up(block, next, sums) for each block, and finish(sums, kept) for each kept span.
    void sum(const std::function<void(const Block&, const Block&, Sums<Real>&)>& add_up,
             const std::function<void(const Sums<Real>&, Span)>& finish) const {
        Cut tasks = cut(std::max<i64>(most_partial_sums / sum_count, 1));
        std::unique_ptr<Real[]> partial(tasks.parts > 1 ? new Real[3 * tasks.parts * sum_count]
                                                        : nullptr);
        auto each_field = [&](Sums<Real>& sums, i64 part, Span kept, auto copy) {
            Real* waiting = partial.get() + 3 * (kept.start * tasks.parts + part * kept.count);
            for (Real* field : {sums.peak, sums.lead, sums.rest}) {
                copy(field, waiting);
                waiting += kept.count;
            }
        };
        run(tasks, [&](i64 group, i64 part, i64 first, i64 end) {
            Span kept = blocks.kept[group];
            auto produce = [&](i64 i, Sums<Real>& sums) {
                if (i % 256 == 255 && size > task_size) check_interrupt();
                add_up(blocks.at(group, first + i), after(group, first + i, first, end), sums);
            };
            Loan<Cascade<Real>> cascade;
            auto& sums = cascade->merge(end - first, kept.count, produce);
            if (!partial) return finish(sums, kept);
            each_field(sums, part, kept, [&](Real* field, Real* waiting) {
                std::copy_n(field, kept.count, waiting);
            });
        });
        if (!partial) return;
        share_out(blocks.kept.count, 2 * tasks.parts * sum_count, [&](i64 group) {
            Span kept = blocks.kept[group];
            auto recall = [&](i64 part, Sums<Real>& sums) {
                each_field(sums, part, kept, [&](Real* field, Real* waiting) {
                    std::copy_n(waiting, kept.count, field);
                });
            };
            finish(Loan<Cascade<Real>>()->merge(tasks.parts, kept.count, recall), kept);
        });
    }

  private:
    // About how many terms a task takes in, and the most partial sums that wait to be merged.
    static constexpr i64 task_size = 1 << 16, most_partial_sums = 1 << 17;

    const i64 sum_count, size;
    const Call& call;

    struct Cut {
        i64 parts, steps_each, bundles, groups_each;
    };

    static i64 divided_up(i64 count, i64 by) { return (count + by - 1) / by; }

    Cut cut(i64 most_parts) const {
        i64 groups = blocks.kept.count, steps = blocks.summed.count;
        i64 blocks_each = task_size / (size / (groups * steps));
        i64 steps_each = std::max(std::min(blocks_each, steps), divided_up(steps, most_parts));
        i64 groups_each = std::max<i64>(blocks_each / steps, 1);
        return {divided_up(steps, steps_each), steps_each, divided_up(groups, groups_each),
                groups_each};
    }

    Block after(i64 group, i64 step, i64 first, i64 end) const {
        if (step + 1 < end) return blocks.at(group, step + 1);
        if (group + 1 < blocks.kept.count) return blocks.at(group + 1, first);
        return blocks.at(0, end % blocks.summed.count);
    }

    template <class Visit> void run(const Cut& tasks, Visit visit) const {
        share_out(tasks.parts * tasks.bundles, size, [&](i64 task) {
            i64 part = task / tasks.bundles, group = task % tasks.bundles * tasks.groups_each;
            i64 first = part * tasks.steps_each;
            i64 end = std::min(first + tasks.steps_each, blocks.summed.count);
            for (i64 last = std::min(group + tasks.groups_each, blocks.kept.count); group < last;
                 group++)
                visit(group, part, first, end);
        });
    }

    void share_out(i64 count, i64 work, const std::function<void(i64)>& task) const {
        if (work <= task_size) {
            for (i64 i = 0; i < count; i++) task(i);
            return;
        }
        // Tasks that run together lie far apart, so that none waits on another's page fault.
        i64 regions = std::clamp<i64>(call.threads, 1, count), each = divided_up(count, regions);
        run_tasks(call, regions * each, call.threads, [&](i64 turn) {
            i64 index = turn % regions * each + turn / regions;
            if (index < count) task(index);
        });
    }
};

}  // namespace ar::logsumexp
