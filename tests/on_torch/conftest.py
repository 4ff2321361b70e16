import pytest
import torch


@pytest.fixture
def compiled():
    """Compiles a function as one graph, and counts the graphs."""
    from torch._dynamo.testing import CompileCounterWithBackend

    def compile(function, backend="aot_eager", **options):
        counter = CompileCounterWithBackend(backend)
        result = torch.compile(function, backend=counter, **{"fullgraph": True, **options})
        result.counter = counter
        return result

    yield compile
    torch.compiler.reset()
