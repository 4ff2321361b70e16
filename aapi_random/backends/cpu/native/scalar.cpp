// The scalar draws and keys of include/aapi_random.h, as functions that Numba's code calls.
#include <cstdint>
#include <string>
#include <utility>

#include "float_mode.h"
using ar::DefaultFloatMode;

#undef AR_REGISTER_BYTES
#include "include/aapi_random.h"

namespace {

using namespace aapi_random_private;

// Takes a key's two halves, and a slot for each parameter, whose first bytes hold it. Writes its
// result over the first slots, or gives false for bad parameters.
using Entry = bool (*)(u64 philox_key, u64 stream, u64* slots);

template <class T> T read(const u64* slot) {
    T value;
    std::memcpy(&value, slot, sizeof value);
    return value;
}

template <class Sampler, class... T, std::size_t... I>
AR_INLINE bool draw(Key key, u64* slots, Types<T...>, std::index_sequence<I...>) {
    if (!Sampler::valid(read<T>(slots + I)...)) return false;
    auto value = first_element<Sampler>(key, read<T>(slots + I)...);
    std::memcpy(slots, &value, sizeof value);
    return true;
}

template <class Sampler, class... T> Entry entry(Types<T...>) {
    return [](u64 philox_key, u64 stream, u64* slots) {
        DefaultFloatMode mode;
        return draw<Sampler>(key_of({philox_key, stream}), slots, Types<T...>(),
                             std::index_sequence_for<T...>());
    };
}

template <Key (*derive)(Key, u64)> bool derived(u64 philox_key, u64 stream, u64* slots) {
    Key key = derive(key_of({philox_key, stream}), slots[0]);
    std::memcpy(slots, &key, sizeof key);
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
        {"fold_in", derived<aapi_random::fold_in>},
        {"split", derived<aapi_random::split>},
#include "include/aapi_random/samplers.h"
        AR_COUNTS(integers, )};
    for (auto [known, function] : entries)
        if (name == known) return reinterpret_cast<std::uintptr_t>(function);
    return 0;
}
