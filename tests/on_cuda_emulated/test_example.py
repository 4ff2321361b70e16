"""The example that fits a gamma mixture, on the CUDA kernels."""

from support.example import check_example


def test_recovers_the_parameters(tmp_path):
    check_example("cuda", "cuda", tmp_path)
