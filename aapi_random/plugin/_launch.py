"""What a backend's ``prepare`` takes and gives."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ._operand import Device, Operand


class Input(NamedTuple):
    """One input of an operation.

    Attributes:
        has_core: Whether it has the core axes, which one result takes in whole: the last axis for
            a draw or a map, and the reduced axes for a reduction. Its other axes broadcast.

    Example:
        Each draw of ``dirichlet`` takes in a whole row of ``alpha``:

        >>> ar.plugin.Input("alpha", has_core=True)
        Input(name='alpha', has_core=True)
    """

    name: str
    has_core: bool = False


class Output(NamedTuple):
    """One wanted output, and its ``number`` among all that the operation has.

    Example:
        "normal.logpdf_vjp" has the outputs "x", "loc" and "scale". To want only the last is:

        >>> ar.plugin.Output("scale", 2)
        Output(name='scale', number=2, has_core=False)
    """

    name: str
    number: int
    has_core: bool = False


class Signature(NamedTuple):
    """All that is fixed for a launch. The operands' dtypes, shapes and strides are not.

    Attributes:
        operation: Its name, such as "gamma", "gamma.logpdf" or "logsumexp_vjp".
        kind: A "draw" has the key as its first input, and one output. A "map" works element by
            element, and sums an output along the axes where it is shorter than the inputs. A
            "reduce" takes in the axes that each call names.
        kernel: What states the results. It is a header in aapi_random/kernels without ".h", such as
            "samplers/gamma", or a law's form and its method, such as "densities/gamma.logpdf" and
            "formulas/gamma_by_rate.entropy".
        dtype: The dtype of all outputs.
        precision: "float32" or "float64": what to round inputs to, and the least to compute in.
        validated: If not, a bad element must give NaN, or all ones for an integer.

    Example:
        A launch of the CPU's backend, for the gradient of a normal log-density in its scale:

        >>> from importlib.metadata import entry_points
        >>> from aapi_random.plugin import CPU, Call, Device, Input, Operand, Output, Signature
        >>> backend = entry_points(group="aapi_random.backends")["cpu"].load()
        >>> signature = Signature(
        ...     operation="normal.logpdf_vjp",
        ...     kind="map",
        ...     kernel="densities/normal.logpdf_vjp",
        ...     device=Device(CPU, 0),
        ...     dtype="float64",
        ...     precision="float64",
        ...     inputs=(Input("x"), Input("loc"), Input("scale"), Input("cotangent")),
        ...     outputs=(Output("scale", 2),),
        ...     validated=True,
        ... )
        >>> launch, gradient = backend.prepare(signature), np.empty(())
        >>> inputs = [Operand(x, "float64") for x in (np.array([1.0, 2.0]), 0.0, 1.0, 1.0)]
        >>> launch(Call(inputs, [Operand(gradient, "float64")]))
        >>> print(gradient)
        3.0
    """

    operation: str
    kind: Literal["draw", "map", "reduce"]
    kernel: str
    device: Device
    dtype: str
    precision: str
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    validated: bool


class Call(NamedTuple):
    """The operands of one launch, in the signature's order. None is empty.

    Attributes:
        inputs: Of any real dtype and any strides. A key is a tuple of four 32-bit words, or a
            uint32 array with the words along its last axis. Its other axes broadcast to the output
            as a parameter's do, and so give each element its key. Each array of a draw's ``region``
            adds three inputs after the key, named "region index 0", "region length 0" and "region
            step 0" for the first. The index broadcasts too, and moves an element's position by
            ``step * (index + length if index < 0 else index)``. It may be out of range, and that
            element may then get any value.
        outputs: They overlap no input. Only a draw's may have other strides than C order's.
        first_position: For a draw, the stream position of the first element.
        position_strides: For a draw, how far the position moves for a step along each axis of the
            output. That is 0 along an axis of keys, whose draws each start anew.
        axes: For a reduction, the axes of the broadcast inputs to take in, ascending.
        keepdims: Whether the operands without those axes have them anyway, with length 1.

    Example:
        The stream positions that a launch draws, for the last two columns of a 2 x 5 array:

        >>> out = ar.plugin.Operand(np.empty((2, 2)), "float64")
        >>> key = ar.plugin.Operand(tuple(ar.key(1).tolist()), "uint32")
        >>> call = ar.plugin.Call([key], [out], first_position=3, position_strides=(5, 1))
        >>> call.first_position + np.tensordot(call.position_strides, np.indices((2, 2)), 1)
        array([[3, 4],
               [8, 9]])
    """

    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    first_position: int = 0
    position_strides: tuple[int, ...] = ()
    axes: tuple[int, ...] = ()
    keepdims: bool = False


Launch = Callable[[Call], None]
"""Fills the outputs of a call. One for the CPU may also have a ``capsule``: see launch.h."""
