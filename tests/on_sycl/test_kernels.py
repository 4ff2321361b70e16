"""Map kernels on a SYCL device. test_gpu_compilers.py compiles them all."""

import dpnp
import pytest
from support.device_kernels import check_bits, shared_out
from support.device_sampling import Target


@pytest.mark.parametrize(("kernel", "dtype"), shared_out())
def test_a_map_has_the_bits_of_the_cpu(kernel, dtype):
    check_bits(Target("sycl", dpnp.asarray, dpnp.asnumpy), kernel, dtype)
