"""A backend for aapi_random that serves ``random`` and ``uniform`` in plain NumPy."""

import numpy as np

from aapi_random.plugin import CPU, Device, Kernel, SampleRequest

LOW_HALF = 0xFFFFFFFF


def philox(key, index):
    """Philox4x32-10: the four words of each block of sub-draw 0, held in uint64 arrays."""
    key_low, key_high, *stream_word = key
    a, b = index & LOW_HALF, index >> 32
    c, d = (np.full_like(index, word) for word in stream_word)
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b = (second >> 32) ^ b ^ key_low, second & LOW_HALF
        c, d = (first >> 32) ^ d ^ key_high, first & LOW_HALF
        key_low, key_high = (key_low + 0x9E3779B9) & LOW_HALF, (key_high + 0xBB67AE85) & LOW_HALF
    return a, b, c, d


def units(request: SampleRequest):
    """A uniform on [0, 1) for each element of ``out``, from that element's stream position."""
    shape = request.out.data.shape
    position = np.full(shape, request.first_position, np.uint64)
    indices = np.indices(shape, np.uint64, sparse=True)
    for index, stride in zip(indices, request.position_strides, strict=True):
        position += index * stride
    position = position.ravel()
    # Four float32 neighbours share a block, or two float64 ones.
    if request.precision == "float32":
        word = np.choose((position % 4).astype(int), philox(request.key, position // 4))
        return (word >> 8).astype(np.float32).reshape(shape) * 2.0**-24
    a, b, c, d = philox(request.key, position // 2)
    word = np.where(position % 2 == 0, b << 32 | a, d << 32 | c)
    return (word >> 11).astype(np.float64).reshape(shape) * 2.0**-53


def read(operand, precision):
    """A parameter in the working precision. NumPy broadcasts it, whatever its strides."""
    if operand.dtype == "bfloat16":  # These arrive as integers: the leading half of a float32.
        return (operand.data.astype(np.uint32) << 16).view(np.float32).astype(precision)
    return np.asarray(operand.data).astype(precision)


def random(request: SampleRequest) -> None:
    request.out.data[...] = units(request)


@np.errstate(all="ignore")
def uniform(request: SampleRequest) -> None:
    low, high = (read(operand, request.precision) for operand in request.parameters.values())
    width = high - low
    offset = width * units(request)
    x = low + offset
    # The sum is rounded down, and never reaches `high`.
    x = np.where((x - low > offset) | (x >= high), np.nextafter(x, -np.inf), x)
    request.out.data[...] = np.where(np.isfinite(width) & (width >= 0), np.maximum(x, low), np.nan)


class ExampleBackend:
    api_version = 1
    # Above the built-in backends, so that installing the package is enough to use it.
    priority = 10
    device_types = (CPU,)

    def probe(self) -> str:
        return f"NumPy {np.__version__}"

    def kernel(self, operation: str, dtype: str, device: Device) -> Kernel | None:
        if dtype not in ("float32", "float64"):
            return None
        return {"random": random, "uniform": uniform}.get(operation)


backend = ExampleBackend()
