"""Numba's cache, its parallel loops, and what those who do not use us pay."""

import ast

from support.processes import run_python

MODULE = """
import numba, numpy as np, aapi_random as ar

@numba.njit(cache=True)
def noise(key, scale):
    return ar.Generator.from_key(key).normal(0, scale)

@numba.njit(cache=True, parallel=True)
def loop(key, scales):
    result, (first, second) = np.empty(len(scales)), ar.split(key)
    for i in numba.prange(len(scales)):
        result[i] = noise(ar.fold_in(first, i), scales[i]) + ar.poisson(second, scales[i] + 1)
    return result
"""
PROGRAM = """
import numpy as np, pytest, aapi_random as ar
from cached import loop

key, scales = ar.key(1), np.arange(12.0)
drawn = loop(key, scales)
for at in range(12):
    for bad, name in (-0.5, "scale"), (1e30, "lam"):
        with pytest.raises(ValueError, match=f"{name} must be"):
            loop(key, np.where(scales == at, bad, scales))
first, second = ar.split(key)
wanted = [ar.normal(ar.fold_in(first, i), 0, i) + ar.poisson(second, i + 1) for i in range(12)]
assert drawn.tolist() == loop(key, scales).tolist() == wanted
print(len(loop.stats.cache_hits))
"""


def test_a_parallel_loop_raises_from_any_thread_and_is_cached(tmp_path):
    (tmp_path / "cached.py").write_text(MODULE)
    program = f"import sys; sys.path.append({str(tmp_path)!r}){PROGRAM}"
    layers = "default", "workqueue"
    hits = [run_python(program, NUMBA_NUM_THREADS="3", NUMBA_THREADING_LAYER=x) for x in layers]
    assert hits == ["0\n", "1\n"]


def test_numba_loads_no_more_than_the_import_does():
    printed = run_python("""import sys, aapi_random
assert "numba" not in sys.modules
before = {*sys.modules}
import numba
numba.core.entrypoints.init_all()
print([name for name in {*sys.modules} - before if "aapi" in name])""")
    assert ast.literal_eval(printed) == ["aapi_random._numba"]
