"""Emits the code of a call: it reads the arguments, calls a kernel and raises errors.

The code holds no address and names no outside symbol, so Numba can cache it.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import count
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError

from .kinds import KEY, Stream

I64 = ir.IntType(64)
_ZERO, _FOUR = I64(0), I64(4)
# It holds any signed or unsigned integer.
WIDE = ir.IntType(128)
# As in backends/cpu/native/scalar.cpp.
_ENTRY = ir.FunctionType(ir.IntType(8), [I64, I64, *[I64.as_pointer()] * 2]).as_pointer()
STREAM_BYTES = 16 + 48 * 16
# Each parallel loop that is running, by its number: the thread that started it, and its failures.
_loops: dict[int, tuple[int, list[Callable[[], Any]]]] = {}
_numbers = count(1)
# The last call that failed in each thread. A worker thread loses its Python state between calls.
_failed: dict[int, Callable[[], Any]] = {}


class Variable(NamedTuple):
    """An argument whose value is known only when the code runs."""

    name: str
    kind: Any

    def __repr__(self) -> str:
        return f"a value of type {types.unliteral(self.kind)}"


class Refusal(Exception):
    """What compiled code raises. It repeats the failed call in Python, whose error replaces it.

    It holds no values, since an error that does hangs a parallel loop from Numba's cache.
    """

    def __init__(self) -> None:
        call = _failed.pop(get_ident())
        is_worker = sys._getframe().f_back is None  # No Python code started a worker thread.
        for thread, failures in [*_loops.values()]:
            if is_worker or thread == get_ident():
                failures.append(call)
        try:
            call()
        except Exception as error:
            if is_worker and not _loops:
                text = f"Numba drops this error, and leaves results unset: {error}"
                warnings.warn(text, RuntimeWarning, stacklevel=1)
            raise
        raise ValueError(f"a count passed what its dtype holds, in {call}")


def address(name: str) -> int:
    """The address of an entry of the CPU's kernels."""
    if found := import_module("aapi_random.backends.cpu").targets.native().scalar_address(name):
        return int(found)
    raise ImportError(f"aapi_random has no {name}. If it was upgraded, delete Numba's cache")


def _find(name: str) -> int:
    _failed[get_ident()] = partial(address, name)
    return address(name)


def _note(function: Any, fixed: Any, names: Any, words: Any, length: int, *values: Any) -> int:
    arguments = dict([*fixed, *zip(names, values, strict=True)])
    _failed[get_ident()] = partial(function, np.zeros(length, words), **arguments)
    return 0


def _enter() -> int:
    _loops[number := next(_numbers)] = get_ident(), []
    return number


def _leave(number: int) -> int:
    if failures := _loops.pop(number)[1]:
        _failed[get_ident()] = failures[0]
    return not failures


def _call_python(context: Any, outer: Any, function: Callable[..., int], *numbers: Any) -> Any:
    """Emit a call with pairs of a type and a number. If it fails or gives 0, raise a Refusal."""
    shape = ir.FunctionType(I64, [value.type for _, value in numbers])
    cold = ir.Function(outer.module, shape, outer.module.get_unique_name("aapi_random.python"))
    cold.linkage = "internal"
    cold.attributes.add("noinline")
    builder = ir.IRBuilder(cold.append_basic_block())
    api, number = context.get_python_api(builder), cgutils.alloca_once_value(builder, _ZERO)
    state = api.gil_ensure()
    with api.err_push():
        callee = api.unserialize(api.serialize_object(function))
        boxed = [*map(api.from_native_value, (kind for kind, _ in numbers), cold.args)]
        result = api.call_function_objargs(callee, boxed)
        with builder.if_then(cgutils.is_not_null(builder, result)):
            builder.store(api.long_as_longlong(result), number)
        for held in callee, *boxed, result:
            api.decref(held)
    with builder.if_then(cgutils.is_null(builder, builder.load(number))):
        api.err_clear()
    api.gil_release(state)
    builder.ret(builder.load(number))
    number = outer.call(cold, [value for _, value in numbers])
    with outer.if_then(cgutils.is_null(outer, number), likely=False):
        context.call_conv.return_user_exc(outer, Refusal)
    return number


@contextmanager
def parallel_loop(context: Any, builder: Any, shared: Sequence[Any]) -> Iterator[None]:
    """Raise after a parallel loop if a call failed in it. Numba would return unset results."""
    if any(isinstance(kind, Stream) for kind in shared):
        raise TypingError(
            "the threads of a parallel loop cannot share a Generator, or they would repeat draws. "
            "Make one in the loop, as in Generator.from_key(fold_in(key, i))"
        )
    number = _call_python(context, builder, _enter)
    yield
    _call_python(context, builder, _leave, (types.int64, number))


@dataclass
class Site:
    """The code of one call, as it is written.

    Attributes:
        result: The type of the call's result.
        given: The arguments of the Python function, with a Variable for each that is not fixed.
        values: The value of each Variable.
        is_good: Whether all that was required of the arguments so far holds.
    """

    context: Any
    builder: Any
    result: Any
    function: Callable[..., Any]
    given: Mapping[str, Any]
    values: Mapping[str, Any]
    is_good: Any = cgutils.true_bit

    def require(self, holds: Any) -> None:
        self.is_good = self.builder.and_(self.is_good, holds)

    def check(self, length: Any = _FOUR, **options: Any) -> None:
        """Unless all is good, undo the call and raise Python's error. ``length`` is the key's."""
        given = {name: x for name, x in {**self.given, **options}.items() if name != "key"}
        names = tuple(name for name, x in given.items() if isinstance(x, Variable))
        fixed = tuple((name, x) for name, x in given.items() if name not in names)
        key = self.given["key"].kind
        words = str(key.dtype) if isinstance(key, types.Array) else "uint32"
        note = partial(_note, self.function, fixed, names, words)
        numbers = [(types.unliteral(given[name].kind), self.values[name]) for name in names]
        with self.builder.if_then(self.builder.not_(self.is_good), likely=False):
            self.count_call(-1)
            _call_python(self.context, self.builder, note, (types.int64, length), *numbers)
            self.builder.unreachable()

    def cast(self, argument: Any, wanted: Any) -> Any:
        if not isinstance(argument, Variable):
            return self.context.get_constant(wanted, argument)
        value, kind = self.values[argument.name], types.unliteral(argument.kind)
        return self.context.cast(self.builder, value, kind, wanted)

    def real(self, argument: Any, ends: Sequence[float], precision: str) -> Any:
        """A float, which must lie in a closed range before it is rounded.

        Its bits are compared, since under ``fastmath`` a test of a NaN or an infinity is undefined.
        """
        builder, value = self.builder, self.cast(argument, types.float64)
        bits = builder.bitcast(value, I64)
        is_negative = builder.icmp_signed("<", bits, _ZERO)
        rank = builder.select(is_negative, builder.sub(I64(-(2**63)), bits), bits)
        self.within(rank, *(int(np.sign(x)) * int(np.float64(abs(x)).view(np.int64)) for x in ends))
        return self.context.cast(builder, value, types.float64, getattr(types, precision))

    def wide(self, argument: Any) -> Any:
        """A number as a WIDE integer. A float must be whole."""
        builder, kind = self.builder, types.unliteral(getattr(argument, "kind", types.int64))
        if not isinstance(kind, types.Float):
            is_signed = getattr(kind, "signed", False)
            return (builder.sext if is_signed else builder.zext)(self.cast(argument, kind), WIDE)
        value = self.real(argument, (-(2.0**63), 2.0**64 - 2**11), "float64")
        value = builder.select(self.is_good, value, value.type(0))
        is_negative = builder.fcmp_ordered("<", value, value.type(0))
        size = builder.select(is_negative, builder.fneg(value), value)
        whole = builder.fptoui(size, I64)
        self.require(builder.fcmp_ordered("==", builder.uitofp(whole, size.type), size))
        whole = builder.zext(whole, WIDE)
        return builder.select(is_negative, builder.neg(whole), whole)

    def within(self, wide: Any, least: int, most: int) -> Any:
        self.require(self.builder.icmp_signed(">=", wide, wide.type(least)))
        self.require(self.builder.icmp_signed("<=", wide, wide.type(most)))
        return self.builder.trunc(wide, I64)

    def whole(self, argument: Any, least: int, most: int) -> Any:
        """The 64 bits of a whole number, which must lie in a closed range."""
        return self.within(self.wide(argument), least, most)

    def _fields(self, key: Variable) -> Any:
        proxy = cgutils.create_struct_proxy(key.kind)
        return proxy(self.context, self.builder, self.values[key.name])

    def key(self, key: Variable) -> Any:
        """The four words of a key or a generator."""
        if isinstance(key.kind, Stream):
            return self._fields(key).key
        if not isinstance(key.kind, types.Array):
            return self.cast(key, KEY)
        context, builder = self.context, self.builder
        array = context.make_array(key.kind)(context, builder, self.values[key.name])
        self.require(builder.icmp_signed("==", array.nitems, I64(4)))
        self.check(array.nitems)
        places = (
            cgutils.get_item_pointer(context, builder, key.kind, array, [I64(i)]) for i in range(4)
        )
        return context.make_tuple(builder, KEY, [builder.load(x, align=1) for x in places])

    def count_call(self, step: int) -> Any:
        """Add to the generator's count of calls, if there is one. Gives the count before."""
        if not isinstance((key := self.given["key"]).kind, Stream):
            return _ZERO
        calls = self.builder.load(held := self._fields(key).calls)
        self.builder.store(self.builder.add(calls, I64(step)), held)
        return calls

    def call(self, name: str, key: Any, inputs: Sequence[Any]) -> Any:
        """Call an entry, whose address is asked for once. Gives the slots with its result."""
        builder = self.builder
        if (held := builder.module.globals.get(label := f"aapi_random.{name}")) is None:
            held = cgutils.add_global_variable(builder.module, I64, label)
            held.linkage, held.initializer = "internal", I64(0)
        with builder.if_then(cgutils.is_null(builder, builder.load(held)), likely=False):
            builder.store(_call_python(self.context, builder, partial(_find, name)), held)
        slots = cgutils.alloca_once(builder, I64, size=max(len(inputs), 2))
        for i, value in enumerate(inputs):
            slot = builder.gep(slots, [I64(i)])
            builder.store(value, builder.bitcast(slot, value.type.as_pointer()))
        words = [builder.zext(word, I64) for word in cgutils.unpack_tuple(builder, key)]
        low, high = (builder.or_(words[i], builder.shl(words[i + 1], I64(32))) for i in (0, 2))
        entry = builder.inttoptr(builder.load(held), _ENTRY)
        source = self.given["key"]
        memory = self._fields(source).calls if isinstance(source.kind, Stream) else slots.type(None)
        is_good = builder.call(entry, [low, builder.add(high, self.count_call(1)), slots, memory])
        self.require(cgutils.is_not_null(builder, is_good))
        return slots

    def read(self, slots: Any, kind: Any) -> Any:
        pointer = self.context.get_value_type(kind).as_pointer()
        return self.builder.load(self.builder.bitcast(slots, pointer))

    def derived(self, name: str, key: Any, index: Any) -> Any:
        """A key from the entry "fold_in" or "split"."""
        return self.read(self.call(name, key, [index]), KEY)
