"""JAX's arrays. _transforms/jax.py takes part in its transforms.

Any program that has imported JAX loads this file, so it must load under any version.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, partial, wraps
from importlib import import_module
from types import ModuleType
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax._src import core
from jax._src.core import trace_state_clean

from .._arrays import Array, dtypes
from ..plugin import CUDA, Device
from .library import HostResults, Library, State, aligned_empty
from .numpy import HOST, HOST_DEVICE

# Up to here a copy by a compiled function is quicker than JAX's ways to take over memory.
_COPIED_BYTES = 2**17


# Our formulas broadcast and promote freely, and make NaN and inf in branches that are not taken.
_LENIENT = {
    "numpy_rank_promotion": "allow",
    "numpy_dtype_promotion": "standard",
    "debug_nans": False,
    "debug_infs": False,
}


@contextmanager
def lenient() -> Iterator[None]:
    """A block for our own steps, without the checks that a program has asked for in its own."""
    with ExitStack() as stack:
        for name, value in _LENIENT.items():
            if getattr(jax.config, f"jax_{name}") != value:
                stack.enter_context(getattr(jax, name)(value))
        yield


def require_recent_jax() -> None:
    if jax.__version_info__ < (0, 10):
        raise ImportError(
            f"aapi_random needs JAX 0.10 or later for transforms and shards, not {jax.__version__}"
        )


def is_traced(value: object) -> bool:
    """Whether a value stands for an array under a transform."""
    return isinstance(value, jax.core.Tracer)


def _is_recording() -> bool:
    """Even a constant is traced where a program is recorded to run again without Python."""
    return is_traced(jax.lax.iota(np.int32, 1))


def _only_differentiates() -> bool:
    """Whether every transform at work runs the function once, for one set of arguments."""
    trace = core.trace_ctx.trace
    while type(trace).__name__ in ("JVPTrace", "LinearizeTrace"):
        trace = getattr(trace, "parent_trace", None)
    return isinstance(trace, core.EvalTrace)


def is_sharded(device: Any) -> bool:
    return isinstance(device, jax.sharding.Sharding)


def is_abstract(device: Any) -> bool:
    """Whether a sharding is that of a traced array's type, which names no devices."""
    return isinstance(getattr(device, "mesh", None), jax.sharding.AbstractMesh)


def with_free_shardings(function: Callable[..., Any], shardings: Any) -> Callable[..., Any]:
    """The function with results of these shardings, and those of its steps left to the compiler.

    Under an explicit mesh, JAX refuses steps for which its own rules find no sharding.
    """
    mesh = jax.tree.leaves(shardings)[0].mesh
    if not mesh.explicit_axes:
        return function
    freed = jax.sharding.auto_axes(function, axes=mesh.explicit_axes, out_sharding=shardings)

    def under_mesh(*arrays: Array) -> Any:
        with jax.sharding.use_abstract_mesh(mesh):
            return freed(*arrays)

    return under_mesh


def _sharded_as(model: Callable[..., Any], function: Callable[..., Array], *arrays: Array) -> Array:
    """``function(*arrays)``. Under an explicit mesh, it is sharded as ``model(*arrays)`` is."""
    if not any(is_sharded(library.device_of(x)) for x in arrays if isinstance(x, jax.Array)):
        return function(*arrays)
    (result,) = jax.make_jaxpr(model)(*arrays).out_avals
    return with_free_shardings(function, result.sharding)(*arrays)


def _like_product(first: Array, second: Array) -> Array:
    return first.sum(-1, keepdims=True) + second.sum(-2, keepdims=first.ndim > 1)


def jit_on(device: Any, function: Callable[..., Any]) -> Any:
    """The compiled function, with its results committed to a device if one is given."""
    if device is None:
        return jax.jit(function)
    # JAX 0.12 deprecates the class, and versions before 0.10 may lack the function.
    make = getattr(jax.sharding, "make_single_device_sharding", None)
    return jax.jit(function, out_shardings=(make or jax.sharding.SingleDeviceSharding)(device))


@cache
def _copier(device: Any) -> Any:
    return jit_on(device, lambda host: host)


@cache
def _jitted(function: Callable[..., Array]) -> Callable[..., Array]:
    def whole(placement: Any, array: Array) -> Array:
        return with_free_shardings(partial(function, placement), jax.typeof(array).sharding)(array)

    return cast(Callable[..., Array], jax.jit(wraps(function)(whole), static_argnums=0))


def _through_float64(function: Callable[..., Array]) -> Callable[..., Array]:
    """Under a rule of its own, or ``vmap`` of ``jit`` would retrace its steps without float64."""

    def widened(array: Array, *others: Array) -> Array:
        with jax.enable_x64(True):
            wide = function(array.astype(np.float64), *others)
            return wide.astype(array.dtype) if wide.dtype == np.float64 else wide

    def batched(_: int, are_batched: list[bool], *arrays: Array) -> tuple[Array, bool]:
        axes = [0 if is_batched else None for is_batched in are_batched]
        return _through_float64(jax.vmap(function, axes))(*arrays), True

    whole = jax.custom_batching.custom_vmap(widened)
    whole.def_vmap(batched)
    return cast(Callable[..., Array], whole)


@jax.custom_jvp  # type: ignore[untyped-decorator]
def _cholesky(cov: Array) -> Array:
    return library.in_float64(jnp.linalg.cholesky, cov)


@_cholesky.defjvp  # type: ignore[untyped-decorator]
def _(given: Any, tangents: Any) -> Any:
    """A second factoring would cost time, and can deadlock jaxlib 0.10 beside the first."""
    lower, divide = _cholesky(*given), library.divide_by_upper
    change = divide(divide(tangents[0], lower.mT).mT, lower.mT)
    kept = np.tri(lower.shape[-1]) - np.eye(lower.shape[-1]) / 2
    return lower, library.matmul(lower, change * kept.astype(lower.dtype))


@cache
def _as_pytree(container: Any) -> None:
    def flatten(instance: Any) -> Any:
        named, rest = instance._flatten()
        return [(jax.tree_util.DictKey(name), x) for name, x in named.items()], rest

    with suppress(ValueError):  # The program may have registered it in its own way.
        jax.tree_util.register_pytree_with_keys(container, flatten, container._unflatten)


class _Namespace(ModuleType):
    """``jax.numpy``, but for a ``where`` that takes operands with different explicit shardings."""

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)

    @staticmethod
    def where(condition: Array, first: Array, second: Array) -> Array:
        return _sharded_as(lambda c, x, y: c + x + y, jnp.where, condition, first, second)


class Jax(Library):
    """A device is None for an uncommitted or traced array, and a Sharding if there are several."""

    is_mutable = False
    has_static_shapes = True
    takes_numpy_arrays = True
    compiles_launches = True
    how_to_detach = "jax.lax.stop_gradient"
    generator_probes = (lambda: not trace_state_clean(),)
    probes = (
        trace_state_clean,
        partial(getattr, jax.config, "jax_enable_x64"),
        partial(getattr, jax.config, "jax_default_device"),
    )

    def resolve(self, device: Any) -> Any:
        if is_sharded(device) and not is_abstract(device) and len(device.device_set) == 1:
            return next(iter(device.device_set))
        if not isinstance(device, str):
            return device
        platform, _, index = device.partition(":")
        return jax.devices(platform)[int(index or 0)]

    def device_of(self, array: Array) -> Any:
        if is_traced(array):
            require_recent_jax()
            sharding = jax.typeof(array).sharding
            return sharding if any(sharding.spec) else None
        return array.device if array.committed else None

    def are_compatible(self, first: Any, second: Any) -> bool:
        if is_abstract(first) or is_abstract(second):
            return True
        sets = [x.device_set if is_sharded(x) else {x} for x in (first, second)]
        return bool(sets[0] == sets[1])

    def always_transforms(self, device: Any) -> bool:
        if is_sharded(device):
            return True
        # A GPU's launch is a compiled call, which must be part of any program being recorded.
        return self.is_transforming() and self._is_on_cuda(device) and _is_recording()

    def _is_on_cuda(self, device: Any) -> bool:
        return (found := self.dlpack_device(device)) is not None and found.type == CUDA

    def describe(self, device: Any) -> str:
        return self.name if device is None else f"{self.name} on {device}"

    def device_text(self, device: Any) -> str:
        if is_sharded(device):
            raise TypeError("a sharding cannot be stored: save the generator's state instead")
        return f"{device.platform}:{device.id}"

    def selected(self, device: Any) -> AbstractContextManager[Any]:
        return lenient()

    def dlpack_device(self, device: Any) -> Device | None:
        """Under a trace, no array can be made to ask."""
        if is_sharded(device):
            device = None if is_abstract(device) else next(iter(device.device_set))
        device = self.resolve(device or jax.config.jax_default_device) or jax.devices()[0]
        if device.platform == "gpu" and "cuda" in device.client.platform_version:
            return Device(CUDA, device.local_hardware_id)
        return HOST_DEVICE if device.platform == "cpu" else None

    def has_dtype(self, device: Any, name: str) -> bool:
        return "64" not in name or bool(jax.config.jax_enable_x64)

    def how_to_get(self, dtype: str) -> str:
        return (
            ': its 64-bit types are off. Call jax.config.update("jax_enable_x64", True), '
            "or ask for a 32-bit dtype"
        )

    def default_dtype(self, device: Any, kind: str) -> str:
        return super().default_dtype(None, kind)

    def form(self, array: Array) -> Hashable:
        if is_traced(array):
            return array.dtype, self.is_weak(array), self.device_of(array)
        return array.dtype, self.is_weak(array), array.committed and array.sharding

    def is_weak(self, array: Array) -> bool:
        return bool(array.aval.weak_type)

    def is_lazy(self, array: Array) -> bool:
        return is_traced(array)

    def is_typed_key(self, array: Array) -> bool:
        return bool(jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key))

    def key_words(self, array: Array) -> Array:
        """Two words are Philox's key, with a stream word of 0."""
        words = jax.random.key_data(array) if self.is_typed_key(array) else array
        if words.shape[-1:] != (2,) or words.dtype != np.uint32:
            return words
        xp = jnp if is_traced(words) or self._is_on_cuda(self.device_of(words)) else np
        words = xp.asarray(words)
        return xp.concat([words, xp.zeros_like(words)], axis=-1)

    def detach(self, array: Array) -> Array:
        return jax.lax.stop_gradient(array) if is_traced(array) else array

    def upload(self, host: Array, device: Any) -> Array:
        return super().upload(host, None if is_sharded(device) else device)

    def matmul(self, first: Array, second: Array) -> Array:
        return _sharded_as(_like_product, partial(jnp.matmul, precision="highest"), first, second)

    def divide_by_upper(self, rows: Array, upper: Array) -> Array:
        def solve(rows: Array, upper: Array) -> Array:
            batch = jnp.broadcast_shapes(rows.shape[:-2], upper.shape[:-2])
            upper, rows = (jnp.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (upper, rows))
            return jax.lax.linalg.triangular_solve(upper, rows)

        return _sharded_as(_like_product, solve, rows, upper)

    cholesky = staticmethod(_cholesky)

    def is_positive_definite(self, matrices: Array) -> Array:
        return jnp.linalg.cholesky(matrices)[..., -1, -1] > 0

    def take_along_axis(self, items: Array, index: Array, axis: int) -> Array:
        def model(items: Array, index: Array) -> Array:
            return items.sum(axis, keepdims=True) + index

        return _sharded_as(model, partial(jnp.take_along_axis, axis=axis), items, index)

    def take(self, items: Array, index: Array, axis: int) -> Array:
        def model(items: Array, index: Array) -> Array:
            others = items.sum(axis, keepdims=True)
            # One axis of a mesh cannot split two axes of the result.
            own = jnp.zeros(index.shape) if self.device_of(others) else index
            return others + own[(..., *[None] * (items.ndim - 1 - axis % items.ndim))]

        return _sharded_as(model, partial(jnp.take, axis=axis), items, index)

    def in_float64(self, function: Callable[..., Array], array: Array, *others: Array) -> Array:
        """The derivative is that of the function in the array's own precision."""
        if array.dtype == np.float64 or self.dlpack_device(None) is None:
            return function(array, *others)

        @jax.custom_jvp  # type: ignore[untyped-decorator]
        def precise(array: Array, others: tuple[Array, ...]) -> Array:
            return _through_float64(function)(array, *others)

        @precise.defjvp  # type: ignore[untyped-decorator]
        def _(given: Any, tangents: Any) -> Any:
            moved = jax.jvp(lambda x: function(x, *given[1]), given[:1], tangents[:1])[1]
            return precise(*given), moved

        return precise(array, others)

    def fused(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """Outside ``jit``, a transform would compile each of its steps."""
        return _jitted(function)

    def while_loop(
        self, condition: Callable[[State], Array], step: Callable[[State], State], state: State
    ) -> State:
        # Inside shard_map, the state must vary over the same axes at the start as after a step.
        while jax.sharding.get_abstract_mesh().manual_axes:
            before = jax.tree.map(jax.typeof, state)
            state = jax.tree.map(partial(jnp.where, True), state, step(state))
            if jax.tree.map(jax.typeof, state) == before:
                break
        return cast(State, jax.lax.while_loop(condition, step, state))

    def transforms(self, arrays: Iterable[Array]) -> bool:
        return any(is_traced(x) or is_sharded(self.device_of(x)) for x in arrays)

    def is_transforming(self) -> bool:
        return not trace_state_clean()

    def current_trace(self) -> object:
        if not self.is_transforming():
            return None
        require_recent_jax()
        return import_module("jax.extend.core").get_opaque_trace_state()

    def register(self, container: type) -> None:
        _as_pytree(container)

    def guard_generator(self, is_own_result: bool) -> None:
        if self.is_transforming() and (is_own_result or not _only_differentiates()):
            raise TypeError(
                "a Generator cannot draw under jax.jit or another JAX transform, which would "
                "freeze one draw, unless that very function made it. Pass a key into the function "
                "or the loop's body, and there make aapi_random.Generator.from_key(key) or call "
                "the stateless function, as in aapi_random.normal(key, size=3)"
            )

    def host_view(self, array: Array) -> Array | None:
        return HOST.library.host_view(array) if len(array.devices()) == 1 else None

    def host_results(self, device: Any, dtype: str) -> HostResults:
        own_dtype = dtypes.numpy_dtype(dtype)
        return HostResults((aligned_empty, own_dtype), None, partial(self._from_host, device))

    def adopt(self, view: Array, device: Any, dtype: str) -> Array:
        if isinstance(view, np.ndarray):
            return self._from_host(device, view.view(dtypes.numpy_dtype(dtype)))
        # XLA does not hold foreign memory while it reads it, and cannot be given it to reuse.
        return super().adopt(view, device, dtype).copy().block_until_ready()

    def _from_host(self, device: Any, host: Array) -> Array:
        if host.nbytes <= _COPIED_BYTES:
            return _copier(device)(host)
        return jax.device_put(host, device)


library = Jax("jax", _Namespace("jax.numpy"), "jax.numpy")
