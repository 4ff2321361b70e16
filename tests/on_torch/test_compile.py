"""Under torch.compile, every call gives what it gives eagerly."""

import functools
import pickle

import numpy as np
import pytest
import torch
from support import libraries as cases
from support.processes import run_python
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

import aapi_random as ar

# torch warns of its own use of what it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")

KEY = ar.key(7)
SOURCES = {
    "NumPy key": lambda: ar.key(7),
    "tensor key": lambda: torch.tensor(KEY),
    "generator": lambda: ar.Generator(7),
}
each_source = pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
same = functools.partial(torch.testing.assert_close, rtol=0, atol=0)


def assert_as_eager(program, function, source, *argument_lists):
    ours, theirs = source(), source()
    for arguments in argument_lists:
        same(program(ours, *arguments), function(theirs, *arguments))
    assert getattr(ours, "state", None) == getattr(theirs, "state", None)


@each_source
def test_every_sampler(compiled, source):
    given = {name: cases.converted(torch.tensor, x) for name, x in cases.SAMPLERS.items()}

    def sample(key, rows):
        size = (rows.shape[0], cases.SIZE[1])
        return {name: getattr(ar, name)(key, *x, size=size, xp=torch) for name, x in given.items()}

    rows = torch.empty(6)
    torch._dynamo.mark_dynamic(rows, 0)
    program = compiled(sample)
    assert_as_eager(program, sample, source, [rows], [torch.empty(9)])
    assert program.counter.frame_count == 1


@each_source
def test_picks_and_orders(compiled, source):
    def sample(key, x, p):
        shuffled, n = x.clone(), x.shape[0]
        ar.shuffle(key, shuffled)
        return [
            *(pick(key, x, p) for pick in cases.PICKS.values()),
            shuffled,
            ar.permuted(key, x),
            ar.permutation(key, n, xp=torch),
            ar.choice(key, n, n, xp=torch),
            ar.choice(key, n, n - 1, replace=False, xp=torch),
            ar.integers(key, n, size=n, xp=torch),
        ]

    program = compiled(sample, dynamic=True)
    shapes = [(8, 6), (16, 5)]
    arguments = [(torch.rand(shape), torch.full(shape[:1], 1 / shape[0])) for shape in shapes]
    assert_as_eager(program, sample, source, *arguments)
    assert program.counter.frame_count == 1


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
def test_derived_keys_need_no_new_graph_for_each_step(compiled, convert):
    def sample(key, step):
        first, second = ar.split(ar.fold_in(key, step))
        return ar.normal(first, size=3, xp=torch), ar.split(second, step)

    program = compiled(sample, dynamic=True)
    for step in (2, 3, 10, 11):
        same(program(convert(KEY), step), sample(convert(KEY), step))
    assert type(program(convert(KEY), 2)[1]) is type(convert(KEY))
    assert program.counter.frame_count == 1


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@each_source
def test_arguments_of_other_kinds(compiled, source, backend):
    wide, narrow = np.array([1.0, 2.5, 40.0]), np.float32(2.5)

    def sample(key, x):
        return [
            ar.gamma(key, wide, xp=torch),
            ar.gamma(key, [1.0, 2.5], device=x.device, dtype=np.float64),
            ar.gamma(key, x.half(), narrow),
            ar.normal(key, size=(4, 6), region=(slice(1, 3), slice(2, None)), xp=torch),
            ar.integers(key, 2**64, size=3, dtype=torch.uint64, xp=torch),
            ar.random(key, out=torch.empty_like(x)),
            ar.random(ar.key(5), like=x),
            ar.choice(key, wide, 5, xp=torch),
        ]

    assert_as_eager(compiled(sample, backend), sample, source, [torch.ones(3)])


def test_a_changing_float_needs_no_new_graph(compiled):
    def sample(rng, x, scale):
        return rng.normal(x, scale), ar.stats.Normal(x, scale).logpdf(x)

    program, x = compiled(sample, dynamic=True), torch.ones(3)
    assert_as_eager(program, sample, SOURCES["generator"], [x, 0.1], [x, 0.2], [x, 0.3])
    assert program.counter.frame_count == 1


def test_densities_and_their_gradients(compiled):
    def evaluate(inputs):
        return [
            cases.density(name, method, given)
            for name, given in inputs.items()
            for method in ("logpdf", "pdf")
        ]

    inputs = {
        name: dict(zip(given, cases.converted(torch.tensor, given.values()), strict=True))
        for name, given in cases.DENSITIES.items()
    }
    vjp = compiled(lambda: {n: cases.density(n, "logpdf_vjp", x) for n, x in inputs.items()})
    same(vjp(), {name: cases.density(name, "logpdf_vjp", x) for name, x in inputs.items()})
    leaves = [inputs[n][x].requires_grad_() for n in inputs for x in cases.continuous_inputs(n)]
    found = [function(inputs) for function in (compiled(evaluate, dynamic=True), evaluate)]
    same(*found)
    same(*(torch.autograd.grad(sum(x.sum() for x in values), leaves) for values in found))


def test_a_distribution_from_outside(compiled):
    made = [ar.stats.Gamma([1.0, 2.5], torch.tensor(2.0)), ar.stats.Gamma(2.5, rate=np.float64(3))]
    program, x = compiled(lambda gamma, x: gamma.logpdf(x)), torch.tensor([0.5, 3.0])
    for gamma in made:
        same(program(gamma, x), gamma.logpdf(x))


@each_source
def test_inductor_with_dynamic_shapes_and_gradients(compiled, source):
    def loss(key, loc, scale):
        ar.random(key, like=loc)  # Unused, but a generator still steps.
        x = ar.normal(key, loc, scale)
        counts = ar.poisson(key, 3.0, like=loc.detach())
        picked = ar.permutation(key, x)
        return ar.logsumexp(ar.stats.Normal(counts, scale).logpdf(picked), 1), x

    program, ours, theirs = compiled(loss, "inductor", dynamic=True), source(), source()
    for shape in (3, 5), (7, 4):
        leaves = torch.rand(shape, requires_grad=True), torch.tensor(2.0, requires_grad=True)
        found = program(ours, *leaves), loss(theirs, *leaves)
        same(*found)
        torch.testing.assert_close(*(torch.autograd.grad(x.sum(), leaves) for x, _ in found))
    assert getattr(ours, "state", None) == getattr(theirs, "state", None)
    assert program.counter.frame_count == 1


def test_one_graph_serves_any_generators_even_if_they_share_a_stream(compiled):
    def sample(first, second, x):
        return first.normal(x), second.normal(x), first.normal(x)

    program, x = compiled(sample, "inductor"), torch.zeros(3)
    for second in (lambda rng: ar.Generator(8), lambda rng: rng.to()):
        ours, theirs = ar.Generator(7), ar.Generator(7)
        same(program(ours, second(ours), x), sample(theirs, second(theirs), x))
        assert ours.state == theirs.state
    assert program.counter.frame_count == 1


def test_a_module_follows_its_generators_state(compiled):
    class Noise(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.rng = ar.Generator(7, xp=torch, float_dtype="float64")

        def forward(self):
            return ar.default_rng(self.rng).standard_normal(3)

    module = Noise()
    program, start = compiled(module), module.rng.state
    drawn = [program(), module(), program()]
    module.rng.state = start
    same(drawn, [module(), program(), program()])


def test_a_hessian_inside(compiled):
    hessian = torch.func.hessian(lambda x: ar.logsumexp(ar.stats.Gamma(x).logpdf(x)))
    x = torch.tensor([0.5, 1.5, 4.0])
    torch.testing.assert_close(compiled(hessian)(x), hessian(x))


def test_forward_mode_inside(compiled):
    def slope(x):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(ar.logsumexp(forward_ad.make_dual(x, x))).tangent

    x = torch.tensor([0.5, 1.5, 4.0])
    torch.testing.assert_close(compiled(slope)(x), x.softmax(0) @ x)


def test_a_generator_in_inference_mode_and_inside_a_gradient(compiled):
    with torch.inference_mode():
        rng, x = ar.Generator(7), torch.ones(3)
        same(compiled(lambda x: rng.normal(x))(x), ar.normal(KEY, x))
    rng, x = ar.Generator(7), torch.ones(3)
    slope = torch.func.grad(lambda x: (x * rng.normal(like=x)).sum())
    same(compiled(slope)(x), ar.normal(KEY, like=x))


def test_torch_func_inside(compiled):
    def function(rng, keys, x):
        by_key = torch.vmap(lambda key, x: ar.gamma(key, x))(keys, x)
        by_generator = torch.vmap(lambda x: rng.gamma(x), randomness="different")(x)
        return by_key, by_generator, torch.vmap(torch.func.grad(ar.logsumexp))(x)

    arguments = ar.split(torch.tensor(KEY), 4), torch.rand(4, 3)
    assert_as_eager(compiled(function), function, SOURCES["generator"], arguments)


@pytest.mark.parametrize(
    ("backend", "is_selective"), [("aot_eager", False), ("aot_eager", True), ("inductor", False)]
)
def test_a_checkpoint_inside_keeps_a_generators_draw(compiled, backend, is_selective):
    rng, weight = ar.Generator(7), torch.ones(4, requires_grad=True)
    saving_nothing = functools.partial(create_selective_checkpoint_contexts, [])
    options = {"use_reentrant": False} | ({"context_fn": saving_nothing} if is_selective else {})
    program = compiled(
        lambda w: checkpoint(lambda w: w * rng.normal(like=w), w, **options), backend
    )
    (noise := program(weight)).sum().backward()
    same(weight.grad, noise)
    assert rng.state["calls"] == 1


@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace.*Generator.__new__")  # 2.11
def test_what_gives_no_tensors_breaks_the_graph(compiled):
    def sample(rng, x):
        items = [1, 2, 3, 4]
        rng.shuffle(items)
        child, fresh = rng.spawn(1)[0], ar.default_rng(3)
        host = torch.from_numpy(rng.normal(size=3))
        return (
            host,
            rng.to(xp=torch).random(2),
            child.normal(x),
            fresh.normal(x, rng.random()),
            items,
        )

    x = [torch.ones(3)]
    assert_as_eager(compiled(sample, fullgraph=False), sample, SOURCES["generator"], x, x)
    with pytest.raises(torch._dynamo.exc.Unsupported, match="only calls that give tensors"):
        compiled(lambda rng: rng.normal(size=3))(ar.Generator(7))


def test_a_function_itself_and_a_users_wrapper(compiled):
    @functools.wraps(ar.logsumexp)
    def doubled(x):
        return 2 * ar.logsumexp(x)

    x = torch.rand(3)
    same(compiled(ar.logsumexp)(x), ar.logsumexp(x))
    same(compiled(doubled)(x), doubled(x))
    same(compiled(lambda x: doubled(x))(x), doubled(x))


def test_constants_are_checked_and_tensors_are_marked(compiled):
    x = torch.tensor([1.0, -1.0])
    for bad in (lambda x: ar.normal(KEY, x, -1.0), lambda x: ar.stats.Normal(0, -1.0).logpdf(x)):
        with pytest.raises(RuntimeError, match="scale must be"):
            compiled(bad)(x)
    assert compiled(lambda x: ar.gamma(KEY, x))(x).isnan().tolist() == [False, True]


@pytest.mark.parametrize(
    ("imports", "function"),
    [
        ("import torch, aapi_random as ar", "lambda x: ar.normal(ar.key(1), like=x)"),
        (
            "import aapi_random as ar; rng = ar.Generator(1); assert 'torch' not in sys.modules; "
            "import torch",
            "lambda x: rng.normal(like=x)",
        ),
        ("import aapi_random as ar, torch", "ar.Generator(1).normal"),
    ],
)
def test_the_first_call_of_a_program(imports, function):
    run_python(f"""import sys; {imports}
assert "torch._dynamo" not in sys.modules
is_whole = {function.startswith("lambda")}  # A method by itself runs eagerly.
found = torch.compile({function}, backend="aot_eager", fullgraph=is_whole)(torch.zeros(4))
assert torch.equal(found, ar.normal(ar.key(1), like=found))""")


def test_a_law_that_loads_while_a_function_is_traced():
    run_python("""import torch, aapi_random as ar
x = torch.ones(4)
for function in (
    lambda x: ar.stats.Gamma(x, rate=2.0).logpdf(x),
    lambda x: ar.stats.Weibull(x).sample(ar.key(1)),
    lambda x: ar.logsumexp(x),
):
    found = torch.compile(function, backend="aot_eager", fullgraph=True)(x)
    torch.testing.assert_close(found, function(x))""")


def test_a_module_that_loads_after_a_graph_break_is_not_traced():
    run_python("""import sys, torch, aapi_random as ar
from torch._dynamo.utils import counters

@torch.compiler.disable(recursive=False)
def classes():
    return [getattr(ar.stats, name) for name in ar.stats.__all__]

torch.compile(lambda: classes(), backend="eager")()
assert counters["frames"]["total"] < 20, counters["frames"]""")


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "make",
    [
        lambda a: ar.stats.Normal([a], 1),
        lambda a: ar.stats.Gamma(2.0, rate=(a, 2.0)),
        lambda a: ar.stats.Categorical([a, 1.0]),
        lambda a: pickle.loads(pickle.dumps(ar.stats.Normal([a], 1))),
        lambda a: ar.stats.MultivariateNormal([a], [[a]]),
    ],
)
def test_a_distribution_of_lists_is_an_input(compiled, make, mode):
    def use(law, x):
        return law.logpdf(x), law.sample(key)

    program, x, key = compiled(use), torch.ones(1), torch.tensor(KEY)
    with mode():
        for a in (1.0, 30.0, 4.0):
            torch.testing.assert_close(program(make(a), x), use(make(a), x))
    assert program.counter.frame_count == 1


def test_an_axis_may_change(compiled):
    def use(x, axis):
        rows = ar.categorical(KEY, logits=x, axis=axis), ar.choice(KEY, x, 2, axis=axis)
        orders = ar.permutation(KEY, x, axis), ar.permuted(KEY, x, axis=axis)
        return ar.logsumexp(x, axis), ar.logsumexp(x, (axis,)), *rows, *orders

    program, x = compiled(use), torch.rand(2, 3, 4)
    for axis in (0, 1, 2, -1):
        same(program(x, axis), use(x, axis))


def test_a_list_may_change(compiled):
    def use(x, values):
        drawn = ar.normal(KEY, values, like=x), ar.integers(KEY, [values], xp=torch, size=(1, 2))
        return ar.stats.Normal(values, 2.0).logpdf(x), *drawn, ar.choice(KEY, values, like=x)

    program, x = compiled(use), torch.ones(2)
    for values in ([1.0, 2.0], [3.0, 2.0], [4.0, 5.0], [1, 2], [3, 4]):
        same(program(x, values), use(x, values))
