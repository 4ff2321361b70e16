"""Each public docstring has the sections that apply to it, and its example runs."""

import doctest
import inspect
import os
import re

import numpy as np
import pytest

import aapi_random as ar
from aapi_random import _registry

pytestmark = pytest.mark.skipif("MANUAL_LIBRARY" in os.environ, reason="needs no other library")

# These refuse nothing.
NEVER_RAISE = {"get_include", "operations", "record_backends"}


def own_methods(kind):
    """The public methods that this package gives a class, each under its defining class."""
    named = inspect.getmembers(kind, inspect.isroutine)
    # A formula is what a subclass states, and no method for users to call.
    members = (x for name, x in named if name[0] != "_" and not name.endswith("_formula"))
    is_ours = lambda x: (getattr(x, "__module__", None) or "").startswith("aapi_random")  # noqa: E731
    return {x.__qualname__: x for x in members if is_ours(x) and "." in x.__qualname__}


CLASSES = {name: getattr(ar.stats, name) for name in _registry.CLASSES}
BASES = {name: getattr(ar.stats, name) for name in ar.stats.__all__ if name not in CLASSES}
TOP_LEVEL = {name: x for name in ar.__all__ if callable(x := getattr(ar, name))} | CLASSES
METHODS = {
    name: method
    for kind in (ar.Generator, *CLASSES.values())
    for name, method in own_methods(kind).items()
}
PUBLIC = TOP_LEVEL | METHODS
PROTOCOL = {name: x for name in ar.plugin.__all__ if inspect.isclass(x := getattr(ar.plugin, name))}
# A base class needs help, but may leave its example to the others.
WITH_EXAMPLES = {name: x for name, x in BASES.items() if ">>>" in x.__doc__}


def sections(member):
    found = re.findall(r"^(\w+):\n((?:(?:    .*)?\n)+)", inspect.getdoc(member) + "\n", re.M)
    return dict(found)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_sections(name):
    member = PUBLIC[name]
    signature, found = inspect.signature(member), sections(member)
    arguments = [label for label in signature.parameters if label != "self"]
    described = re.findall(r"^    \**(\w+):", found.get("Args", ""), re.M)
    assert sorted(described) == sorted(arguments)
    returns = inspect.unwrap(member).__annotations__.get("return")
    wanted = {"Example"}
    wanted |= {"Returns"} if returns and not inspect.isclass(member) else set()
    wanted |= {"Raises"} if name in TOP_LEVEL and name not in NEVER_RAISE else set()
    assert wanted <= {"Returns" if title == "Yields" else title for title in found}


@pytest.mark.parametrize("name", PUBLIC | PROTOCOL | WITH_EXAMPLES)
def test_the_example(name, set_threads):
    text, report = inspect.getdoc((PUBLIC | PROTOCOL | WITH_EXAMPLES)[name]), []
    test = doctest.DocTestParser().get_doctest(text, {"ar": ar, "np": np}, name, None, None)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(
        test, out=report.append
    )
    assert result.attempted
    assert not result.failed, "".join(report)


def test_properties_have_their_own_help():
    for kind in ar.Generator, *CLASSES.values():
        for name, member in inspect.getmembers(kind, lambda x: isinstance(x, property)):
            assert name[0] == "_" or member.__doc__, (kind, name)
