"""What torch.compile's bytecode tracer sees of a call. torch_hooks.py leads it here.

It only packs the arguments, and puts ``_unpacked_call`` into its graph. The next stage runs that on
fake tensors, through the usual plans, and so records the operators of torch_operators.py.
"""

import operator
from array import array
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from itertools import islice
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
import torch
from torch._dynamo.eval_frame import set_code_exec_strategy
from torch._dynamo.exc import RestartAnalysis, Unsupported
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._dynamo.types import FrameAction, FrameExecStrategy
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.fx.experimental.symbolic_shapes import guard_scalar

from .. import _loading
from .._arrays import Array
from .._engine.compiling import MARKED, OBSERVERS, announced
from .._engine.key_source import KeySource, Settings
from .._libraries import Placement, Portable, import_library
from .._libraries.inputs import read
from .._libraries.torch import GENERATOR_REFUSAL, is_tracing, library, require_randomness
from .._random.generator import Generator
from ..stats._base.distribution import Distribution
from ..stats._base.registry import LAWS
from .torch_operators import OPERATORS, give_handle, next_key, outside_transforms, source_of

_SKIP_ALL = FrameExecStrategy(FrameAction.SKIP, FrameAction.SKIP)
# What a law holds besides its parameters.
_ATTRIBUTES = "base", "components", "ndim", "_map", "_dim", "_checks_draws", "_unchecked"
# The functions that have a stand-in, by their qualified names.
FUNCTIONS: dict[str, Any] = {}


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def method(self: Generator, /, *arguments: Any, **keywords: Any) -> Any:
        return function(self, *arguments, **keywords)

    return method


def _substitute() -> None:
    _loading.load_all()
    for function in (function for function, way in MARKED.items() if way):
        FUNCTIONS[function.__qualname__] = function
        substitute = torch.compiler.substitute_in_graph(function, skip_signature_check=True)
        substitute(function._torchdynamo_orig_callable)
        # Where the graph is broken at a call, all of that call runs as it does eagerly.
        set_code_exec_strategy(function.__code__, _SKIP_ALL)
    # The tracer does not substitute a method, but only the functions that it calls.
    for name in list(vars(Generator)):
        if hasattr(method := getattr(Generator, name), "_torchdynamo_orig_callable"):
            setattr(Generator, name, _as_method(method))


class _Listed:
    """A parameter that was read from a list, as a tensor that the tracer takes for an input.

    The tracer would take the ``Portable`` itself for a constant, and never look at it again.
    """

    def __init__(self, tensor: Array) -> None:
        self.tensor = tensor

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.tensor.numpy(), dtype, copy=copy)


class _ParametersWithLists:
    """``_parameters``, for the distributions that have moved theirs to ``_with_lists``."""

    def __get__(self, law: Any, kind: type) -> Any:
        eager, traced = law._with_lists
        return traced if torch.compiler.is_dynamo_compiling() else eager


def _prepare_input(held: KeySource | Distribution) -> None:
    if isinstance(held, KeySource):
        give_handle(held)
        return
    eager = held._parameters
    with outside_transforms():
        traced = tuple(
            _Listed(library.upload(x, "cpu")) if isinstance(x, Portable) else x for x in eager
        )
    vars(held)["_with_lists"] = eager, traced
    del held._parameters


_substitute()
Distribution._parameters = _ParametersWithLists()
OBSERVERS.append(_prepare_input)
for _held in announced():
    _prepare_input(_held)
OPERATORS._register_effectful_op("aapi_random::next_key", torch.library.EffectType.ORDERED)


def trace_again() -> NoReturn:
    """Restart a trace that began before the substitutes were known."""
    # The next trace takes other steps, such as through _ParametersWithLists.
    InstructionTranslator.current_tx().speculation_log.clear()
    raise RestartAnalysis(restart_reason="aapi_random has registered its functions")


def skip_own_frame() -> None:
    """If the trace began in this package, have that frame run eagerly, with all that it calls."""
    if InstructionTranslator.current_tx().f_globals.get("__name__", "").startswith("aapi_random."):
        error = Unsupported("aapi_random's own code is not traced", skip_frame=True)
        error.frame_exec_strategy = _SKIP_ALL
        raise error


def call(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Put a call into the graph if it has a tensor or asks for one, and else run it eagerly."""
    if not _is_in_torch((*arguments, *keywords.values())):
        return outside(name, *arguments, **keywords)
    return _in_graph(name, arguments, keywords)


def shuffle(name: str, /, key: Any, x: Any, *arguments: Any, **keywords: Any) -> Any:
    """A shuffle is compiled only if ``x`` is a tensor, whatever the generator's library."""
    return (call if isinstance(x, torch.Tensor) else outside)(name, key, x, *arguments, **keywords)


def derivation(name: str, /, key: Any, *arguments: Any, **keywords: Any) -> Array:
    """A function that gives keys in its key's library."""
    if not isinstance(key, np.ndarray):
        return call(name, key, *arguments, **keywords)
    keys = _in_graph(name, (torch.from_numpy(key), *arguments), keywords)
    return keys if _is_in_torch((*arguments, *keywords.values())) else keys.numpy()


def seeding(name: str, /, seed: Any = None) -> Array:
    """The key of an integer is a constant."""
    if not isinstance(seed, int):
        return outside(name, seed)
    return torch.tensor(_words(name, operator.index(seed)), dtype=torch.uint32).numpy()


def of_parameter(name: str, /, parameter: Any) -> Any:
    """Call a function of one parameter. If that was a list, the result may go to any device."""
    if not isinstance(parameter, _Listed):
        return call(name, parameter)
    return _Listed(_in_graph(name, (parameter.tensor,), {}))


def reading(name: str, /, *arguments: Any) -> Any:
    """Check those of a distribution's parameters that are constants, and return all unchanged."""
    _in_graph(name, arguments, {}, has_result=False)
    return arguments[2:]


def constant(name: str, /, *arguments: Any) -> Any:
    """A result that only the arguments decide, and of a function also the numbers that it reads."""
    read = (x for function in arguments for x in _read_by(function))
    numbers = [guard_scalar(x) for x in read if isinstance(x, float | int)]
    return _constant(name, len(arguments), *arguments, *numbers)


def _read_by(function: Any) -> list[Any]:
    try:
        scope, cells = function.__globals__, function.__closure__ or ()
    except AttributeError:  # The tracer has seen this function's definition.
        return []
    named = [scope[x] for x in function.__code__.co_names if x in scope]
    return [*named, *(cell.cell_contents for cell in cells)]


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _constant(name: str, count: int, *arguments: Any) -> Any:
    return FUNCTIONS[name](*arguments[:count])


def never(name: str, /, *arguments: Any) -> bool:
    """The answer to whether values have been checked, which a trace never does."""
    return False


@torch.compiler.disable(  # type: ignore[untyped-decorator]
    reason="aapi_random can compile only calls that give tensors. Pass a tensor or xp=torch, and "
    "make generators outside the compiled function"
)
def outside(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """A call that must run eagerly."""
    return FUNCTIONS[name](*arguments, **keywords)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _words(name: str, seed: int) -> tuple[int, ...]:
    return tuple(FUNCTIONS[name](seed).tolist())


def _is_in_torch(values: Iterable[Any]) -> bool:
    for value in values:
        if isinstance(value, KeySource):
            placement = value._settings.placement
            if placement is not None and placement.library.name == "torch":
                return True
        elif isinstance(value, ModuleType):
            if value.__name__.endswith("torch"):
                return True
        elif isinstance(value, Distribution):
            if _is_in_torch(value._leaves().values()):
                return True
        elif isinstance(value, tuple):
            if _is_in_torch(value):
                return True
        elif isinstance(value, (torch.Tensor, torch.device)):
            return True
    return False


def _in_graph(
    name: str, arguments: Iterable[Any], keywords: Mapping[str, Any], has_result: bool = True
) -> Any:
    packed = {keyword: _packed(value) for keyword, value in keywords.items()}
    listed = [_packed(value) for value in arguments]
    return _unpacked_call(name, listed, packed, has_result, forward_ad._current_level)


def _packed(value: Any) -> tuple[Any, ...]:
    """A value in a form that a graph can hold: a key of _UNPACK, and that function's arguments."""
    if isinstance(value, torch.Tensor):
        return "plain", value
    if isinstance(value, KeySource):
        # torch 2.11's tracer takes is_exporting() for True in every compilation.
        if torch.compiler._is_exporting_flag:
            raise TypeError(GENERATOR_REFUSAL)
        if value._origin is not None:
            raise TypeError("a Generator that was made under a transform cannot be compiled in")
        placement, float_dtype, validate = value._settings
        place = None if placement is None else (placement.library.module, placement.device)
        return "source", value._handle, place, float_dtype, validate
    if isinstance(value, Distribution):
        own = [
            (name, _packed(getattr(value, name))) for name in _ATTRIBUTES if hasattr(value, name)
        ]
        return "law", value._law._label, own, [_packed(x) for x in value._parameters]
    if isinstance(value, tuple) and any(isinstance(x, (Distribution, np.ndarray)) for x in value):
        return "tuple", *[_packed(x) for x in value]
    if isinstance(value, _Listed):
        return "list", value.tensor
    if isinstance(value, (np.ndarray, np.generic)):
        return "numpy", torch.as_tensor(value)
    if isinstance(value, ModuleType):
        return "module", value.__name__
    if isinstance(value, range):
        return "plain", list(value)
    return "plain", value


def _numpy(tensor: Array) -> Array:
    if is_tracing():
        return library.as_stand_in(tensor.detach())
    with torch._C._DisableFuncTorch():
        return tensor.numpy()


def _portable(tensor: Array) -> Array:
    values = _numpy(tensor)
    return values.view(Portable) if isinstance(values, np.ndarray) else values


def _source(handle: Array, place: Any, float_dtype: str | None, validate: bool) -> KeySource:
    if place is not None and place[0] != "torch":
        raise TypeError(f"a Generator for {place[0]} cannot draw tensors")
    settings = Settings(place and Placement(library, place[1]), float_dtype, validate)
    if not is_tracing():
        return source_of(handle, settings)
    require_randomness(is_own_result=True)
    source = KeySource()
    source._configure(array("Q", (0, 0, 0, 0)), settings)
    source._traced_key = library.as_stand_in(_kept_key(handle))
    return source


def _kept_key(handle: Array) -> Array:
    """The next key, which a checkpoint must keep rather than take again in the backward pass."""
    recorder = get_proxy_mode()
    nodes = recorder.tracer.graph.nodes if recorder else ()
    count, key = len(nodes), next_key(handle, torch._C._current_autograd_node() is not None)
    for node in islice(reversed(nodes), len(nodes) - count):
        node.meta.pop("recompute", None)
    return key


def _unpacked(packed: Any) -> Any:
    return _UNPACK[packed[0]](*packed[1:])


def _law(label: str, attributes: Any, parameters: Any) -> Distribution:
    law = object.__new__(LAWS[label])
    vars(law).update((name, _unpacked(x)) for name, x in attributes)
    law._parameters = tuple(read(f"a parameter of {label}", _unpacked(x)) for x in parameters)
    return law  # type: ignore[no-any-return]


_UNPACK: dict[str, Callable[..., Any]] = {
    "law": _law,
    "tuple": lambda *items: tuple(map(_unpacked, items)),
    "plain": lambda value: value,
    "source": _source,
    "list": _portable,
    "numpy": _numpy,
    "module": import_library,
}


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _unpacked_call(name: str, arguments: Any, keywords: Any, has_result: bool, level: int) -> Any:
    # A graph enters forward mode without setting the variable that tells us so.
    outer_level, forward_ad._current_level = forward_ad._current_level, level
    try:
        result = FUNCTIONS[name](
            *map(_unpacked, arguments), **{keyword: _unpacked(x) for keyword, x in keywords.items()}
        )
    finally:
        forward_ad._current_level = outer_level
    return result if has_result else None
