"""The conformance suite also reaches the kernels that only a device has."""

from support.reach import KERNELS, is_on_cpu, sent_by_suite


def test_the_kernels_without_a_twin_on_the_cpu_are_reached(tmp_path):
    own = {kernel for kernel in KERNELS if not is_on_cpu(kernel)}
    operations = sorted({KERNELS[kernel].name for kernel in own})
    chosen = "--device", "cuda", "--checks", "known_answers", "--operations", *operations
    assert own <= set(sent_by_suite("cuda", tmp_path, *chosen))
