// Picks that follow weights, with and without replacement. Bad weights give all ones.
#include "sampling.h"
// A sampler's header needs the driver's steps before it.
#include "kernels/samplers/common/whole_weights.h"

namespace ar::weighted {
namespace {

// A view, in its own C order.
struct Source {
    Operand operand;
    Shape shape;

    explicit Source(const View& view) : operand{view.data, DType(view.dtype)} {
        ArrayAxes axes = {view.shape, view.strides, view.rank, view.rank, &operand.strides};
        collapse(view.shape, view.rank, &axes, 1, shape);
    }
    template <class T> Column<T> read(i64 start, int count) const {
        return ar::read<T>(operand, shape, start, count);
    }
};

// Which row of an input belongs to a row of the result. Unless the picks are one whole draw, a
// batch's input has an axis of length 1 for them.
i64 row_of(const View& input, const View& out, bool is_whole, i64 row) {
    i64 own = 0, step = 1;
    for (int axis = input.rank - 3 + is_whole, outer = out.rank - 2; axis >= 0; axis--, outer--) {
        own += row % out.shape[outer] % input.shape[axis] * step;
        row /= out.shape[outer], step *= input.shape[axis];
    }
    return own;
}

// One row of a call's result, with its key and its weights.
class Row {
  public:
    Row(const Call& call, bool is_whole, i64 row)
        : picks(call.outputs->shape[call.outputs->rank - 1]),
          length(call.inputs[1].shape[call.inputs[1].rank - 1]),
          weights_at(row_of(call.inputs[1], *call.outputs, is_whole, row) * length),
          out_at(row * picks),
          weights(call.inputs[1]),
          out(*call.outputs) {
        auto words = Source(call.inputs[0])
                         .read<u64>(4 * row_of(*call.inputs, *call.outputs, is_whole, row), 4);
        for (int w = 0; w < 4; w++) key.word[w] = u32(words[w]);
        std::memcpy(&tolerance, call.inputs[2].data, sizeof tolerance);
    }

    Column<double> read_weights(i64 at, int count) const {
        return weights.read<double>(weights_at + at, count);
    }
    void write(i64 at, int count, const Column<u64>& indices) const {
        ar::write(out.operand, out.shape, out_at + at, count, indices, Narrowing::integer);
    }
    bool is_valid(u64 total) const { return WholeWeights::valid(total, length, tolerance); }

    const i64 picks, length, weights_at, out_at;
    Key key;

  private:
    const Source weights, out;
    double tolerance;
};

template <class Visit> void each_tile(i64 start, i64 end, Visit visit) {
    for (i64 at = start; at < end; at += tile_size) {
        if (at > start && (at - start) % (64 * tile_size) == 0) check_interrupt();
        visit(at, int(std::min<i64>(tile_size, end - at)));
    }
}

Column<u64> leaves(const Column<double>& p, int count) {
    return map({count}, [](auto p) { return WholeWeights::leaf(p); }, p);
}

// The running sums, and for each bucket of points how many sums lie before it.
// Chen and Asau, "On generating random variates from an empirical distribution" (1974).
class Guide {
  public:
    Guide(const Row& row, i64 uses) : weights_at(row.weights_at), ends(new u64[row.length]) {
        u64 sum = 0, seen = 0;
        each_tile(0, row.length, [&](i64 at, int count) {
            auto leaf = leaves(row.read_weights(at, count), count);
            leaf.spread(count);
            // A sum cannot wrap without passing too_many, whose bit then stays.
            for (int i = 0; i < count; i++) seen |= ends[at + i] = sum += leaf.values[i];
        });
        if (seen >= WholeWeights::too_many || !row.is_valid(sum)) return;
        total = sum;
        i64 buckets =
            std::min(uses / 2, std::max(row.length / 4, std::min<i64>(16 * row.length, 16384)));
        for (; buckets > 1; buckets /= 2) shift--;
        before.resize((total >> shift) + 2);
        each_tile(0, row.length, [&](i64 at, int count) {
            for (i64 i = at; i < at + count; i++) before[(ends[i] >> shift) + 1] = i + 1;
        });
        for (std::size_t b = 1; b < before.size(); b++)
            before[b] = std::max(before[b], before[b - 1]);
    }

    // The first two loops only start the loads that the last would wait for, one at a time.
    void search(u64* points, int count) const {
        const u64 *sums = ends.get(), *first = before.data();
        if (before.size() > 1 << 15) {
            for (int i = 0; i < count; i++) __builtin_prefetch(first + (points[i] >> shift), 0, 2);
            for (int i = 0; i < count; i++)
                __builtin_prefetch(sums + first[points[i] >> shift] + 2, 0, 2);
        }
        for (int i = 0, bits = shift; i < count; i++) {
            u64 point = points[i], low = first[point >> bits];
            u64 width = first[(point >> bits) + 1] - low;
            // The last sum is past any point, so these reads end there.
            for (; width > 1; width -= width / 2)
                low += sums[low + width / 2 - 1] <= point ? width / 2 : 0;
            points[i] = low + (sums[low] <= point);
        }
    }

    const i64 weights_at;
    // 0 for bad weights.
    u64 total = 0;

  private:
    const std::unique_ptr<u64[]> ends;
    std::vector<u64> before;
    int shift = WholeWeights::bits;
};

void pick(const Call& call, const Row& row, i64 number, const Guide& guide, i64 start, i64 end) {
    const View& out = *call.outputs;
    u64 first = call.position_strides ? call.first_position : call.first_position + row.out_at;
    i64 step = call.position_strides ? call.position_strides[out.rank - 1] : 1;
    for (int axis = out.rank - 2; axis >= 0 && call.position_strides; number /= out.shape[axis--])
        first += number % out.shape[axis] * call.position_strides[axis];
    Column<u64> last;
    last.share(guide.total - 1);
    each_tile(start, end, [&](i64 at, int count) {
        if (guide.total == 0) return row.write(at, count, last);
        Tile run = {{count}, row.key, first + at};
        auto points = integers_up_to(step == 1 ? ListedTile(run)
                                               : ListedTile(run, count, 1, false,
                                                            [&](u64* positions, KeyList) {
                                                                for (int i = 0; i < count; i++)
                                                                    positions[i] =
                                                                        first + (at + i) * step;
                                                            }),
                                     last);
        guide.search(points.values, count);
        row.write(at, count, points);
    });
}

i64 count_rows(const View& out) {
    i64 rows = 1;
    for (int axis = 0; axis + 1 < out.rank; axis++) rows *= out.shape[axis];
    return rows;
}

struct WithReplacement : Launch {
    void operator()(const Call& call) const override {
        const i64 rows = count_rows(*call.outputs);
        const Row front(call, false, 0);
        std::optional<Guide> shared;
        const bool is_shared = row_of(call.inputs[1], *call.outputs, false, rows - 1) == 0;
        if (is_shared)
            run_tasks(call, 1, 1, [&](i64) { shared.emplace(front, rows * front.picks); });
        // A task is a piece of a long row, or some short rows.
        constexpr i64 share = 1 << 16;
        const i64 pieces = is_shared ? (front.picks + share - 1) / share : 1;
        const i64 height =
            std::max<i64>(share / (front.picks + (is_shared ? 64 : front.length)), 1);
        run_tasks(call, (rows + height - 1) / height * pieces, call.threads, [&](i64 task) {
            const i64 top = task / pieces * height, start = task % pieces * share;
            const i64 end = is_shared ? std::min(front.picks, start + share) : front.picks;
            for (i64 number = top; number < std::min(rows, top + height); number++) {
                const Row row(call, false, number);
                std::optional<Guide> own;
                pick(call, row, number, is_shared ? *shared : own.emplace(row, row.picks), start,
                     end);
            }
        });
    }
};

// In 14 bytes, so that the picks and an eighth more take under twice their int64 indices.
struct __attribute__((packed)) Arrival {
    double earliness;
    u32 low;
    u16 high;

    static Arrival of(double earliness, u64 at) { return {earliness, u32(at), u16(at >> 32)}; }
    u64 index() const { return u64(high) << 32 | low; }
    bool operator<(const Arrival& other) const {
        return earliness == other.earliness ? index() < other.index() : earliness > other.earliness;
    }
};

// By halves, between which Ctrl-C is heard.
void put_in_order(Arrival* first, i64 count) {
    for (; count > 1 << 20; first += count / 2, count -= count / 2) {
        std::nth_element(first, first + count / 2, first + count);
        check_interrupt();
        put_in_order(first, count / 2);
    }
    std::sort(first, first + count);
}

// The earliest arrivals among some of a row's items, in no order.
struct Race {
    std::vector<Arrival> held;
    u64 total = 0;
    // What a later item must beat.
    double bar = 0;

    void narrow_to(i64 picks) {
        if (i64(held.size()) <= picks) return;
        std::nth_element(held.data(), held.data() + (picks - 1), held.data() + held.size());
        held.resize(picks);
        bar = held.back().earliness;
    }

    void run(const Row& row, i64 start, i64 end) {
        const i64 room = row.picks + row.picks / (row.picks < 1 << 17 ? 2 : 8) + 64;
        held.reserve(std::min(end - start, room + tile_size));
        each_tile(start, end, [&](i64 at, int count) {
            const Tile tile = {{count}, row.key, u64(at)};
            auto p = row.read_weights(at, count);
            auto leaf = leaves(p, count);
            leaf.spread(count), p.spread(count);
            // In halves, which cannot wrap.
            u64 low = 0, high = 0;
            for (int i = 0; i < count; i++)
                low += u32(leaf.values[i]), high += leaf.values[i] >> 32;
            total = WholeWeights::sum(total, (std::min<u64>(high, 1 << 30) << 32) + low);
            // An exponential is at least 1 - u, which spares most items their logarithm.
            auto word = words<u64>(tile, 0);
            auto may_win = [least = bar * (0x1p-64 - 0x1p-104)](auto word, auto p) {
                return p >= (1 - open_unit<double>(word)) * least;
            };
            Selection hopeful = Verdicts<u64>(tile, may_win, word, p).select(true);
            auto time = [](auto word, auto p) {
                return WholeWeights::earliness(p, exponential_from<double>(word));
            };
            auto earliness = map({hopeful.count}, time, hopeful.gather(word), hopeful.gather(p));
            for (int i = 0; i < hopeful.count; i++)
                if (earliness[i] > bar)
                    held.push_back(Arrival::of(earliness[i], at + hopeful.index[i]));
            if (i64(held.size()) >= room) narrow_to(row.picks);
        });
    }
};

struct WithoutReplacement : Launch {
    static void finish(const Row& row, Race& race) {
        race.narrow_to(row.picks);
        const bool is_good = row.is_valid(race.total) && i64(race.held.size()) == row.picks;
        put_in_order(race.held.data(), race.held.size());
        Column<u64> indices;
        each_tile(0, row.picks, [&](i64 at, int count) {
            for (int i = 0; i < count; i++)
                indices.values[i] = is_good ? race.held[at + i].index() : ~u64(0);
            indices.pad(count);
            row.write(at, count, indices);
        });
    }

    void operator()(const Call& call) const override {
        const i64 rows = count_rows(*call.outputs);
        const Row front(call, true, 0);
        // Threads share a lone row if each still has far more items than picks.
        const i64 most = rows > 1 ? 1 : front.length / std::max<i64>(32 * front.picks, 1 << 16);
        std::vector<Race> parts(std::clamp<i64>(most, 1, std::max(call.threads, 1)));
        const i64 count = parts.size(), share = (front.length + count - 1) / count;
        if (count > 1)
            run_tasks(call, count, call.threads, [&](i64 part) {
                parts[part].run(front, part * share, std::min(front.length, (part + 1) * share));
            });
        const i64 height = std::max<i64>((1 << 16) / (front.length + 64), 1);
        run_tasks(call, (rows + height - 1) / height, call.threads, [&](i64 task) {
            for (i64 number = task * height; number < std::min(rows, (task + 1) * height);
                 number++) {
                const Row row(call, true, number);
                Race race;
                if (count == 1) race.run(row, 0, row.length);
                for (const Race& part : parts) {
                    race.held.insert(race.held.end(), part.held.begin(), part.held.end());
                    race.total = WholeWeights::sum(race.total, part.total);
                }
                finish(row, race);
            }
        });
    }
};

const bool added = add_preparer([](const Signature& signature) -> std::unique_ptr<Launch> {
    if (signature.kernel == "arrangements/weighted") return std::make_unique<WithReplacement>();
    if (signature.kernel != "arrangements/weighted_distinct") return nullptr;
    return std::make_unique<WithoutReplacement>();
});

}  // namespace
}  // namespace ar::weighted
