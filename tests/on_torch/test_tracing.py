"""The registered operators, and what records them without torch.compile."""

import subprocess
import sys

import pytest
import torch
from support import libraries as cases
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.flop_counter import FlopCounterMode

import aapi_random as ar

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore::torch.jit.TracerWarning"
)

KEY, OTHER_KEY = torch.tensor(ar.key(7)), torch.tensor(ar.key(8))


def program(key, x):
    drawn = ar.normal(ar.fold_in(key, 3), x, 2.0) + ar.gamma(ar.key(5), [2.5], like=x)
    return ar.logsumexp(ar.stats.Normal(x, 3.0).logpdf(ar.permutation(key, drawn)))


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, key, x):
        return self.function(key, x)


def exported(function, strict=False):
    shapes = None, {0: torch.export.Dim.DYNAMIC}
    arguments = KEY, torch.ones(5)
    return torch.export.export(Module(function), arguments, dynamic_shapes=shapes, strict=strict)


RECORDERS = {
    "export": lambda f: exported(f).module(),
    "strict export": lambda f: exported(f, strict=True).module(),
    "make_fx": lambda f: make_fx(f)(KEY, torch.ones(7)),
    "symbolic make_fx": lambda f: make_fx(f, tracing_mode="symbolic")(KEY, torch.ones(5)),
}
each_recorder = pytest.mark.parametrize("record", RECORDERS.values(), ids=RECORDERS)


@each_recorder
def test_a_recorded_program_follows_its_inputs(record):
    x = torch.rand(7, requires_grad=True)
    program(KEY, x.detach())  # An eager call's plan must not serve the trace.
    found, expected = record(program)(OTHER_KEY, x), program(OTHER_KEY, x)
    assert torch.equal(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, x), torch.autograd.grad(expected, x))


def test_an_exported_program_runs_in_another_process(tmp_path):
    def saved(key, x):
        return ar.logsumexp(ar.stats.Normal(x, 3.0).logpdf(ar.gamma(key, [2.5], like=x)))

    # torch 2.11 cannot save a program with a uint32 input.
    arguments = KEY.view(torch.int32), torch.ones(7)
    torch.export.save(torch.export.export(Module(saved), arguments), tmp_path / "program.pt2")
    script = """import torch, aapi_random as ar
ar.random(ar.key(0), xp=torch, device="meta")
key = torch.tensor(ar.key(8)).view(torch.int32)
print(torch.export.load("program.pt2").module()(key, torch.ones(7)).item())"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == saved(OTHER_KEY, torch.ones(7)).item()


@pytest.mark.parametrize(
    "record",
    [*RECORDERS.values(), lambda f: torch.jit.trace(f, (KEY, torch.ones(3)))],
    ids=[*RECORDERS, "jit.trace"],
)
def test_a_generator_is_never_frozen(record):
    rng = ar.Generator(7)
    rng.normal(torch.ones(3)), rng.normal()
    with pytest.raises(Exception, match="would freeze"):
        record(lambda key, x: rng.normal(x))
    with pytest.raises(Exception, match=r"would freeze|only calls that give tensors"):
        record(lambda key, x: x + rng.normal())
    assert rng.state["calls"] == 2


@pytest.mark.parametrize("function", [ar.logsumexp, lambda x: ar.normal(ar.key(7), like=x)])
def test_jit_trace_is_refused(function):
    function(torch.ones(3))
    with pytest.raises(NotImplementedError, match=r"Use torch\.export"):
        torch.jit.trace(function, torch.ones(3))


def test_the_operators_pass_opcheck():
    def calls(key, x):
        rows = x.softmax(1)
        return (
            program(key, x),
            ar.logsumexp(x.T, 0, x.T, return_sign=True),
            ar.multinomial(key, 9, rows.detach()),
            ar.choice(key, 3, 2, replace=False, p=rows[0].detach()),
            torch.vmap(lambda key: ar.uniform(key, -x))(ar.split(key)),
        )

    class Checker(torch.fx.Interpreter):
        checked = 0

        def call_function(self, target, arguments, keywords):
            if target is torch.ops.aapi_random.run.default:
                text, tensors, sizes = arguments
                leaves = [x.detach().requires_grad_(x.requires_grad) for x in tensors]
                torch.library.opcheck(target, (text, leaves, list(sizes)))
                self.checked += 1
            return super().call_function(target, arguments, keywords)

    x = torch.rand(2, 3, requires_grad=True)
    (checker := Checker(make_fx(calls)(KEY, x))).run(KEY, x)
    assert checker.checked == 11

    # A generator that does not step, since opcheck compares repeated calls.
    from aapi_random._transforms import torch_compile

    rng = ar.Generator(7)
    rng._counter[2] = 0
    torch.library.opcheck(torch_compile.next_key, (rng._handle, False))


def on_meta(values):
    return cases.converted(lambda x: torch.tensor(x, device="meta"), values)


def assert_describes(found, expected):
    assert (found.device.type, found.shape, found.dtype) == ("meta", expected.shape, expected.dtype)


@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_a_sampler_on_the_meta_device(name):
    def sample(device, values):
        return getattr(ar.Generator(7, xp=torch, device=device), name)(*values, cases.SIZE)

    expected = sample("cpu", cases.converted(torch.tensor, cases.SAMPLERS[name]))
    assert_describes(sample("meta", on_meta(cases.SAMPLERS[name])), expected)
    assert_describes(sample("meta", cases.SAMPLERS[name]), sample("cpu", cases.SAMPLERS[name]))


def test_the_rest_on_the_meta_device():
    for pick in cases.PICKS.values():
        expected = pick(KEY, torch.tensor(cases.ITEMS), torch.tensor(cases.WEIGHTS))
        assert_describes(pick(KEY, *on_meta([cases.ITEMS, cases.WEIGHTS])), expected)
    x = torch.ones(5, device="meta", requires_grad=True)
    program(KEY.to("meta"), x).backward()
    assert_describes(x.grad, torch.ones(5))
    with torch.device("meta"):
        assert_describes(ar.normal(ar.key(7), size=2**40, xp=torch), torch.empty(2**40))


def test_fake_tensors_and_other_modes():
    x = torch.rand(5)
    expected = program(KEY, x)
    with FlopCounterMode(display=False):
        assert torch.equal(program(KEY, x), expected)
    with FakeTensorMode() as mode:
        fake = mode.from_tensor(x)
        assert program(mode.from_tensor(KEY), fake).shape == ()
    assert type(ar.logsumexp(fake)) is type(fake)
    assert torch.equal(program(KEY, x), expected)
