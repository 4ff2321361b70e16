"""The help for the arguments, results and errors that many functions and classes share."""

import re
from collections.abc import Iterable
from inspect import cleandoc
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_SHARED = {
    "key": "A key from ``key``, ``split`` or ``fold_in``, or one of JAX's. The axes of an array\n"
    "of keys lead the result's. As a method of a ``Generator``, the function takes no key.",
    "size": "The result's shape, which the parameters must broadcast to. The default is theirs.",
    "dtype": "The result's. The default is that of ``like`` or ``out``, or else the library's own.",
    "out": "A writable array, of any strides, to fill and return.",
    "like": "An array whose library, device, shape and dtype the result follows.",
    "xp": "The Array API namespace of the result. The default is that of the parameters.",
    "device": 'Such as "cpu", "cuda:1" or "sycl", or one of the devices of ``xp``.',
    "validate": "If False, a bad parameter gives NaN (-1 for a drawn count) rather than an error,\n"
    "and nothing waits for a device.",
    "region": "Slices, integers or integer arrays that index ``size`` as in NumPy. Only that part\n"
    "is drawn, with its values in the whole draw.",
    "chunks": "Those of a Dask result. No value depends on them.",
    "x": "The points, which broadcast against the parameters.",
    "q": "Probabilities, which broadcast against the parameters.",
    "log_q": "Logarithms of probabilities, which broadcast against the parameters.",
    "cotangent": "Broadcasts to the shape of the values. A point outside the support adds nothing.",
    "wrt": 'The names wanted. The default is "x" and each real parameter.',
}
_GRADIENTS = "The gradients by name, each summed to its own input's shape."
_RETURNS = "The draws, as floats."
_RAISES = "ValueError: A parameter is NaN or out of its range, or the shapes do not broadcast."
_COUNT_RAISES = "\n        It is also raised if a count might not fit the dtype."
_ARGUMENTS = re.compile(r"^Args:\n((?:    .*\n)+)", re.MULTILINE)
_ENTRY = re.compile(r"^    (\w+):.*\n(?:        .*\n)*", re.MULTILINE)
_LATER_SECTION = re.compile(r"^(?=(?:Returns|Raises|Example):$)|\Z", re.MULTILINE)


def with_shared_arguments(docstring: str | None, names: Iterable[str]) -> str:
    """A docstring whose Args also has those of these arguments that it leaves out.

    It also gets the usual result and error of such a function, unless it has its own.
    """
    text, names = cleandoc(docstring or "") + "\n", list(names)
    if "validate" in names and "\nRaises:" not in text:
        raises = _RAISES + _COUNT_RAISES * ("Returns:\n    Counts" in text)
        text = text.replace("\nExample:", f"\nRaises:\n    {raises}\n\nExample:", 1)
    if {"size", "wrt"} & {*names} and "\nReturns:" not in text:
        returns = f"\nReturns:\n    {_GRADIENTS if 'wrt' in names else _RETURNS}\n"
        text = re.sub("(?=\n(Raises|Example):)", returns, text, count=1)
    section = _ARGUMENTS.search(text)
    entries = {entry[1]: entry[0] for entry in _ENTRY.finditer(section[1] if section else "")}
    listed = "".join(
        entries.get(name) or f"    {name}: " + _SHARED[name].replace("\n", "\n        ") + "\n"
        for name in names
        if name in entries or name in _SHARED
    )
    if section:
        return text[: section.start(1)] + listed + text[section.end() :]
    return _LATER_SECTION.sub(lambda _: f"\nArgs:\n{listed}\n", text, 1).replace("\n\n\n", "\n\n")


def with_shared_help(cls: Class) -> Class:
    """Complete the docstrings of a class's methods that take points or probabilities."""
    for name, method in vars(cls).items():
        points = {"x", "q", "log_q"} & getattr(method, "__annotations__", {}).keys()
        if points and not name.startswith("_"):
            method.__doc__ = with_shared_arguments(method.__doc__, method.__annotations__)
    return cls
