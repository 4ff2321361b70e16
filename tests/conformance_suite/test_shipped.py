"""The shipped suite keeps to public names, and its data is what its scripts make."""

import ast
import json
from pathlib import Path

import mpmath
import pytest
from aapi_random.conformance._cases.scores import DENSITIES, stored_values
from aapi_random.conformance._data import make_known_answers, make_reference_values, read_lines

import aapi_random as ar
from aapi_random import conformance


def test_it_uses_only_public_names():
    root = Path(conformance.__file__).parent
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert node.level <= len(path.relative_to(root).parts), path
                assert not (node.module or "").startswith("aapi_random"), path
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "ar":
                assert node.attr in [*ar.__all__, "__version__"], path


def test_the_known_answers_are_what_the_script_makes():
    assert list(make_known_answers.lines()) == read_lines("known_answers.txt")


@pytest.mark.parametrize("case", DENSITIES, ids=lambda case: case.name)
def test_a_stored_density_is_what_the_script_makes(case):
    """The whole file takes half a minute to make."""
    stored = stored_values(case.name, "float64")[-1]
    names, point = zip(*stored["inputs"].items(), strict=True)
    with mpmath.workdps(120):
        made = make_reference_values._density(case.name.removeprefix("stats."), names, point)
    assert json.loads(json.dumps(made)) == stored
