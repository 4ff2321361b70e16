"""Writes the C++ of the methods that each law lists in ``_compiled``, into the given folder.

The CPU's backend runs such a kernel in place of the tile evaluator, with the same bits. A kernel's
name is a digest of its program, so a stale one is never used.
"""

import sys
from importlib import import_module, util
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The parts compile side by side, and each spends a few seconds on the same headers.
PARTS = 2


def import_sources():
    """Tracing needs no native code, so the stand-in for an install without any takes its place."""
    sys.path.insert(0, str(ROOT))
    sys.meta_path[:] = [own for own in sys.meta_path if "editable" not in type(own).__module__]
    name = "aapi_random._engine._native"
    spec = util.spec_from_file_location(name, ROOT / "aapi_random" / "_engine" / "uncompiled.py")
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    import_module("aapi_random._loading").load_all()


def tasks(law, entry):
    """What an entry of ``_compiled`` stands for.

    A value is compiled for both precisions. Its "_vjp" and "_slopes" are for training, in float32.
    The densities that plugins of version 1 know also get their whole gradient in float64.
    """
    method, _, kind = entry.partition("_")
    operation = law._divergence_from(law).operation if method == "kl" else law._operation(method)
    inputs = dict.fromkeys(operation.inputs)
    if not kind:
        return [operation.task(dtype, inputs) for dtype in ("float64", "float32")]
    whole = {name for name, domain in law.domains.items() if domain.whole}
    real = [(i, name) for i, name in enumerate(inputs) if name.removeprefix("other ") not in whole]
    every = tuple(i for i, name in real if name != "x" or not law._is_discrete)
    own = tuple(i for i, name in real if name in law.domains)
    if kind == "slopes":
        wanted = {(0, *(i + 1 for i in numbers)) for numbers in (own, every)}
        return [operation.with_slopes().task("float32", inputs, outputs=own) for own in wanted]
    wanted = {("float32", own), ("float32", every), *[("float64", every)] * law._has_request}
    return [operation.derivative.task(dtype, inputs, outputs=own) for dtype, own in wanted]


def source(programs):
    from aapi_random._formulas.cpp_text import definition, headers, type_name

    lines = ['#include "map.h"']
    for name, program in programs:
        own = f"ar::{type_name(program)}"
        lines += [*(f'#include "{header}"' for header in headers(program)), definition(program)]
        lines.append(
            f"static const bool added_{name.partition('/')[2]} = "
            f'ar::maps::register_kernel<{own}, {own}, {own}::Real, {own}::Real>("{name}");'
        )
    return "\n".join(lines) + "\n"


def main(folder):
    import_sources()
    from aapi_random.stats._base.registry import LAWS

    listed = (task for law in LAWS.values() for own in law._compiled for task in tasks(law, own))
    made = (task.operation.program(task, has_float64=True) for task in listed)
    programs = sorted({own.kernel: own for own in made}.items())
    texts = {folder / f"part_{i}.cpp": source(programs[i::PARTS]) for i in range(PARTS)}
    folder.mkdir(exist_ok=True)
    for path in set(folder.iterdir()) - texts.keys():
        path.unlink()
    for path, text in texts.items():
        if not path.exists() or path.read_text() != text:  # An unchanged file keeps its object.
            path.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
