"""The package's imports run one way, those at first use included, and its lists agree."""

import ast
import inspect
import re
import runpy
from fnmatch import fnmatchcase
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import aapi_random as ar
from aapi_random import _libraries, _loading, _registry
from aapi_random._engine.operation import OPERATIONS
from aapi_random.stats._base.distribution import Distribution

ROOT = Path(ar.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
    if "conformance" not in path.parts
}
# A module imports only from its own layer and from earlier ones. Its longest prefix places it.
LAYERS = [
    "_loading _registry typing",
    "plugin",
    "_arrays",
    "_libraries",
    "_engine",
    "_formulas",
    "special",
    "_random",
    "stats._base stats._adapters",
    "stats._shared",
    "stats._laws",
    "stats",
    "_arrangements _sequences",
    "_random.generator _random.version_1",
    "_transforms backends",
    "_first_release _numba",
    "",
]
# What each module loads by a name that it computes. The others spell out what they import.
COMPUTED = {
    "aapi_random": [*_registry.TOP_LEVEL.values(), *_loading.TRANSFORMS.values()],
    "aapi_random.special": _registry.SPECIAL.values(),
    "aapi_random.stats": _registry.STATS.values(),
    "aapi_random._random.generator": _registry.SAMPLERS.values(),
    "aapi_random._first_release": [
        *_registry.TOP_LEVEL.values(),
        *_registry.CLASSES.values(),
        "aapi_random._random.version_1",
    ],
    "aapi_random._libraries": [f"aapi_random._libraries.{name}" for name in _libraries._KNOWN],
    # These load only what their callers name, or other packages.
    "aapi_random._loading": [],
    "aapi_random._libraries.library": [],
}


def patterns(name):
    """The modules that an argument of ``import_module`` may name, with * for any text."""
    if isinstance(name, ast.Constant):
        return [name.value]
    if isinstance(name, ast.IfExp):
        return [*patterns(name.body), *patterns(name.orelse)]
    if isinstance(name, ast.JoinedStr):
        return ["".join(patterns(part)[0] for part in name.values)]
    return ["*"]


def imported_by(module, source):
    """The package's own modules that some source imports, at any depth and by any means."""
    package = module if MODULES[module].stem == "__init__" else module.rpartition(".")[0]
    found = set(COMPUTED.get(module, ()))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            named = (f"{origin}.{alias.name}" for alias in node.names)
            found.update(name if name in MODULES else origin for name in named)
        elif isinstance(node, ast.Call) and re.fullmatch(
            r"(importlib\.)?import_module|(_loading\.)?load|__import__", ast.unparse(node.func)
        ):
            for pattern in patterns(node.args[0]):
                if "*" not in pattern or module not in COMPUTED:
                    full = resolve_name(pattern, package)
                    found.update(name for name in MODULES if fnmatchcase(name, full))
    return found & MODULES.keys() - {module}


IMPORTS = {module: imported_by(module, path.read_text("utf-8")) for module, path in MODULES.items()}


def layer_of(module):
    name = module.removeprefix("aapi_random").removeprefix(".")
    places = [
        (len(prefix), number)
        for number, layer in enumerate(LAYERS)
        for prefix in layer.split(" ")
        if f"{name}.".startswith(f"{prefix}.")
    ]
    assert places, f"{module} is in no layer"
    return max(places)[1]


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    from .._transforms import torch",
        "def f():\n    import aapi_random._transforms.torch",
        "import_module(f'aapi_random._transforms.{name}')",
        "importlib.import_module('.._transforms.torch', __package__)",
        "load(name)",
    ],
)
def test_a_lazy_import_is_counted(source):
    assert "aapi_random._transforms.torch" in imported_by("aapi_random._engine.runner", source)


def test_there_is_no_import_circle():
    TopologicalSorter(IMPORTS).prepare()  # It raises CycleError, which lists the circle.
    assert "aapi_random._transforms.torch_compile" in IMPORTS["aapi_random._transforms.torch_hooks"]


def test_a_layer_imports_only_those_below_it():
    upward = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in names
        if layer_of(name) > layer_of(module)
    ]
    assert not upward, "\n".join(upward)


def test_the_engine_names_no_library():
    """Its comments and help texts may, but not its code or its messages."""
    naming = []
    for path in set(ROOT.glob("_engine/*.py")) - {ROOT / "_engine" / "docstrings.py"}:
        tree = ast.parse(path.read_text("utf-8"))
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""
        found = re.findall("(?i).*(?:torch|dynamo|jax|dask|cubed|cupy|dpnp).*", ast.unparse(tree))
        naming += [f"{path.name}: {line.strip()}" for line in found]
    assert not naming, "\n".join(naming)


def test_the_registry_has_every_law_and_sampler():
    for module in (name for name in MODULES if name.startswith("aapi_random.stats._laws.")):
        source = ast.parse(MODULES[module].read_text("utf-8"))
        for node in source.body:
            if isinstance(node, ast.ClassDef) and "Example:" in (ast.get_docstring(node) or ""):
                assert _registry.CLASSES.get(node.name) == module, "name the file after its class"
            elif "public" in map(ast.unparse, getattr(node, "decorator_list", ())):
                assert _registry.SAMPLERS.get(node.name) == module
    for name, module in _registry.CLASSES.items():
        assert issubclass(getattr(import_module(module), name), Distribution)


def test_the_stubs_follow_the_registry():
    script = Path(__file__).parents[2] / "scripts" / "write_stubs.py"
    for path, text in runpy.run_path(str(script))["stubs"]().items():
        assert (ROOT / path).read_text("utf-8") == text, "run python scripts/write_stubs.py"


def test_each_sampler_is_a_method_and_each_kernel_has_an_operation():
    for name in _registry.SAMPLERS:
        assert inspect.unwrap(getattr(ar.Generator, name)) is getattr(ar, name)
    named = {operation.kernel.partition(".")[0] for operation in OPERATIONS.values()}
    headers = list(ROOT.glob("kernels/samplers/*.h"))
    assert len(headers) > 30
    assert {f"samplers/{path.stem}" for path in headers} <= named
