"""The tables of docs/classes.md have every class, with the arguments that it takes."""

import inspect
import math
import os
import re
from pathlib import Path

import pytest

import aapi_random as ar

pytestmark = pytest.mark.skipif("MANUAL_LIBRARY" in os.environ, reason="needs no other library")

PAGE = (Path(__file__).parents[2] / "docs" / "classes.md").read_text("utf-8")
LISTED = re.findall(r"^\| `(\w+)\((.*?)\)` \|", PAGE, re.M)
BASES = {"Distribution", "Continuous", "Discrete"}


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return [(x.name, x.kind, x.default) for x in parameters]


def test_each_class_is_listed_once():
    members = {name: getattr(ar.stats, name) for name in set(ar.stats.__all__) - BASES}
    classes = {name: x for name, x in members.items() if inspect.isclass(x)}
    laws = [name for name, x in classes.items() if issubclass(x, ar.stats.Distribution)]
    assert sorted(name for name, _ in LISTED) == sorted(laws)


@pytest.mark.parametrize(("name", "listed"), LISTED, ids=[name for name, _ in LISTED])
def test_the_arguments(name, listed):
    keywords = "validate=True" if "*" in listed else "*, validate=True"
    as_listed = eval(f"lambda {listed}, {keywords}: None", {"inf": math.inf})
    assert arguments(as_listed) == arguments(getattr(ar.stats, name))
