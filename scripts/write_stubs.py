"""Writes the stubs through which type checkers and editors see the names that load at first use.

Run ``python scripts/write_stubs.py`` after adding a public name. It reads the checkout's registry
and imports nothing else, so it needs no build.
"""

import runpy
import textwrap
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "aapi_random"
HEAD = "# Written by scripts/write_stubs.py from _registry.py.\n# ruff: noqa\n# fmt: off\n"


def _exports(homes):
    by_module = {}
    for name, module in sorted(homes.items()):
        is_package = module == f"aapi_random.{name}"
        by_module.setdefault("aapi_random" if is_package else module, []).append(name)
    return "".join(
        f"from {module} import {', '.join(f'{name} as {name}' for name in names)}\n"
        for module, names in by_module.items()
    )


def stubs():
    """The text of each stub, by its path in the package."""
    registry = runpy.run_path(str(PACKAGE / "_registry.py"), run_name="aapi_random._registry")
    methods = "".join(
        f"    {', '.join(names)} = {', '.join(f'ar.{name}' for name in names)}\n"
        for names in map(str.split, textwrap.wrap(" ".join(sorted(registry["SAMPLERS"])), 40))
    )
    return {
        "__init__.pyi": f"{HEAD}{_exports(registry['TOP_LEVEL'])}__version__: str\n",
        "special/__init__.pyi": HEAD + _exports(registry["SPECIAL"]),
        "stats/__init__.pyi": HEAD + _exports(registry["STATS"]),
        "_random/methods.pyi": (
            f'{HEAD}# mypy: disable-error-code="assignment"\n'
            "import numpy as np\nimport aapi_random as ar\n"
            f"class GeneratorMethods(np.random.Generator):\n{methods}"
        ),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        (PACKAGE / path).write_text(text)
