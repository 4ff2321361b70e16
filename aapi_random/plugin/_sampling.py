"""The request that a sampling kernel takes."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._operand import Operand


@dataclass(frozen=True, kw_only=True, slots=True)
class SampleRequest:
    """Asks for ``out`` to be filled with the draws that docs/stream.md defines.

    Attributes:
        operation: The sampler's name, such as "gamma".
        key: Four 32-bit words: Philox's key, then the stream word, low halves first.
        parameters: In the sampler's own order. Each broadcasts to ``out`` and does not overlap it.
        out: Never empty.
        precision: "float32" or "float64": what to round parameters to and to compute in.
        first_position: The stream position of the first element of ``out``.
        position_strides: How far the position moves for a step along each axis of ``out``.
        whole_rows: Whether each row along the last axis is one draw, as for "dirichlet".
        validated: If not, a bad element must give NaN, or all ones for an integer.

    Example:
        The CPU's kernel fills in every second element of a draw:

        >>> from importlib.metadata import entry_points
        >>> from aapi_random.plugin import CPU, Device, Operand, SampleRequest
        >>> backend = entry_points(group="aapi_random.backends")["cpu"].load()
        >>> key, out = ar.key(1), np.empty(3)
        >>> request = SampleRequest(
        ...     operation="exponential",
        ...     key=tuple(key.tolist()),
        ...     parameters={"scale": Operand(2.0, "float64")},
        ...     out=Operand(out, "float64"),
        ...     precision="float64",
        ...     first_position=1,
        ...     position_strides=(2,),
        ...     whole_rows=False,
        ...     validated=True,
        ... )
        >>> backend.kernel("exponential", "float64", Device(CPU, 0))(request)
        >>> np.array_equal(out, ar.exponential(key, 2.0, 6)[1::2])
        True
    """

    operation: str
    key: tuple[int, ...]
    parameters: Mapping[str, Operand]
    out: Operand
    precision: str
    first_position: int
    position_strides: tuple[int, ...]
    whole_rows: bool
    validated: bool
