"""The example plugin installs, is chosen through its entry point, and passes the suite."""

import ast
import json
import shutil
import sys
from pathlib import Path

import pytest
from support.suite import run_python, run_suite

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    source = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("source") / "plugin")
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    done = run_python(site, "-m", "pip", "install", *offline, "--target", site, source)
    assert done.returncode == 0, done.stderr
    return site


def test_it_is_chosen_unasked_and_leaves_the_rest_to_others(site):
    program = """
import aapi_random as ar
with ar.record_backends() as served:
    ar.random(ar.key(1)), ar.uniform(ar.key(1)), ar.normal(ar.key(1))
print(*(call.backend for call in served))
"""
    done = run_python(site, "-c", program)
    assert done.stdout.split() == ["example", "example", "cpu"], done.stderr


def test_it_passes_the_suite(site):
    chosen = ["--backend", "example", "--operations", "random", "uniform"]
    done = run_suite(site, *chosen, "--report", "report.json")
    assert done.returncode == 0, done.stdout + done.stderr
    for result in json.loads((site / "report.json").read_text())["results"]:
        is_served = result["dtype"] in ("float32", "float64")
        expected = {"example" if is_served else "cpu"}
        if result["check"] == "batches.indices":  # The plugin does not ask for such regions.
            assert set(result["served"]) == expected | {"cpu"}, result
        else:
            assert set(result["served"]) <= expected, result


def test_it_imports_only_the_protocol():
    tree = ast.parse((EXAMPLE / "aapi_random_example.py").read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert modules - sys.stdlib_module_names == {"numpy", "aapi_random.plugin"}
