"""The shipped suite keeps to public names, and its data is what its scripts make."""

import ast
import inspect
import json
from pathlib import Path

import mpmath
import pytest
from support.distributions import COMBINATORS

import aapi_random as ar
from aapi_random import conformance
from aapi_random._registry import CLASSES
from aapi_random.conformance._cases.distributions import DISTRIBUTIONS, OTHER_FORMS, in_each_form
from aapi_random.conformance._cases.scores import stored_values
from aapi_random.conformance._checks import matrices
from aapi_random.conformance._data import (
    make_known_answers,
    make_reference_values,
    read_lines,
    tails,
)


def test_it_uses_only_public_names():
    root = Path(conformance.__file__).parent
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert node.level <= len(path.relative_to(root).parts), path
                assert not (node.module or "").startswith("aapi_random"), path
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "ar":
                assert node.attr in [*ar.__all__, "__version__"], path


def test_each_form_of_a_class_s_parameters_has_a_case():
    forms = {
        (name, keyword)
        for name in CLASSES.keys() - COMBINATORS
        for keyword, own in inspect.signature(getattr(ar.stats, name)).parameters.items()
        if own.kind is own.KEYWORD_ONLY and keyword != "validate"
    }
    assert forms == {
        (case.class_name, case.form) for case in (*OTHER_FORMS, *matrices.CASES) if case.form
    }


def test_the_known_answers_are_what_the_script_makes():
    assert list(make_known_answers.lines()) == read_lines("known_answers.txt")


@pytest.mark.parametrize("case", in_each_form(DISTRIBUTIONS), ids=lambda case: case.law_name)
def test_a_stored_point_is_what_the_script_makes(case):
    """The whole file takes some twenty seconds to make."""
    stored = stored_values(case.stored_name, "float64")[2]
    with mpmath.workdps(make_reference_values.DIGITS):
        made = make_reference_values.at_point(case, list(stored["inputs"].values()))
    assert json.loads(json.dumps(made)) == stored


@pytest.mark.parametrize("x", [1e-300, 1e-200, 1e-60, 0.5, 1e200])
def test_the_scripts_differences_hold_for_inputs_of_any_size(x):
    (pareto,) = (case for case in DISTRIBUTIONS if case.class_name == "Pareto")
    with mpmath.workdps(make_reference_values.DIGITS):
        made = make_reference_values.at_point(pareto, [1.5, 0.7, x])
    assert made["gradients"]["x"] == pytest.approx(-2.5 / (0.7 + x), rel=1e-15, abs=0)


@pytest.mark.parametrize(("a", "b"), [(0.01, 7.5), (40, 0.5), (1200, 1500)])
@pytest.mark.parametrize("x", [0.125, 0.4375, 0.875])
def test_the_scripts_own_tails_are_those_of_mpmath(a, b, x):
    with mpmath.workdps(60):
        a, b, x = map(mpmath.mpf, (a, b, x))
        y, regular = 2 * a * x, {"regularized": True}
        beta = mpmath.betainc(a, b, 0, x, **regular), mpmath.betainc(b, a, 0, 1 - x, **regular)
        gamma = mpmath.gammainc(a, 0, y, **regular), mpmath.gammainc(a, y, **regular)
        found = *tails.beta(a, b, x / (1 - x)), *tails.gamma(a, y)
        assert all(abs(f / e - 1) < 1e-20 for f, e in zip(found, beta + gamma, strict=True))
