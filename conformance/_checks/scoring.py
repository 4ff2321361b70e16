"""What the checks of the classes in ``stats`` share."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from .._cases.scores import DENSITY_TOLERANCES
from .._formats import FORMATS, Values
from .._probe import Code, Probe, arguments, require_close

Item = TypeVar("Item")
Records = Sequence[Mapping[str, Any]]


def column(records: Records, field: str) -> Values:
    return np.array([record[field] for record in records])


def stacked(records: Records, field: str) -> dict[str, Values]:
    return {name: np.array([r[field][name] for r in records]) for name in records[0][field]}


def padded(records: Sequence[Item], length: int = 48) -> list[Item]:
    """Repeated to one length, since JAX compiles each of its operations anew for each shape."""
    return [records[i % len(records)] for i in range(max(length, len(records)))]


def per_input(values: Values, like: Values) -> Values:
    """A value for each point, given an axis for each share if the points are rows."""
    return values.reshape(values.shape + (1,) * (like.ndim - values.ndim))


def upload(probe: Probe, inputs: Mapping[str, Any]) -> dict[str, Code]:
    return {
        name: probe.array(np.array(x).tolist(), probe.dtype, name) for name, x in inputs.items()
    }


def made(probe: Probe, inputs: Mapping[str, Any]) -> str:
    """The source of the distribution with the parameters among these inputs."""
    parameters = arguments(**{name: value for name, value in inputs.items() if name != "x"})
    return f"ar.{probe.operation}({parameters})"


def call(probe: Probe, method: str, inputs: Mapping[str, Any], *rest: Any, **options: Any) -> Code:
    given = arguments(inputs["x"], *rest, **options)
    return probe.let(f"{made(probe, inputs)}.{method}({given})", "result")


def require_near(probe: Probe, result: str, expected: Any, size: Any, what: str) -> None:
    """Within the dtype's tolerance, relative to ``size``."""
    rounded = FORMATS[probe.dtype].round(expected)
    allowed = DENSITY_TOLERANCES[probe.dtype] * size + 4 * FORMATS[probe.dtype].tiny
    require_close(probe.result(result), rounded, allowed, what)
