import pytest
import torch
from support.processes import run_python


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


@pytest.fixture
def exported(tmp_path):
    """Saves a module, and gives what another process prints for it after these imports."""

    def run(module, x, imports):
        path = str(tmp_path / "model.pt2")
        torch.export.save(torch.export.export(module, (x,)), path)
        return run_python(
            f"import torch, {imports}\n"
            "ar.normal(ar.key(0), torch.ones(1, requires_grad=True))\n"
            f"print(torch.export.load({path!r}).module()(torch.tensor({x.tolist()})).tolist())"
        )

    return run
