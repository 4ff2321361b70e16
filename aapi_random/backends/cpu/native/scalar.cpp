// The scalar draws and keys of include/aapi_random.h, as functions that Numba's code calls.
// Numba's caches outlive an upgrade, so a change to Entry or Ahead needs new names for the entries.
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "float_mode.h"
using ar::DefaultFloatMode;

// In blocks.cpp.
void fill_first_blocks(std::uint64_t philox_key, std::uint64_t stream, void* to);

#undef AR_REGISTER_BYTES
#include "include/aapi_random.h"

namespace {

using namespace aapi_random_private;

// Whether sums round to the nearest float, and keep their subnormals.
bool is_default_mode() {
    volatile double least = 0x1p-1074, slight = 0x1p-99;
    return to_bits(least + least) == 2 && 1 + slight == 1 - slight;
}

// A generator's memory. The caller has counted the present call, and sets nothing else.
struct Ahead {
    static constexpr u64 length = 48;
    u64 calls;
    bool has_blocks;
    PhiloxBlock blocks[length];

    // One block at a time is slow, so a generator that goes on drawing makes many with SIMD.
    // It stays in one thread, whose floating-point mode is then read only this often.
    AR_INLINE const PhiloxBlock* first_block(u64 philox_key, u64 stream) {
        if (calls < length) return nullptr;
        if (calls % length == 0 && (has_blocks = is_default_mode()))
            fill_first_blocks(philox_key, stream, blocks);
        return has_blocks ? blocks + calls % length : nullptr;
    }
};

// Takes a key's two halves, a slot for each parameter, whose first bytes hold it, and a generator
// or null. Writes its result over the first slots, or gives false for bad parameters.
using Entry = bool (*)(u64 philox_key, u64 stream, u64* slots, Ahead* ahead);

template <class T> T read(const u64* slot) {
    T value;
    std::memcpy(&value, slot, sizeof value);
    return value;
}

template <class Sampler, class... T, std::size_t... I>
Entry entry(Types<T...>, std::index_sequence<I...>) {
    return [](u64 philox_key, u64 stream, u64* slots, Ahead* ahead) {
        const PhiloxBlock* first = ahead ? ahead->first_block(philox_key, stream) : nullptr;
        std::optional<DefaultFloatMode> mode;
        if (!first) mode.emplace();
        if (!Sampler::valid(read<T>(slots + I)...)) return false;
        Key key = key_of({philox_key, stream});
        auto value = first_element<Sampler>(key, first, read<T>(slots + I)...);
        std::memcpy(slots, &value, sizeof value);
        return true;
    };
}

template <class Sampler, class... T> Entry entry(Types<T...> types) {
    return entry<Sampler>(types, std::index_sequence_for<T...>());
}

template <Key (*derive)(Key, u64)> bool derived(u64 philox_key, u64 stream, u64* slots, Ahead*) {
    Key key = derive(key_of({philox_key, stream}), slots[0]);
    for (int i : {0, 1}) slots[i] = key.word[2 * i] | u64(key.word[2 * i + 1]) << 32;
    return true;
}

}  // namespace

// Our own flags keep plain floats exact, and those compile sooner than Strict ones.
#define AR_ENTRY(name, Real, precision) \
    {"samplers/" #name "/" precision,   \
     entry<samplers::name<Real>>(samplers::name<Real>::Parameters())},
#define AR_COUNTS(name, ...) AR_ENTRY(name, double, "float64")
#define AR_FLOATS(function, name, ...) AR_COUNTS(name, ) AR_ENTRY(name, float, "float32")

std::uintptr_t scalar_address(const std::string& name) {
    static const std::pair<const char*, Entry> entries[] = {
        {"fold_in", derived<aapi_random::fold_in<u64>>},
        {"split", derived<aapi_random::split>},
#include "include/aapi_random/samplers.h"
        AR_COUNTS(integers, )};
    for (auto [known, function] : entries)
        if (name == known) return reinterpret_cast<std::uintptr_t>(function);
    return 0;
}
