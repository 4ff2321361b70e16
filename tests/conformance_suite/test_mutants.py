"""The quick level catches each wrong backend, by the check that is meant to."""

import json
import shlex
import shutil

import pytest
from support import mutants
from support.suite import declare_backends, run_python

from aapi_random._engine.operation import OPERATIONS

INTERNAL = {operation.kernel for operation in OPERATIONS.values() if operation.is_internal}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the mutants as a plugin, and each one's reports."""
    folder = tmp_path_factory.mktemp("mutants")
    shutil.copy(mutants.__file__, folder)
    declare_backends(folder, {name: f"mutants:{name}" for name in mutants.MUTANTS})
    done = run_python(folder, "mutants.py", folder)
    assert done.returncode == 0, done.stderr
    return folder


def failures(folder, name):
    report = json.loads((folder / f"{name}.json").read_text())
    assert not report["passed"]
    return [result for result in report["results"] if result["outcome"] == "failed"]


@pytest.mark.parametrize("name", mutants.MUTANTS)
def test_mutant_is_caught(folder, name):
    found = failures(folder, name)
    meant = [r for r in found if r["check"].partition("[")[0] == mutants.MUTANTS[name].caught_by]
    assert meant, [result["check"] for result in found]
    for result in meant:
        # Reports leave out the kernels that are no operation of the user's.
        assert name in result["served"] or mutants.MUTANTS[name].serves in INTERNAL
        assert "Traceback" not in result["message"], "the mutant must be wrong, not broken"


def test_the_printed_script_repeats_the_faulty_draws(folder):
    (failure,) = [r for r in failures(folder, "clipped_tail") if "far_tails" in r["check"]]
    done = run_python(folder, "-c", failure["script"] + "\nprint(x.dtype, x.max())")
    assert done.stdout.split() == ["float32", "4.0"], done.stderr


def test_the_printed_command_repeats_the_failure_alone(folder):
    report = json.loads((folder / "rate_for_scale.json").read_text())
    failure = failures(folder, "rate_for_scale")[-1]
    choice = ["--operations", "gamma", "--dtypes", "float64", "--checks", failure["check"]]
    done = run_python(folder, *shlex.split(report["command"])[1:], *choice)
    assert done.returncode == 1
    assert failure["message"] in done.stdout
    assert f"{report['command']} {shlex.join(choice)}" in done.stdout
    assert "FAILED: 1 failed in" in done.stdout


def test_each_failed_fit_has_a_plot(folder):
    fits = [
        r for r in failures(folder, "rate_for_scale") if r["check"].startswith("distribution.fit")
    ]
    assert len(fits) == 4
    assert (folder / "rate_for_scale.html").read_text().count("<svg") == len(fits)
    assert all(sum(fit["histogram"]["observed"]) == 2**17 for fit in fits)
