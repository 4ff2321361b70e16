"""How a check calls the library.

Each call is written as a line of Python, which is kept and then run. So the script that a failure
prints is the very code that failed.
"""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import indent
from typing import Any

import numpy as np
import pytest

import aapi_random as ar

from ._formats import FORMATS, HALVES, Values, working
from ._settings import Settings

# How far floats that are not promised bit for bit may differ, relative to the larger of the value
# and the median size of the values beside it.
TOLERANCES = {"float64": 1e-12, "float32": 1e-4, "float16": 2.0**-9, "bfloat16": 2.0**-6}

# Views with negative strides, in Fortran's order, with a gap after each element, with one before
# each row, and with a stride of 0 along each axis whose slices are equal.
LAYOUTS = ("reversed", "transposed", "gapped", "padded", "expanded")


class Code(str):
    """An expression, which goes into a call as it is."""

    def __repr__(self) -> str:
        return str(self)


def arguments(*positional: Any, **keywords: Any) -> str:
    """The source of a call's arguments."""
    named = (f"{name}={value!r}" for name, value in keywords.items())
    return ", ".join([*map(repr, positional), *named])


def require(condition: Any, message: str) -> None:
    """An assertion that ``python -O`` keeps."""
    if not condition:
        raise AssertionError(message)


def require_close(actual: Any, expected: Any, allowed: Any, what: str) -> None:
    """Each element is equal, NaN in both, or finite and within ``allowed``."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    require(actual.shape == expected.shape, f"{what}: shape {actual.shape}, not {expected.shape}")
    good = (actual == expected) | ((actual != actual) & (expected != expected))
    if np.any(allowed):
        with np.errstate(all="ignore"):
            error = np.abs(actual.astype(np.float64) - expected)
        good |= np.isfinite(error) & (error <= allowed)
    if not good.all():
        first = tuple(np.argwhere(~good)[0].tolist())
        raise AssertionError(
            f"{what}: {np.count_nonzero(~good)} of {good.size} differ. At {list(first)} it is "
            f"{actual[first].item()!r}, and should be {expected[first].item()!r}"
        )


class Probe:
    """One check's way to one operation in one dtype."""

    def __init__(self, settings: Settings, operation: str, dtype: str, name: str) -> None:
        self.settings, self.target = settings, settings.target
        self.operation, self.dtype = operation, dtype
        # Each check has its own seed, so it draws the same when it is run alone.
        self.seed = settings.seed << 32 | zlib.crc32(name.encode())
        self.served: set[str] = set()
        self.statistical_tests = 0
        self._met_generic = False
        self._is_credited = True
        self._inputs: dict[Code, Values] = {}
        self.restart()

    def restart(self) -> None:
        """Forget the lines so far."""
        self.require_inputs_intact()
        self._inputs.clear()
        self._lines: list[str] = []
        self._names = dict(self.target.names)

    def script(self) -> str:
        """A program that repeats the calls so far."""
        body = "\n".join(self._lines)
        if self.target.backend is not None and body:
            body = f"with ar.use_backend({self.target.backend!r}):\n{indent(body, '    ')}"
        return "\n".join([*self.target.preamble, body])

    @contextmanager
    def _watch(self) -> Iterator[None]:
        with (
            self.target.scope(),
            ar.record_backends() as served,
            np.errstate(all="warn", under="ignore"),
            warnings.catch_warnings(action="error", category=RuntimeWarning),
        ):
            yield
        backends = {call.backend for call in served}
        self._met_generic |= "generic" in backends
        if self._is_credited:
            self.served |= backends

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Calls made for comparison, whose backend is not reported as serving this dtype."""
        self._is_credited = False
        try:
            yield
        finally:
            self._is_credited = True

    def let(self, source: str, name: str = "x") -> Code:
        """Run an expression, and give the name that its value now has."""
        if name in self._names:
            name += str(len(self._lines))
        self._lines.append(f"{name} = {source}")
        with self._watch():
            exec(self._lines[-1], self._names)
        return Code(name)

    def use(self, module: str, name: str) -> None:
        """Import a name for the lines that follow."""
        self._lines.append(f"from {module} import {name}")
        exec(self._lines[-1], self._names)

    def value(self, code: str) -> Any:
        """What an expression without effects stands for."""
        return eval(code, self._names)

    def host(self, code: str) -> Values:
        """An array's values in NumPy."""
        with self._watch():
            return self.target.to_host(self.value(code))

    def writable(self, values: Any, dtype: str, name: str) -> Code:
        """Put nested lists, or an expression for a NumPy array, on the device."""
        source = f"xp.asarray(np.array({values!r}, {working(dtype)!r}), device=device)"
        if dtype in HALVES:
            source = f"xp.astype({source}, {self.target.dtype_source(dtype)})"
        return self.let(source, name)

    def array(self, values: Any, dtype: str, name: str = "a") -> Code:
        """The same for an input, which no call may change."""
        return self.guard(self.writable(values, dtype, name))

    def laid_out(self, values: Any, dtype: str, layout: str, name: str = "a") -> Code:
        """The same input as a view, with "contiguous" or one of LAYOUTS as its layout."""
        if layout == "contiguous" or not (rank := np.ndim(self.value(repr(values)))):
            return self.array(values, dtype, name)
        host = self.let(f"np.array({values!r})", "values")
        whole, turned = self.value(host), tuple(reversed(range(rank)))
        # Memory that belongs to no element holds what no parameter may be.
        filler = f"np.full_like({host}, {'nan, float' if dtype in FORMATS else -7})"
        repeats = (np.all(whole == whole.take([0], axis)) for axis in range(rank))
        once = ", ".join(":1" if is_repeated else ":" for is_repeated in repeats)
        stored, view = {
            "reversed": (f"np.flip({host})", "xp.flip({})"),
            "transposed": (f"{host}.T", f"xp.permute_dims({{}}, {turned})"),
            "gapped": (f"np.stack([{filler}, {host}], -1)", "{}[..., 1]"),
            "padded": (f"np.concat([{filler}[..., :1], {host}], -1)", "{}[..., 1:]"),
            "expanded": (f"{host}[{once}]", f"xp.broadcast_to({{}}, {whole.shape})"),
        }[layout]
        return self.let(view.format(self.array(Code(f"{stored}.copy()"), dtype, "stored")), name)

    def guard(self, code: Code) -> Code:
        """Fail the check if this array has changed by its end."""
        self._inputs[code] = self.host(code).copy()
        return code

    def require_inputs_intact(self) -> None:
        for code, before in self._inputs.items():
            after = self.host(code)
            require_close(after, before, 0, f"the input {code} was written to")
            require(after.tobytes() == before.tobytes(), f"the bits of the input {code} changed")

    @property
    def layouts(self) -> tuple[str, ...]:
        """The layouts of operands that this run tries."""
        if not self.settings.is_brief:
            return LAYOUTS
        return ("reversed", "transposed") if self.target.is_mutable else ("transposed",)

    @property
    def key(self) -> Code:
        return Code(f"ar.key({self.seed})")

    def call(self, *positional: Any, key: Code | None = None, **keywords: Any) -> Code:
        """Call the sampler with this check's key, on the device."""
        given = arguments(key or self.key, *positional, **keywords)
        return self.let(f"ar.{self.operation}({given}, **where)")

    def draw(self, *parameters: Any, **options: Any) -> Values:
        """The sampler's draws in NumPy, once their dtype and device have been checked."""
        dtype = options.setdefault("dtype", self.dtype)
        return self.result(self.call(*parameters, **options), dtype)

    def result(self, code: str, dtype: str | None = None) -> Values:
        """A result's values, once its dtype and device have been checked."""
        array, dtype = self.value(code), dtype or self.dtype
        require(self.target.holds(array), f"{code} is a {type(array)} or is on another device")
        is_right = array.dtype == self.value(self.target.dtype_source(dtype))
        require(is_right, f"{code} has the dtype {array.dtype}, not {dtype}")
        return self.host(code)

    def refuses(self, source: str, error: type[Exception], naming: str = "") -> None:
        """Require an expression to raise, with a message that names the cause."""
        try:
            self.let(source)
        except error as raised:
            require(naming in str(raised), f"the error does not name {naming!r}: {raised}")
            self._lines[-1] = f"# Rightly refused: {source}"
        else:
            raise AssertionError(f"no {error.__name__} from {source}")

    @property
    def is_exact(self) -> bool:
        """Whether the calls so far are promised bit for bit."""
        if self.dtype not in FORMATS or self.operation in ("random", "sobol"):
            return True
        return not self._met_generic and self.operation != "multivariate_normal"

    def require_same(self, actual: Values, expected: Values, what: str) -> None:
        """Two sets of draws agree as closely as is promised."""
        allowed: Any = 0
        is_exact = self.is_exact or expected.dtype.kind != "f"
        if not is_exact and (sizes := np.abs(expected[np.isfinite(expected)])).size:
            scale = np.maximum(np.abs(expected), np.median(sizes))
            allowed = TOLERANCES[self.dtype] * scale + FORMATS[self.dtype].tiny
        require_close(actual, expected, allowed, what)

    def needs(self, *dtypes: str) -> None:
        """Skip unless the device has these dtypes."""
        for dtype in dtypes:
            if dtype not in self.target.dtypes:
                pytest.skip(f"the device has no {dtype}")

    def needs_mutable_arrays(self) -> None:
        if not self.target.is_mutable:
            pytest.skip("the library's arrays cannot be written to")

    def alarm_rate(self) -> float:
        """The chance of a false alarm that one more statistical test may take."""
        self.statistical_tests += 1
        return ALARM_RATE


ALARM_RATE = 1e-7
