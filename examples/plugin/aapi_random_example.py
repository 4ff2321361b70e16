"""A backend for aapi_random that serves ``random`` and ``uniform`` in plain NumPy."""

from functools import partial

import numpy as np

from aapi_random.plugin import CPU, Call, Launch, Signature

LOW_HALF = 0xFFFFFFFF


def philox(key, index):
    """Philox4x32-10: the four words of each block of sub-draw 0, held in uint64 arrays."""
    key_low, key_high, c, d = key
    a, b = index & LOW_HALF, index >> 32
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b = (second >> 32) ^ b ^ key_low, second & LOW_HALF
        c, d = (first >> 32) ^ d ^ key_high, first & LOW_HALF
        key_low, key_high = (key_low + 0x9E3779B9) & LOW_HALF, (key_high + 0xBB67AE85) & LOW_HALF
    return a, b, c, d


def units(call: Call, precision: str):
    """A uniform on [0, 1) for each element of the output, from its key and its stream position."""
    shape = call.outputs[0].data.shape
    position = np.full(shape, call.first_position, np.uint64)
    for index, stride in zip(np.indices(shape, np.uint64), call.position_strides, strict=True):
        position += index * stride
    position = position.ravel()
    # A batch of keys broadcasts to the output as a parameter does.
    keys = np.broadcast_to(np.asarray(call.inputs[0].data).astype(np.uint32), (*shape, 4))
    key = keys.reshape(-1, 4).T.astype(np.uint64)
    # Four float32 neighbours share a block, or two float64 ones.
    if precision == "float32":
        word = np.choose((position % 4).astype(int), philox(key, position // 4))
        return (word >> 8).astype(np.float32).reshape(shape) * 2.0**-24
    a, b, c, d = philox(key, position // 2)
    word = np.where(position % 2 == 0, b << 32 | a, d << 32 | c)
    return (word >> 11).astype(np.float64).reshape(shape) * 2.0**-53


def read(operand, precision):
    """A parameter in the working precision. NumPy broadcasts it, whatever its strides."""
    if operand.dtype == "bfloat16":  # These arrive as integers: the leading half of a float32.
        return (operand.data.astype(np.uint32) << 16).view(np.float32).astype(precision)
    return np.asarray(operand.data).astype(precision)


def random(call: Call, precision: str) -> None:
    call.outputs[0].data[...] = units(call, precision)


@np.errstate(all="ignore")
def uniform(call: Call, precision: str) -> None:
    low, high = (read(operand, precision) for operand in call.inputs[1:])
    width = high - low
    offset = width * units(call, precision)
    x = low + offset
    # The sum is rounded down, and never reaches `high`.
    x = np.where((x - low > offset) | (x >= high), np.nextafter(x, -np.inf), x)
    is_good = np.isfinite(width) & (width >= 0)
    call.outputs[0].data[...] = np.where(is_good, np.maximum(x, low), np.nan)


class ExampleBackend:
    api_version = 1
    # Above the built-in backends, so that installing the package is enough to use it.
    priority = 10
    device_types = (CPU,)

    def probe(self) -> str:
        return f"NumPy {np.__version__}"

    def prepare(self, signature: Signature) -> Launch | None:
        fill = {"random": random, "uniform": uniform}.get(signature.operation)
        if fill is None or signature.dtype not in ("float32", "float64"):
            return None
        return partial(fill, precision=signature.precision)


backend = ExampleBackend()
