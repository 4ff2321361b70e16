"""Gradients through draws, with the key held fixed.

A draw of a location-scale family is an affine function of the standard draw with the same key,
which gives its slopes. Other parameters move a draw in jumps, so they have none.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from .._arrays import Array
from .._arrays.control import is_lazy
from .._libraries import Function, evaluate, has_torch_gradient
from ._call import KEY_WORDS, Call
from ._deferred import Run
from ._plan import Plan


class _Slope(NamedTuple):
    """A parameter's value in the standard draw z, and the slope as a function of z."""

    standard: float
    of: Callable[[Array], Array]


_SCALE = {"scale": _Slope(1.0, lambda z: z)}
_LOCATION_AND_SCALE = {"loc": _Slope(0.0, lambda z: 1), **_SCALE}
_SLOPES = {
    **dict.fromkeys(["gumbel", "laplace", "logistic", "normal"], _LOCATION_AND_SCALE),
    **dict.fromkeys(["exponential", "gamma", "rayleigh"], _SCALE),
    "uniform": {"low": _Slope(0.0, lambda z: 1 - z), "high": _Slope(1.0, lambda z: z)},
}


def refuse_gradient(operation: str, names: Iterable[str]) -> None:
    """Raise if there are any of these names: arguments that want a gradient and cannot have it."""
    if listed := " or ".join(names):
        raise NotImplementedError(
            f"{operation} cannot pass a gradient on to {listed}. To draw without one, use "
            "detach() in torch or jax.lax.stop_gradient in JAX"
        )


def run_differentiably(run: Run, plan: Plan, call: Call) -> Array:
    """``run(plan, call)``, for parameters that torch or JAX may differentiate."""
    operation, slopes = plan.sampler.name, _SLOPES.get(plan.sampler.name, {})
    wanted = [name for name, value in plan.parameters.items() if has_torch_gradient(value)]
    refuse_gradient(operation, (name for name in wanted if name not in slopes))
    if plan.out is not None:
        raise ValueError(f"out cannot take part in autograd, but {wanted[0]} requires grad")
    # Tracers must reach the callables as inputs. Any other key is taken once the checks pass.
    key_inputs, take_key = call.key_inputs() if call.is_lazy else {}, cache(call.take_key)
    names, bare = list(plan.parameters), plan._replace(parameters={})

    def value(inputs: Mapping[str, Array], validate: bool = call.validate) -> Array:
        given = call._replace(
            take_key=(lambda: tuple(inputs[name] for name in KEY_WORDS))
            if key_inputs
            else take_key,
            validate=validate,
            is_lazy=any(map(is_lazy, inputs.values())),
        )
        return run(bare._replace(parameters={name: inputs[name] for name in names}), given)

    def vjp(inputs: Mapping[str, Array], cotangent: Array, wrt: Sequence[str]) -> dict[str, Array]:
        refuse_gradient(operation, (name for name in wrt if name not in slopes))
        z = value({**inputs, **{name: slope.standard for name, slope in slopes.items()}}, False)
        return {name: cotangent * slopes[name].of(z) for name in wrt}

    return evaluate(Function(operation, value, vjp, plan.dtype), {**plan.parameters, **key_inputs})
