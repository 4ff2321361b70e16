"""The quick level sends work to every built-in kernel, in each way that a caller can."""

import re
from pathlib import Path

import pytest
from support.reach import KERNELS, is_on_cpu, sent_by_suite

import aapi_random as ar

ON_CPU = set(filter(is_on_cpu, KERNELS))


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    # These checks take the longest, and send no other kinds of input.
    spared = "*/distribution.*", "*/independence.*", "*/contract.any_layout", "*/float32/*"
    chosen = "--draws", "4096", "--exclude", *spared
    return sent_by_suite("cpu", tmp_path_factory.mktemp("reach"), *chosen)


def test_every_kernel_is_reached(sent):
    assert set(sent) == ON_CPU


def test_every_kernel_that_takes_arrays_gets_each_layout(sent):
    wanted = {"reversed", "strided", "broadcast"}
    assert {k: wanted - own for k, own in sent.items() if "array" in own and wanted - own} == {}


def test_every_draw_gets_a_batch_of_keys(sent):
    """The swaps of a shuffle are made in place, so vmap takes the order's kernel instead."""
    draws = {kernel for kernel in ON_CPU if KERNELS[kernel].kind == "draw"}
    assert {k for k in draws if "batch of keys" not in sent[k]} == {"arrangements/shuffle"}


def test_each_header_that_the_build_registers_is_a_kernel_that_the_library_asks_for():
    """A kernel that is missing from the operations' registry would escape the tests above."""
    root, built = Path(ar.__file__).parent / "kernels", set()
    for folder in "samplers", "densities", "special":
        for header in (root / folder).glob("*.h"):
            if re.search(f"(struct|using) {header.stem} ", header.read_text()):
                built.add(f"{folder}/{header.stem}")
    assert len(built) > 50
    assert built - {kernel.partition(".")[0] for kernel in ON_CPU} == set()
