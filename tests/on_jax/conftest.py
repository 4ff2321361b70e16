import jax
import pytest

jax.config.update("jax_num_cpu_devices", 4)


@pytest.fixture(params=[32, 64])
def bits(request):
    """Runs a test without and with JAX's 64-bit types."""
    with jax.enable_x64(request.param == 64):
        yield request.param


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield
