"""Finds what the conformance suite sends to each of a built-in backend's kernels."""

import json
from collections import defaultdict

import pytest

from aapi_random._engine import dispatch, plans
from aapi_random._engine.operation import OPERATIONS
from aapi_random.conformance._command import main

# One operation for each kernel that the library ever asks a backend for.
KERNELS = {operation.kernel: operation for operation in OPERATIONS.values() if operation.kernel}


def _layouts(operand):
    if not hasattr(array := operand.data, "strides"):
        return set()
    strides = [stride for stride, n in zip(array.strides, array.shape, strict=True) if n > 1]
    found = {"array": True, "reversed": min(strides, default=0) < 0, "broadcast": 0 in strides}
    found["strided"] = min(strides, default=0) > array.itemsize
    return {layout for layout, is_found in found.items() if is_found}


class _Spy:
    api_version, priority, takes_indices = 1, -1, True

    def __init__(self, backend):
        self.backend, self.device_types, self.sent = backend, backend.device_types, defaultdict(set)

    def prepare(self, signature):
        launch = self.backend.prepare(signature)

        def noted(call):
            sent = self.sent[signature.kernel]
            for own, operand in zip(signature.inputs, call.inputs, strict=True):
                if own.name != "key":
                    sent.update(_layouts(operand))
                elif getattr(operand.data, "size", 4) > 4:
                    sent.add("batch of keys")
            launch(call)

        return launch and noted


def sent_by_suite(backend, folder, *arguments):
    """For each kernel that a passing run reaches, the kinds of input that it is sent."""
    spy, report = _Spy(dispatch.table().loaded[backend]), folder / "report.json"
    table = dispatch.Table({**dispatch.table().loaded, "spy": spy}, {})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dispatch, "table", lambda: table)
        status = main(["--backend", "spy", "--report", str(report), *arguments])
    plans.clear()
    failed = [each for each in json.loads(report.read_text())["results"] if "script" in each]
    assert status == 0, [(each["operation"], each["check"], each["message"]) for each in failed]
    return dict(spy.sent)
