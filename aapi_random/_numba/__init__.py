"""Our calls inside ``numba.njit``. Numba runs ``init`` for all its users, so that loads nothing."""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from .._loading import load


def init() -> None:
    """The entry point, which Numba calls before its first compilation."""
    from numba.core.typing.typeof import typeof_impl
    from numba.parfors import parfor_lowering

    for kind in FunctionType, type:
        typeof_impl.register(kind, partial(_typeof, typeof_impl.dispatch(kind)))
    # Numba offers no hook around a parallel loop.
    parfor_lowering.call_parallel_gufunc = partial(
        _lower_loop, parfor_lowering.call_parallel_gufunc
    )


def _typeof(usual: Callable[..., Any], value: Any, context: Any) -> Any:
    """Our functions load at first use, so each is declared as Numba first meets it."""
    if getattr(value, "__module__", None) == "aapi_random":
        load("aapi_random._numba.calls").declare(value)
    return usual(value, context)


def _lower_loop(
    usual: Callable[..., None], lowerer: Any, body: Any, *rest: Any, **named: Any
) -> None:
    if "aapi_random" not in body.library.get_llvm_str():
        return usual(lowerer, body, *rest, **named)
    site = load("aapi_random._numba.site")
    with site.parallel_loop(lowerer.context, lowerer.builder, body.signature.args):
        return usual(lowerer, body, *rest, **named)
