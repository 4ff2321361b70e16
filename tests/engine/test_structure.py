"""The package's imports form no circle, and its lists of operations agree."""

import ast
import inspect
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import aapi_random as ar
from aapi_random import _arrangements
from aapi_random._engine.operation import OPERATIONS
from aapi_random.stats import _laws

ROOT = Path(ar.__file__).parent
LAYERS = ["plugin", "_arrays", "_libraries", "_engine", "_formulas"]
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
    if "conformance" not in path.parts
}


def imported_by(module):
    """The package's own modules that one imports as it loads."""
    path = MODULES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    found = set()
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            named = (f"{source}.{alias.name}" for alias in node.names)
            found.update(name if name in MODULES else source for name in named)
    return found & MODULES.keys() - {module}


def test_there_is_no_import_circle():
    order = TopologicalSorter({module: imported_by(module) for module in MODULES}).static_order()
    assert set(order) == MODULES.keys()


def test_a_layer_imports_only_those_below_it():
    for module in MODULES:
        if (layer := f"{module}.".split(".")[1]) in LAYERS:
            used = {name.split(".")[1] for name in imported_by(module)}
            assert used <= set(LAYERS[: LAYERS.index(layer) + 1]), module


def test_each_sampler_is_a_method_and_each_kernel_has_an_operation():
    for name in (*_laws.__all__, *_arrangements.__all__):
        assert inspect.unwrap(getattr(ar.Generator, name)) is getattr(ar, name)
    named = {operation.kernel.partition(".")[0] for operation in OPERATIONS.values()}
    headers = [*ROOT.glob("kernels/samplers/*.h"), *ROOT.glob("kernels/densities/*.h")]
    assert len(headers) > 40
    assert {f"{path.parent.name}/{path.stem}" for path in headers} <= named
