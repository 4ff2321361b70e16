"""The float formats, described in float64, so that the suite needs no bfloat16 of its own."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Values: TypeAlias = np.ndarray[Any, Any]


class Format(NamedTuple):
    """A binary float format: its significant bits, and the exponent of its least normal number."""

    digits: int
    least_exponent: int

    @property
    def epsilon(self) -> float:
        return 2.0 ** (1 - self.digits)

    @property
    def tiny(self) -> float:
        return 2.0**self.least_exponent

    @property
    def largest(self) -> float:
        return (2 - self.epsilon) * 2.0 ** (1 - self.least_exponent)

    def spacing(self, x: Any) -> Values:
        """The width of the format's gap that holds x, or that lies just above it."""
        inside = np.where(np.less(x, 0), np.nextafter(x, 0), x)
        _, exponent = np.frexp(np.maximum(np.abs(inside), self.tiny))
        return np.asarray(np.ldexp(1.0, exponent - self.digits))

    def round(self, x: Any, rounding: str = "nearest") -> Values:
        """Round to "nearest", "down", "up", or to the nearest "nonzero" value."""
        x = np.asarray(x, np.float64)
        gap = self.spacing(x)
        rounded = {"down": np.floor, "up": np.ceil}.get(rounding, np.rint)(x / gap) * gap
        if rounding == "nonzero":
            rounded = np.where(x > 0, np.maximum(rounded, gap), rounded)
        overflows = np.abs(rounded) > self.largest
        return np.asarray(np.where(overflows, np.copysign(np.inf, x), rounded))

    def holds(self, x: Any) -> bool:
        """Whether every value is exactly one of the format's."""
        return bool(np.array_equal(self.round(x), x, equal_nan=True))


FORMATS = {
    "float64": Format(53, -1022),
    "float32": Format(24, -126),
    "float16": Format(11, -14),
    "bfloat16": Format(8, -126),
}
FLOATS = tuple(FORMATS)
HALVES = ("float16", "bfloat16")
INTEGERS = ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8")
DTYPES = (*FLOATS, *INTEGERS, "bool")


def working(dtype: str) -> str:
    """The dtype that a float result is computed in."""
    return "float32" if dtype in HALVES else dtype
