"""The request for a density, which a backend with a ``kernel`` method gets."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._operand import Operand


@dataclass(frozen=True, kw_only=True, slots=True)
class DensityRequest:
    """Asks for a density or its gradients, as docs/densities.md defines them.

    The parameters may be unchecked: a bad element must give NaN.

    Attributes:
        operation: The distribution's name, such as "gamma", then a dot and one of "logpdf", "pdf",
            "logpdf_vjp" and "pdf_vjp".
        shape: What ``x`` and the parameters broadcast to. It holds at least one element.
        x: The points.
        parameters: In the class's own order. "rate" may stand in the place of "scale".
        cotangent: For gradients: broadcasts to the shape of the density. Otherwise None.
        outputs: What to fill, all C-contiguous and of one dtype: "value", or the wanted gradients
            by the name of their input, each in that input's shape.
        precision: "float32" or "float64": what to round inputs to, and the least to compute in.
        simplex_tolerance: For "dirichlet", whose density takes in the last axis: how far the sum
            of a row of ``x`` may be from 1. Otherwise None.

    Example:
        A kernel for "poisson.logpdf_vjp" sums the gradient ``k / lam - 1`` over the points:

        >>> from aapi_random.plugin import DensityRequest, Operand
        >>> request = DensityRequest(
        ...     operation="poisson.logpdf_vjp",
        ...     shape=(2,),
        ...     x=Operand(np.array([3.0, 4.0]), "float64"),
        ...     parameters={"lam": Operand(2.0, "float64")},
        ...     cotangent=Operand(1.0, "float64"),
        ...     outputs={"lam": Operand(np.empty(()), "float64")},
        ...     precision="float64",
        ...     simplex_tolerance=None,
        ... )
        >>> slopes = request.x.data / request.parameters["lam"].data - 1
        >>> request.outputs["lam"].data[...] = np.sum(request.cotangent.data * slopes)
        >>> print(request.outputs["lam"].data)
        1.5
    """

    operation: str
    shape: tuple[int, ...]
    x: Operand
    parameters: Mapping[str, Operand]
    cotangent: Operand | None
    outputs: Mapping[str, Operand]
    precision: str
    simplex_tolerance: float | None
