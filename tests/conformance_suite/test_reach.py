"""The quick level sends work to every built-in kernel, in each way that a caller can."""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from support.reach import KERNELS, sent_by_suite

import aapi_random as ar
from aapi_random._engine.operation import OPERATIONS
from aapi_random._formulas.program import Program


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    # These checks take the longest, and send no other kinds of input.
    spared = "*/distribution.*", "*/independence.*", "*/contract.any_layout", "*/float32/*"
    spared += "*/summaries.*", "*/moments.derived", "*/combinators.*", "*/matrices.*"
    chosen = "--draws", "4096", "--exclude", *spared
    return sent_by_suite("cpu", tmp_path_factory.mktemp("reach"), *chosen)


def steps_run_as(kernel):
    made = OPERATIONS[kernel.partition("/")[2]]._made.values()
    return [step for own in made if isinstance(own, Program) for step in own.steps]


def test_every_header_is_reached_by_a_launch_or_by_a_program_that_calls_it(sent):
    root, built = Path(ar.__file__).parent / "kernels", set()
    for folder in "samplers", "special":
        for header in (root / folder).glob("*.h"):
            if re.search(f"(struct|using) {header.stem} ", header.read_text()):
                built.add(f"{folder}/{header.stem}")
    steps = (step for kernel in sent if kernel not in KERNELS for step in steps_run_as(kernel))
    called = {step.value.operation.kernel for step in steps if step.op == "call"}
    assert {"samplers/gamma", "special/normal_tail", "special/gamma_velocity"} < built
    assert built - {kernel.partition(".")[0] for kernel in {*sent, *called}} == set()


def test_every_kernel_that_takes_arrays_gets_each_layout(sent):
    """All generated kernels read their operands through one driver, so they count as one."""
    kinds = defaultdict(set)
    for kernel, own in sent.items():
        kinds[kernel if kernel in KERNELS else "generated"] |= own
    del kinds["samplers/quasi/sobol"]  # Its only array is the library's own table.
    wanted = {"reversed", "strided", "broadcast"}
    assert "array" in kinds["generated"]
    assert {k: wanted - own for k, own in kinds.items() if "array" in own and wanted - own} == {}


def test_every_draw_gets_a_batch_of_keys(sent):
    """The swaps of a shuffle are made in place, so vmap takes the order's kernel instead."""
    draws = {kernel for kernel, own in KERNELS.items() if own.kind == "draw"}
    assert {k for k in draws if "batch of keys" not in sent[k]} == {"arrangements/shuffle"}
