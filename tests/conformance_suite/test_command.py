"""The command line: choices, bad input, and plugins that are broken."""

import json
from html.parser import HTMLParser

import pytest
from support.suite import declare_backends, run_suite

import aapi_random as ar
from aapi_random.conformance._command import main
from aapi_random.conformance._report import support_table

MARKUP = "<img src=x onerror=alert(1)>"
FEW = ["--operations", "random", "--dtypes", "float32", "--draws", "4096"]

PLUGINS = f"""
from types import SimpleNamespace

def declare(**changes):
    usual = dict(api_version=1, priority=-1, device_types=[1], kernel=lambda *_: None)
    return SimpleNamespace(**usual | changes)

def fail(request):
    raise RuntimeError("</pre>{MARKUP}")

newer, idle = declare(api_version=2), declare()
noisy = declare(kernel=lambda *_: fail, probe=lambda: "{MARKUP}")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "plugins.py").write_text(PLUGINS)
    (folder / "unimportable.py").write_text(f"raise ImportError('{MARKUP}')")
    entries = {"newer": "plugins:newer", "idle": "plugins:idle", "<b>|noisy": "plugins:noisy"}
    declare_backends(folder, entries | {"unimportable": "unimportable:backend"})
    # The user's own pytest settings must have no effect.
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --collect-only --no-such-option\n")
    (folder / "conftest.py").write_text("raise SystemExit(9)")
    return folder


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        status = main([*arguments, "--report", str(tmp_path / "report.json")])
        return status, json.loads((tmp_path / "report.json").read_text())

    return run


def test_a_sampler_that_advances_its_key_fails(run, monkeypatch):
    right = ar.random

    def advancing(key, *arguments, **options):
        key += 1
        return right(key, *arguments, **options)

    monkeypatch.setattr(ar, "random", advancing)
    status, report = run(*FEW, "--checks", "contract.inputs")
    assert status == 1
    assert "the input key was written to" in report["results"][0]["message"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--xp", "nonesuch"], "Available: numpy, array_api_strict"),
        (["--xp", "json"], "must be an Array API namespace"),
        (["--device", "abacus"], "Available: 'cpu'"),
        (["--xp", "array_api_strict", "--device", "abacus"], "device1"),
        (["--backend", "nonesuch"], "Available: cpu"),
        (["--operations", "gama"], "Did you mean gamma?"),
        (["--dtypes", "float8"], "Available: float64"),
        (["--checks", "nonesuch"], "distribution.fit"),
        (["--operations", "random", "--dtypes", "int8"], "no checks"),
        (["--exclude", "gamma"], "matches no check"),
        (["--exclude", "*"], "leaves no checks"),
        (["--seed", "-1"], "negative"),
        (["--draws", "10"], "from 4096"),
        (["--report", "report.pdf"], ".html or .json"),
        (["--report", "no/such/folder.html"], "folder that exists"),
    ],
)
def test_bad_arguments_end_the_run_at_once(arguments, expected, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    printed = capsys.readouterr()
    assert stop.value.code == 2
    assert expected in printed.err
    assert not printed.out


def test_choices_take_wildcards_and_commas(run):
    status, report = run(
        "--operations", "stats.P*r*,gamma", "--checks", "contract.errors,densities.errors"
    )
    assert status == 0
    operations = [result["operation"] for result in report["results"]]
    assert sorted(operations) == ["gamma", "stats.Pareto", "stats.Power"]


def test_checks_can_be_left_out(run):
    chosen = "--operations", "stats.Pareto", "--checks", "tails.values", "densities.edges"
    status, report = run(*chosen, "--exclude", "*/float32/tails.*", "*/float64/densities.*")
    assert status == 0
    found = [(result["dtype"], result["check"]) for result in report["results"]]
    assert sorted(found) == [("float32", "densities.edges"), ("float64", "tails.values")]


def test_an_operation_without_a_case_fails(run, monkeypatch):
    monkeypatch.setattr(ar, "operations", lambda: ("brand_new",))
    status, report = run()
    assert status == 1
    assert "no case" in report["results"][0]["message"]


def test_the_seed_decides_the_draws(run, monkeypatch):
    seeds, key = [], ar.key
    monkeypatch.setattr(ar, "key", lambda seed: seeds[-1].append(seed) or key(seed))
    for seed in [], [], ["--seed", "5"]:
        seeds.append([])
        run(*FEW, "--checks", "distribution.fit", *seed)
    assert seeds[0] == seeds[1] != seeds[2]


def test_skips_are_counted_with_their_reason(run, capsys):
    place = ["--xp", "array_api_strict", "--device", "no_float64"]
    status, report = run(*place, "--operations", "random", "--checks", "known_answers")
    assert status == 0
    assert [result["outcome"] for result in report["results"]] == ["skipped"] * 2 + ["passed"] * 2
    assert "2 skipped: the device has no float64" in capsys.readouterr().out


def test_a_run_of_skips_alone_fails(run):
    status, report = run(
        "--xp", "array_api_strict", "--operations", "random", "--dtypes", "float16"
    )
    assert (status, report["problems"]) == (1, ["every check was skipped"])


def test_broken_plugins_are_reported_and_the_others_work(folder):
    done = run_suite(folder, *FEW)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "newer: not available (ValueError: it has api_version 2" in done.stdout
    assert "unimportable: not available (ImportError" in done.stdout


def test_naming_a_broken_plugin_gives_the_reason(folder):
    done = run_suite(folder, "--backend", "newer")
    assert done.returncode == 2
    assert "api_version 2" in done.stderr


def test_a_backend_that_serves_nothing_fails(folder):
    done = run_suite(folder, *FEW, "--backend", "idle")
    assert done.returncode == 1
    assert "the backend 'idle' served nothing" in done.stdout


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_names_and_messages_from_a_plugin_stay_text(folder, capsys):
    reports = ["--report", "noisy.html", "--report", "noisy.json"]
    done = run_suite(folder, *FEW, "--backend", "<b>|noisy", "--exitfirst", *reports)
    assert done.returncode == 1, done.stderr
    page = Page((folder / "noisy.html").read_text())
    assert not page.tags & {"img", "b", "script", "link"}
    assert page.links == ["#random-float32"]
    for text in f"<b>|noisy: {MARKUP}", f"ImportError: {MARKUP}", f"RuntimeError: </pre>{MARKUP}":
        assert text in page.text
    assert "the run stopped after 1 of" in page.text
    support_table.main([str(folder / "noisy.json")])
    table = capsys.readouterr().out
    assert "| operation | numpy, &lt;b&gt;&#124;noisy |" in table
    assert "| `random` | **fails** in float32 |" in table


def test_the_support_table_shows_who_served(run, tmp_path, capsys):
    for backend, operations in ("cpu", "random,uniform"), ("generic", "random"):
        run("--backend", backend, "--operations", operations, "--checks", "known_answers")
        (tmp_path / "report.json").rename(tmp_path / f"{backend}.json")
    capsys.readouterr()
    support_table.main([f"Kernels={tmp_path / 'cpu.json'}", str(tmp_path / "generic.json")])
    assert capsys.readouterr().out.splitlines()[-4:] == [
        "| operation | Kernels | numpy, generic |",
        "| --- | --- | --- |",
        "| `random` | cpu | generic |",
        "| `uniform` | cpu | - |",
    ]
