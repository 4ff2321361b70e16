"""Runs the checks as pytest items, and gathers their results."""

import os
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from ._cases.arrangements import DRAWN_WHOLE
from ._checks.registry import Check
from ._probe import Probe
from ._report import Result
from ._report.terminal import progress_line
from ._settings import Settings


class _Item(pytest.Item):
    def __init__(self, *, check: Check, settings: Settings, **node: Any) -> None:
        super().__init__(**node)
        self.check, self.settings = check, settings

    def runtest(self) -> None:
        check = self.check
        self.probe = Probe(self.settings, check.operation, check.dtype, check.id)
        self.probe.needs(check.dtype)
        if self.settings.target.library == "dask" and check.operation in DRAWN_WHOLE:
            pytest.skip("Dask draws by region, and an order is drawn as a whole")
        with np.errstate(all="ignore"):
            check.run(self.probe)
            self.probe.require_inputs_intact()

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        error = excinfo.value
        if isinstance(error, AssertionError):
            return str(error)
        return "".join(traceback.format_exception(error, limit=-4)).strip()


class _Plugin:
    def __init__(self, checks: Sequence[Check], settings: Settings) -> None:
        self._checks, self._settings = checks, settings
        self._left = Counter(check.operation for check in checks)
        self.results: list[Result] = []

    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        items += [
            _Item.from_parent(session, name=c.id, nodeid=c.id, check=c, settings=self._settings)
            for c in self._checks
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: _Item, call: pytest.CallInfo[None]) -> Any:
        report = yield
        if call.when == "call":
            self._add(item, report, call.excinfo.value if call.excinfo else None)
        return report

    def _add(self, item: _Item, report: pytest.TestReport, error: BaseException | None) -> None:
        check, probe = item.check, item.probe
        result = Result(
            operation=check.operation,
            dtype=check.dtype,
            check=check.name,
            outcome=report.outcome,
            served=[] if report.skipped else sorted(probe.served),
            statistical_tests=probe.statistical_tests,
            seconds=round(report.duration, 4),
        )
        if report.skipped:
            result["message"] = str(error)
        elif report.failed:
            result["message"], result["script"] = str(report.longrepr), probe.script()
            if histogram := getattr(error, "histogram", None):
                result["histogram"] = histogram
        self.results.append(result)
        self._left[check.operation] -= 1
        if not self._left[check.operation]:
            own = [other for other in self.results if other["operation"] == check.operation]
            print(progress_line(own, len(self.results) / len(self._checks)))
            sys.stdout.flush()


@contextmanager
def _isolated() -> Iterator[str]:
    """An empty folder to run in, away from the user's own pytest settings and plugins."""
    environment = {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "",
        "PYTEST_PLUGINS": "",
    }
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, environment):
        with open(os.path.join(folder, "pytest.ini"), "w") as settings:
            settings.write("[pytest]\n")
        set_hypothesis_home_dir(folder)
        try:
            yield folder
        finally:
            set_hypothesis_home_dir(None)


def run(checks: Sequence[Check], settings: Settings, stop_early: bool) -> list[Result]:
    """The results in order. They are fewer than the checks if the run was cut short."""
    plugin = _Plugin(checks, settings)
    unused = ("terminal", "cacheprovider", "logging", "faulthandler", "unraisableexception")
    options = ["--capture=no", "--assert=plain", *(f"-pno:{name}" for name in unused)]
    with _isolated() as folder:
        pytest.main([folder, *options, *(["--exitfirst"] if stop_early else [])], [plugin])
    return plugin.results
