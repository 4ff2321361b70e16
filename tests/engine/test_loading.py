"""Names load at first use, and a fresh process behaves as if all had been there from the start."""

import ast
import os
import pickle
import re
import shutil
from pathlib import Path

import pytest
from release.observing import pinned
from support.processes import run_python

import aapi_random as ar
from aapi_random._engine.operation import OPERATIONS

LOADED = "[name for name, x in sys.modules.items() if 'aapi' in name and x.__spec__]"


def loaded_by(code):
    return ast.literal_eval(run_python(f"import sys, aapi_random as ar; {code}; print({LOADED})"))


def test_the_import_loads_no_law_and_a_draw_loads_only_its_own():
    at_first = loaded_by("ar.operations(); dir(ar)")
    assert not [name for name in at_first if re.search("stats|special|_formulas|plans", name)]
    laws = [name for name in loaded_by("ar.Generator(1).gumbel()") if "._laws." in name]
    assert laws == ["aapi_random.stats._laws.gumbel"]


def test_the_import_takes_under_a_third_of_numpys_time(tmp_path):
    """The times are those of the thread, which other processes do not lengthen."""
    code = """from time import thread_time as now
start = now(); import numpy; middle = now(); import aapi_random
print((now() - middle) / (middle - start))"""
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path)}
    _, *ratios = (float(run_python(code, **cached)) for _ in range(4))
    assert min(ratios) < 1 / 3


def test_names_are_listed_and_have_help_before_their_first_use():
    run_python("""import inspect, pickle, pydoc, aapi_random as ar
assert {"gamma", "Generator", "special"} <= set(dir(ar)) and "Gamma" in dir(ar.stats)
assert "bernoulli" in dir(ar.Generator)
assert b"_laws" not in pickle.dumps(ar.Generator.wald)
assert "truncated_normal(key, loc=0.0" in pydoc.plain(pydoc.render_doc(ar.Generator))
assert "class Zipf" in pydoc.plain(pydoc.render_doc(ar.stats))
assert inspect.isfunction(vars(ar.Generator)["zipf"])  # So later calls pay nothing.
from aapi_random import *
from aapi_random.stats import *
assert Weibull(2).sample(key(1)) == weibull(key(1), 2)""")


def test_a_missing_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match=r"'aapi_random\.stats' has no attribute 'Gama'"):
        _ = ar.stats.Gama


def test_a_subclass_reaches_a_method_that_has_not_loaded():
    run_python("""import aapi_random as ar
class Doubled(ar.Generator):
    def gumbel(self):
        return 2 * super().gumbel()
assert Doubled(1).gumbel() == Doubled(1).gumbel() == 2 * ar.Generator(1).gumbel()""")


def test_loading_does_not_depend_on_the_callers_error_settings():
    run_python("""import warnings, numpy as np, aapi_random as ar
warnings.simplefilter("error"); np.seterr(all="raise")
ar._loading.load_all()""")


def test_threads_may_load_at_once():
    run_python("""import sys, threading, aapi_random as ar
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
calls = [
    lambda: ar.Generator(1).gamma(2), lambda: ar.gamma(ar.key(1), 2), lambda: ar.logsumexp([1]),
    lambda: ar.stats.Beta(2, 3).cdf(0.5), lambda: ar.Generator(1).choice(5), ar.get_num_threads,
    lambda: ar.stats.Poisson(2).mean(), lambda: ar.plugin.API_VERSION,
]
gate = threading.Barrier(len(calls))
with ThreadPoolExecutor(len(calls)) as pool:
    found = list(pool.map(lambda call: (gate.wait(), call())[1], calls))
assert found == [call() for call in calls]""")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_waits_for_a_law_that_another_thread_is_loading():
    run_python("""import os, signal, sys, threading, time, aapi_random as ar
has_begun = threading.Event()
def pause(event, arguments):
    if event == "exec" and getattr(arguments[0], "co_filename", "").endswith("gumbel.py"):
        has_begun.set()
        time.sleep(0.2)
sys.addaudithook(pause)
threading.Thread(target=lambda: ar.gumbel).start()
assert has_begun.wait(60)
if (child := os.fork()) == 0:
    signal.alarm(20)
    ar.gumbel(ar.key(1))
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0""")


@pytest.mark.parametrize("label", ["standard_t", "gamma_by_rate.logpdf_vjp", "weibull.cdf"])
def test_another_process_finds_an_operation_by_its_label(label):
    code = f"import pickle; print(pickle.loads({pickle.dumps(OPERATIONS[label])!r}).label)"
    assert run_python(code).strip() == label


USE_ALONE = """import os, traceback, aapi_random as ar
import aapi_random.stats._base.univariate
from aapi_random._engine.operation import OPERATIONS
from release.observing import pinned, run

def use(call, names):
    methods = run(call)
    [methods[name]() for name in names]
    methods["mean"].func.__self__.sample(ar.key(0), (9, 2))

ar.set_num_threads(1)
ar.backend_info()
calls = {call: names for call, names in pinned("methods", "0.2.0").items() if "f8" in call}
# These draws underflow to the edge of the support, and are moved inside.
for law in ("Gamma(1e-9)", "Dirichlet([1e-9, 1])"):
    calls[f"methods(stats.{law}, None, None, None)"] = []
failures = 0
for call, names in calls.items():
    if os.fork() == 0:
        try:
            use(call, names)
            print(*OPERATIONS, sep="\\n", flush=True)
            os._exit(0)
        except Exception:
            traceback.print_exc()
            os._exit(1)
    failures += os.wait()[1] != 0
assert not failures"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_each_law_works_when_loaded_alone_and_another_process_finds_its_operations():
    labels = set(run_python(USE_ALONE).splitlines())
    assert {"weibull.cdf", "gamma.inside"} <= labels
    # No task that is sent or saved has these: they are steps of a formula, or eager checks.
    unsent = "d ", "interior of", "check that"
    labels = sorted(label for label in labels if not label.startswith(unsent))
    missing = run_python(f"""from aapi_random._engine.operation import OPERATIONS
for label in {labels}:
    try:
        assert OPERATIONS[label].label == label
    except Exception as error:
        print(label, repr(error))""")
    assert not missing, missing


@pytest.mark.parametrize("call", ["stats.Gamma(2.5, 0.25)", "used().bit_generator", "ar.gamma"])
def test_a_pickle_of_the_first_release_opens_before_any_import(call):
    saved = pinned("pickles", "0.1.0")[call]["pickle"]
    code = f"import base64, pickle; print(pickle.dumps(pickle.loads(base64.b64decode({saved!r}))))"
    assert "aapi_random._" not in run_python(code)


def test_a_new_file_is_all_that_a_law_needs(tmp_path):
    package = shutil.copytree(
        Path(ar.__file__).parent,
        tmp_path / "aapi_random",
        ignore=shutil.ignore_patterns("conformance", "kernels"),
    )
    (package / "stats" / "_laws" / "unit_ramp.py").write_text('''
from typing import Unpack

from ..._engine.options import Options, public
from ..._engine.rules import POSITIVE
from .._base.univariate import Continuous


class UnitRamp(Continuous):
    """A law on [0, 1]."""

    _name = "unit_ramp"
    domains = {"a": POSITIVE}

    def __init__(self, a, *, validate=True):
        super().__init__(a, validate=validate)

    @staticmethod
    def support_formula(xp, a):
        return 0.0, 1.0

    @staticmethod
    def logpdf_formula(xp, x, a):
        return xp.log(a) + (a - 1) * xp.log(x)


@public
def ramp(key, **options: Unpack[Options]):
    """Give the key back."""
    return key
''')
    run_python(f"""import sys; sys.path.insert(0, {str(tmp_path)!r})
import aapi_random as ar
assert {{"stats.UnitRamp", "ramp"}} <= set(ar.operations()) and "ramp" in ar.__all__
assert abs(ar.stats.UnitRamp(2).pdf(0.25) - 0.5) < 1e-15
assert (rng := ar.Generator(1)).ramp() is rng""")
