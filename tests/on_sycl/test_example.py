"""The example that fits a gamma mixture, on the SYCL kernels."""

from support.example import check_example


def test_recovers_the_parameters(tmp_path):
    check_example("sycl", "sycl", tmp_path)
