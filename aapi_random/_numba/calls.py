"""Types our calls for Numba, and says what code each becomes.

A sampler's Python function runs with stand-ins for its numbers, which shows the operation that it
draws. So its names, defaults, aliases and forms are stated only there.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import FunctionType
from typing import Any, TypeAlias

import numpy as np
from numba.core import cgutils, ir, types
from numba.core.errors import TypingError
from numba.core.ir_utils import find_callname, guard
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin, lower_cast, lower_getattr, register_jitable

from .._arrays import dtypes
from .._arrays.shapes import MAX_ELEMENTS
from .._engine.draw_plan import result_dtype
from .._engine.key_source import Settings
from .._engine.rules import NUMBERS, Relation
from .._random.counts import stays_below
from .._random.generator import Generator
from .._random.keys import fold_in, split
from .._random.sampler import Sampler
from .._registry import SAMPLERS
from .kinds import GENERATOR_CLASS, KEY, KEYS, Key, Stream, is_key
from .site import I64, STREAM_BYTES, WIDE, Site, Variable, address

# The type of a call's result, and what emits its code.
Plan: TypeAlias = tuple[Any, Callable[[Site], Any]]

register_jitable(stays_below)


def _require(name: str, argument: Any, kinds: Any, text: str) -> None:
    if isinstance(argument, Variable):
        kind = argument.kind
    else:
        kind = cpu_target.typing_context.resolve_value_type(argument)
    if not isinstance(kind, kinds):
        raise TypeError(f"{name} must be {text} in compiled code, got {argument!r}")


def _settings(float_dtype: Any, validate: Any, **others: Any) -> Settings:
    for name, option in others.items():
        if option is not None:
            raise TypeError(f"{name} is not taken in compiled code, where a call draws one number")
    for option in float_dtype, validate:
        if isinstance(option, Variable):
            raise TypeError(f"dtype and validate must be constants in compiled code, got {option}")
    return Settings(None, float_dtype and dtypes.name_of(float_dtype), bool(validate))


def _fold_in(key: Variable, i: Any, validate: Any = True) -> Plan:
    """As in Python, a single integer is checked whatever ``validate`` says."""
    _require("i", i, types.Integer, "one integer")

    def emit(site: Site) -> Any:
        words, index = site.key(key), site.whole(i, 0, 2**64 - 1)
        site.check()
        return site.derived("fold_in", words, index)

    return KEY, emit


def _split(key: Variable, n: Any = 2) -> Plan:
    _require("n", n, types.Integer, "an integer")
    known = getattr(n.kind, "literal_value", 0) if isinstance(n, Variable) else n
    result = types.UniTuple(KEY, known) if known > 0 else KEYS

    def emit(site: Site) -> Any:
        context, builder, words = site.context, site.builder, site.key(key)
        if site.result != KEYS:
            rows = [site.derived("split", words, I64(row)) for row in range(known)]
            return context.make_tuple(builder, result, rows)
        count = site.whole(n, 0, MAX_ELEMENTS)
        site.check()
        keys = context.compile_internal(
            builder, lambda n: np.empty((n, 4), np.uint32), KEYS(types.int64), [count]
        )
        data = context.make_array(KEYS)(context, builder, keys).data
        with cgutils.for_range(builder, count) as loop:
            row = site.derived("split", words, loop.index)
            rows = builder.bitcast(data, row.type.as_pointer())
            builder.store(row, builder.gep(rows, [loop.index]))
        return keys

    return result, emit


def _unpacks_each_split(context: Any) -> bool:
    """Whether the function that is being typed has ``split`` only as in ``a, b = split(key)``."""
    if not context.callstack:
        return False
    code = context.callstack[0].typeinfer.func_ir
    steps = [x for block in code.blocks.values() for x in block.find_insts(ir.Assign)]
    steps = [(x.target, x.value) for x in steps if isinstance(x.value, ir.Expr)]
    unpacked = {x.value for _, x in steps if x.op == "exhaust_iter" and x.value.is_temp}
    names = [(target, guard(find_callname, code, x)) for target, x in steps if x.op == "call"]
    results = {target for target, name in names if name == ("split", "aapi_random")}
    return bool(results) and results <= unpacked


def _from_key(key: Variable, float_dtype: Any = None, validate: Any = True, **others: Any) -> Plan:
    _, float_dtype, validate = _settings(float_dtype, validate, **others)
    if float_dtype not in (None, "float32", "float64"):
        raise TypeError(f"float_dtype must be float32 or float64, got {float_dtype}")
    result = Stream(float_dtype, validate)

    def emit(site: Site) -> Any:
        context, builder = site.context, site.builder
        stream = cgutils.create_struct_proxy(result)(context, builder)
        stream.key = site.key(key)
        stream.owner = context.nrt.meminfo_alloc(builder, I64(STREAM_BYTES))
        calls = context.nrt.meminfo_data(builder, stream.owner)
        stream.calls = builder.bitcast(calls, I64.as_pointer())
        builder.store(I64(0), stream.calls)
        return stream._getvalue()

    return result, emit


def _traced(function: Any, key: Variable, arguments: Mapping[str, Any]) -> Any:
    """The arguments that a sampler's function gives to ``draw``."""
    stand_ins = {"draw": lambda *given: given, "read_end": lambda _, end: (end, False)}
    copy = FunctionType(function.__code__, function.__globals__ | stand_ins)
    copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return copy(key, **arguments)


def _can_fail(fit: Relation, sampler: Sampler) -> bool:
    """Whether any parameters within their intervals break a rule."""
    corner = (pick(sampler.inputs[name].closed()) for name, pick in fit.hardest.items())  # type: ignore[union-attr]
    return not fit.holds(NUMBERS, *corner)


def _draw(function: Any, key: Variable, **arguments: Any) -> Plan:
    sampler, _, size, options, *values = _traced(function, key, arguments)
    own = key.kind if isinstance(key.kind, Stream) else Settings()
    options = {"validate": own.validate, "size": size, **options}
    _, asked, validate = _settings(options.pop("dtype", None), **options)
    dtype = result_dtype(sampler.values, Settings(None, own.float_dtype), {"dtype": asked}, {})
    if dtype in dtypes.HALVES:
        raise TypeError(f"Numba has no {dtype}")
    result, precision = getattr(types, dtype), sampler.precision(dtype, True)
    inputs = dict(zip(sampler.inputs, values, strict=True))
    if sampler.values == "integer":
        inputs["endpoint"] = arguments.get("endpoint", False)
    for name, value in inputs.items():
        _require(name, value, (types.Integer, types.Float, types.Boolean), "one number")
    least, most = (0, 0) if sampler.values == "float" else map(int, dtypes.limits(dtype))
    top = min(most, 2**63 - 1)
    fit = sampler.fits and sampler.fits(top)

    def operands(site: Site) -> list[Any]:
        if sampler.values == "integer":
            # The last value fits 64 bits, where the end may not.
            builder, is_closed = site.builder, site.cast(inputs["endpoint"], types.boolean)
            gap = builder.zext(builder.not_(is_closed), WIDE)
            last = builder.sub(site.wide(inputs["high"]), gap)
            bounds = site.whole(inputs["low"], least, most), site.within(last, least, most)
            return [*bounds, I64(1), I64(least), I64(most)]
        return [
            site.whole(inputs[name], rule.low, rule.high)
            if rule.whole
            else site.real(inputs[name], rule.closed(), precision)
            for name, rule in sampler.inputs.items()
        ]

    def emit(site: Site) -> Any:
        context, builder, words, given = site.context, site.builder, site.key(key), operands(site)
        if validate and fit and _can_fail(fit, sampler):
            # The rule may divide by a parameter that is out of its range.
            reals = [site.cast(inputs[name], types.float64) for name in fit.hardest]
            reals = [builder.select(site.is_good, x, x.type(0.5)) for x in reals]
            signature = types.boolean(types.Module(np), *[types.float64] * len(reals))
            reals = [context.get_dummy_value(), *reals]
            site.require(context.compile_internal(builder, fit.holds, signature, reals))
        slots = site.call(f"{sampler.kernel}/{precision}", words, given)
        computed, mark = (result, np.nan) if sampler.values == "float" else (types.int64, -1)
        value = site.read(slots, computed)
        if sampler.values == "count":
            # Of the counts that the dtype cannot hold, those with no rule against them saturate.
            fits = builder.icmp_unsigned("<=", value, I64(top))
            value = builder.select(fits, value, I64(top))
            if sampler.fits:
                site.require(fits)
        if validate:
            site.check(dtype=dtype)
        value = builder.select(site.is_good, value, value.type(mark))
        return context.cast(builder, value, computed, result)

    return result, emit


_PLANNERS: dict[Any, Any] = {fold_in: _fold_in, split: _split, Generator.from_key: _from_key}


def _is_element_wise(function: Any) -> bool:
    used = map(function.__globals__.get, function.__code__.co_names)
    return any(isinstance(x, Sampler) and not x.cores for x in used)


def _argument(name: str, kind: Any) -> Any:
    """An argument's value if its type gives it. A number is a Variable even then."""
    if isinstance(kind, types.StringLiteral | types.BooleanLiteral):
        return kind.literal_value
    if isinstance(kind, types.DTypeSpec):
        return str(kind.dtype)
    if isinstance(kind, types.Function) and kind.typing_key in (bool, int, float):
        return kind.typing_key
    return None if kind == types.none else Variable(name, kind)


def _plan(function: Any, kinds: Mapping[str, Any]) -> tuple[Plan, dict[str, Any]]:
    """The plan of a call, and its arguments."""
    planner = _PLANNERS.get(function)
    given = {
        x: _argument(x, kind) for x, kind in kinds.items() if not isinstance(kind, types.Omitted)
    }
    key = kinds["key"]
    if not is_key(key) and (planner or not isinstance(key, Stream)):
        raise TypeError(
            f"key must be one key of 4 uint32 or int32 words in compiled code, got {key}"
        )
    return (planner or partial(_draw, function))(**given), given


@cache
def _template(function: Any) -> Any:
    """What Numba types a function's calls with, also as a method of a generator."""
    label = f"aapi_random.{function.__name__}"
    is_known = function in _PLANNERS or (
        function.__name__ in SAMPLERS and _is_element_wise(function)
    )

    class Template(templates.AbstractTemplate):
        key, prefer_literal, this = label, True, None

        def generic(self, args: Any, kws: Any) -> Any:
            if not is_known:
                raise TypingError(
                    f"{label} cannot be compiled. Compiled code can call "
                    "fold_in, split, Generator.from_key, and the samplers of single numbers"
                )
            own: list[Any] = [self.this] if self.this else []
            signature = inspect.signature(function)
            try:
                given = signature.bind(*own, *args, **kws).arguments
                kinds = {
                    name: given[name] if name in given else types.Omitted(x.default)
                    for name, x in signature.parameters.items()
                }
                (result, _), _ = _plan(function, kinds)
                if function is split and not _unpacks_each_split(self.context):
                    result = KEYS
                address("split")  # An install without kernels says so now.
            except (TypeError, ValueError, ImportError) as error:
                raise TypingError(str(error)) from None
            # Numba cannot fold keyword-only arguments.
            plain = [x.replace(kind=x.POSITIONAL_OR_KEYWORD) for x in signature.parameters.values()]
            pysig = inspect.Signature(plain[len(own) :])
            return templates.Signature(result, [*kinds.values()][len(own) :], self.this, pysig)

    @lower_builtin(label, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = dict(zip(inspect.signature(function).parameters, signature.args, strict=True))
        (_, emit), given = _plan(function, kinds)
        values = dict(zip(kinds, values, strict=True))
        return emit(Site(context, builder, signature.return_type, function, given, values))

    return Template


@cache
def declare(public: Any) -> None:
    """Tell Numba of one of our functions or classes."""
    kind = GENERATOR_CLASS if public is Generator else types.Function(_template(public))
    if public is Generator or not isinstance(public, type):
        templates.infer_global(public, kind)
        cpu_target.typing_context.refresh()
        cpu_target.target_context.refresh()


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):
    key = Stream

    def generic_resolve(self, stream: Any, name: str) -> Any:
        function = name in SAMPLERS and inspect.unwrap(getattr(Generator, name))
        return types.BoundFunction(_template(function), stream) if function else None


@templates.infer_getattr
class _ClassMethods(templates.AttributeTemplate):
    key = GENERATOR_CLASS

    def resolve_from_key(self, _: Any) -> Any:
        return types.Function(_template(Generator.from_key))

    def resolve___call__(self, _: Any) -> Any:
        raise TypingError("compiled code makes a generator with Generator.from_key(key)")


@lower_getattr(GENERATOR_CLASS, "from_key")
def _get_from_key(context: Any, *_: Any) -> Any:
    return context.get_dummy_value()


@lower_cast(types.Array, Key)
def _to_key(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    key = Variable("key", kind)
    return Site(context, builder, KEY, split, {"key": key}, {"key": value}).key(key)
