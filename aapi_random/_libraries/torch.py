"""torch's tensors. _transforms/torch.py takes part in its autograd and its tracing.

Any program that has imported torch loads this file, so it must load under any version.
"""

import sys
import traceback
import warnings
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

import torch
from torch.autograd import forward_ad

from .._arrays import Array
from .._arrays.shapes import c_strides
from ..plugin import CUDA, Device
from .library import ROCM, CudaAccess, HostResults, Library, Probe
from .numpy import HOST_DEVICE

_C = torch._C
_CHECKPOINT = "torch.utils.checkpoint"
# Inductor's own allocator takes a third of the time of torch.empty with its keywords.
_empty_strided: Any = getattr(_C._dynamo.guards, "_empty_strided_cpu", None)
_strides = lru_cache(maxsize=256)(c_strides)

_IS_DIFFERENTIATING = torch.is_grad_enabled, partial(getattr, forward_ad, "_current_level")
_IS_TRANSFORMING = (
    _C._are_functorch_transforms_active,
    _C._is_tracing,
    _C._len_torch_dispatch_stack,
)

GENERATOR_REFUSAL = (
    "a Generator cannot draw under torch.export, torch.jit.trace or make_fx, which would freeze "
    "one draw. Pass in a key from aapi_random.key(seed) as a tensor, and call the stateless "
    "function, as in aapi_random.normal(key, size=3)"
)


def is_tracing() -> bool:
    """Whether torch is recording a program, or is only working out shapes."""
    return bool(_C._is_tracing() or (_C._len_torch_dispatch_stack() and _has_tracing_mode()))


def _has_tracing_mode() -> bool:
    keys = _C._TorchDispatchModeKey
    return any(_C._get_dispatch_mode(key) for key in (keys.PROXY, keys.FAKE, keys.FUNCTIONAL))


def is_in_func() -> bool:
    """Whether a transform of torch.func or forward mode is at work."""
    return bool(_C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


def has_no_values(tensor: Array) -> bool:
    return bool(tensor.is_meta or isinstance(tensor, torch._subclasses.FakeTensor))


def vmap_levels() -> list[Any]:
    """The enclosing calls of vmap, from the outermost."""
    levels = torch._functorch.pyfunctorch.retrieve_all_functorch_interpreters()
    return [level for level in levels if level.key() == _C._functorch.TransformType.Vmap]


def require_randomness(is_own_result: bool) -> None:
    """Raise unless a generator can draw as each enclosing vmap asks."""
    modes = {level.randomness() for level in vmap_levels()}
    if "error" in modes:
        raise RuntimeError(
            "a Generator drew under vmap with randomness='error'. Pass randomness='different' or "
            "'same', or map over keys from aapi_random.split"
        )
    if "different" in modes and not is_own_result:
        raise TypeError("under vmap with randomness='different', a Generator can draw only tensors")


def _is_recomputing() -> bool:
    """Whether a checkpointed function is being run again, as against a hook or the like."""
    if _C._current_autograd_node() is None:
        return False
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if (module := frame.f_globals.get("__name__")) in (_CHECKPOINT, "torch.autograd.graph"):
            return bool(module == _CHECKPOINT)
    return False


def _reduces_float32(device_type: str) -> bool:
    """Whether a matrix product may be made in TF32 or bfloat16."""
    backend = torch.backends.cuda if device_type == "cuda" else torch.backends.mkldnn
    precision = getattr(getattr(backend, "matmul", None), "fp32_precision", None)
    return (precision or torch.get_float32_matmul_precision()) not in ("none", "ieee", "highest")


def _moved(move: Any, items: Array, axis: int, index: Array) -> Array:
    """torch moves the wider unsigned integers only as signed ones."""
    if items.dtype not in (torch.uint16, torch.uint32, torch.uint64):
        return move(items, axis, index)
    signed = items.view(getattr(torch, f"int{8 * items.dtype.itemsize}"))
    return move(signed, axis, index).view(items.dtype)


def _default_device() -> Any:
    return _C._len_torch_function_stack() and torch.get_default_device()


def _current_gpu() -> Any:
    return torch.cuda.is_initialized() and torch.cuda.current_device()


# What "cuda" names. A build without it is spared the probe.
_CURRENT_GPU = (_current_gpu,) * torch.backends.cuda.is_built()


def _locate(tensor: Array) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
    size = tensor.element_size()
    return tensor.data_ptr(), tuple(tensor.shape), tuple([size * n for n in tensor.stride()])


class Torch(Library):
    allocates = True
    compares_unsigned = False
    generator_probes = (*_IS_TRANSFORMING, _C._current_autograd_node)
    probes = (torch.get_default_dtype, _default_device, *_IS_DIFFERENTIATING, *_IS_TRANSFORMING)

    def probes_for(self, options: Mapping[str, Any], values: Iterable[Array]) -> Iterable[Probe]:
        tensors = list(filter(torch.is_tensor, [*values, options.get("out")]))
        like: Array = options.get("like")
        is_typed = options.get("dtype") is not None or (
            torch.is_tensor(like) and like.is_floating_point()
        )
        return (
            *[torch.get_default_dtype] * (not is_typed),
            *(_default_device, *_CURRENT_GPU)
            * any(options.get(name) is not None for name in ("xp", "device")),
            *_IS_DIFFERENTIATING * bool(tensors),
            *_IS_TRANSFORMING,
        )

    def resolve(self, device: Any) -> Any:
        return torch.empty(0, device=device).device

    def dlpack_device(self, device: Any) -> Any:
        if device.type == "cpu":
            return HOST_DEVICE
        if device.type == "cuda":
            return Device(ROCM if torch.version.hip else CUDA, device.index or 0)
        with torch.utils._python_dispatch._disable_current_modes():
            return None if device.type == "meta" else super().dlpack_device(device)

    def is_capturing(self, device: Any) -> bool:
        if device.type != "cuda" or not torch.cuda.is_initialized():
            return False
        with torch.cuda.device(device):
            return bool(torch.cuda.is_current_stream_capturing())

    def has_dtype(self, device: Any, name: str) -> bool:
        if name.startswith("uint") or device.type in ("cpu", "cuda", "meta"):
            return hasattr(torch, name)
        return super().has_dtype(device, name)

    def form(self, array: Array) -> Any:
        return (
            array.dtype,
            array.is_cpu or array.device,
            array.layout,
            array.requires_grad,
            array.is_neg(),
        )

    def is_lazy(self, array: Array) -> bool:
        while _C._functorch.is_functorch_wrapped_tensor(array):
            if _C._functorch.is_batchedtensor(array):
                return True
            array = _C._functorch.get_unwrapped(array)
        return has_no_values(array) or is_tracing()

    def has_gradient(self, array: Array) -> bool:
        if array.requires_grad and torch.is_grad_enabled():
            return True
        return forward_ad.unpack_dual(array).tangent is not None

    def detach(self, array: Array) -> Array:
        return array.detach()

    def require_mutable(self, name: str, array: Array) -> None:
        if array.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                f"{name} requires grad, and writing to it would break its graph. "
                "Write to it under torch.no_grad()"
            )

    def upload(self, host: Array, device: Any) -> Array:
        if is_tracing():  # Only this way does a recorded program keep it as a constant.
            return torch.tensor(host.copy(), device=device)
        return super().upload(host, device)

    def take(self, items: Array, index: Array, axis: int) -> Array:
        # The namespace's makes two copies of the indices.
        return _moved(torch.index_select, items, axis, index)

    def matmul(self, first: Array, second: Array) -> Array:
        kind = first.device.type
        is_cast = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        # Autocast and TF32 both leave float64 alone.
        if (is_cast or _reduces_float32(kind)) and self.has_dtype(first.device, "float64"):
            return (first.double() @ second.double()).to(first.dtype)
        with torch.autocast(kind, enabled=False) if is_cast else nullcontext():
            return first @ second

    def take_along_axis(self, items: Array, index: Array, axis: int) -> Array:
        return _moved(torch.gather, items, axis, index)  # take_along_dim would fix symbolic sizes.

    def transforms(self, arrays: Iterable[Array]) -> bool:
        if is_in_func() or is_tracing():
            return True
        is_recording = torch.is_grad_enabled()
        return any(has_no_values(x) or (is_recording and x.requires_grad) for x in arrays)

    def always_transforms(self, device: Any) -> bool:
        return bool(device.type == "meta")

    def keeps_plans(self) -> bool:
        return not (_C._is_tracing() or _C._len_torch_dispatch_stack())

    def as_stand_in(self, value: Any) -> Array:
        if isinstance(value, torch.SymFloat):
            # A product with a tensor is what saves a float from being compiled in as a constant.
            value = torch.ones((), dtype=torch.float64, device="cpu") * value
        elif not torch.is_tensor(value):
            value = torch.full((), value, dtype=torch.int64, device="cpu")
        value._is_stand_in = True
        return value

    def is_stand_in(self, array: Array) -> bool:
        return hasattr(array, "_is_stand_in")

    def splits_generator_keys(self) -> bool:
        return bool(_C._are_functorch_transforms_active())

    def guard_generator(self, is_own_result: bool) -> None:
        if is_tracing():
            raise TypeError(GENERATOR_REFUSAL)
        if _C._are_functorch_transforms_active():
            require_randomness(is_own_result)

    def guard_rerun(self, stream: int, is_first_call: bool) -> None:
        if not _is_recomputing():
            return
        # A generator that the checkpointed function makes for itself repeats its draws.
        made_anew = _C._current_autograd_node().metadata.setdefault(__name__, set())
        if is_first_call:
            made_anew.add(stream)
        if stream not in made_anew:
            frames = (
                frame.f_globals.get("__name__", "")
                for frame, _ in traceback.walk_stack(sys._getframe())
            )
            warnings.warn(
                "a Generator drew during a backward pass. torch.utils.checkpoint does not rewind "
                "it, so the gradient is that of other draws. Pass a key from aapi_random.key(seed) "
                "into the checkpointed function, and call the stateless function there",
                RuntimeWarning,
                stacklevel=1
                + len(list(takewhile(lambda name: name.startswith("aapi_random."), frames))),
            )

    def export(self, array: Array) -> Array:
        # DLPack would drop a pending negation, and refuses tensors in a graph.
        array = array.detach().resolve_neg()
        return array.view(torch.int16) if array.dtype == torch.bfloat16 else array

    def is_plain(self, array: Array) -> bool:
        # A subclass that has its own dispatch need not hold its values in its storage.
        is_ordinary = type(array).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        return is_ordinary and array.layout == torch.strided and not array.is_neg()

    def host_access(self) -> Any:
        return getattr(torch.Tensor, "__dlpack_c_exchange_api__", self.host_view)

    def host_results(self, device: Any, dtype: str) -> HostResults:
        own_dtype = self.dtype(dtype)

        def empty(shape: Any) -> Array:
            if type(shape) is int:
                return _empty_strided((shape,), (1,), own_dtype)
            return _empty_strided(shape, _strides(shape), own_dtype)

        if _empty_strided is None:
            return HostResults(
                (partial(torch.empty, dtype=own_dtype, device=device),), self.host_access()
            )
        return HostResults((empty,), self.host_access())

    def cuda_access(self, device: Any) -> CudaAccess:
        index = self.dlpack_device(device).id
        return CudaAccess(
            lambda: _C._cuda_getCurrentRawStream(index),
            _locate,
            getattr(torch.Tensor, "__dlpack_c_exchange_api__", (_locate,)),
            lambda dtype: (partial(torch.empty, dtype=dtype, device=device),),
        )

    def await_own_work(self, array: Array) -> None:
        torch.xpu.synchronize(array.device)

    def follow(self, view: Array) -> bool:
        torch.from_dlpack(view)  # Makes torch's current stream wait.
        return True

    def mark_written(self, out: Array) -> None:
        # Without this, autograd would use a saved tensor that has since been overwritten.
        torch.autograd.graph.increment_version(out)


library = Torch("torch", "array_api_compat.torch", "torch")
