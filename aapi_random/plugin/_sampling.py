"""The request for draws, which a backend with a ``kernel`` method gets."""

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
        A request for every second element of a draw, and the positions that its kernel must draw:

        >>> from aapi_random.plugin import Operand, SampleRequest
        >>> request = SampleRequest(
        ...     operation="exponential",
        ...     key=tuple(ar.key(1).tolist()),
        ...     parameters={"scale": Operand(2.0, "float64")},
        ...     out=Operand(np.empty(3), "float64"),
        ...     precision="float64",
        ...     first_position=1,
        ...     position_strides=(2,),
        ...     whole_rows=False,
        ...     validated=True,
        ... )
        >>> request.first_position + request.position_strides[0] * np.arange(3)
        array([1, 3, 5])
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
