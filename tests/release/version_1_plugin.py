"""Two backends that know only version 1 of the protocol: ``kernel``, and no ``prepare``."""

import json
import os
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
from support.processes import run_python

import aapi_random as ar
from aapi_random import plugin

from .observing import in_full, run

FIELDS = {
    "SampleRequest": "operation key parameters out precision first_position position_strides "
    "whole_rows validated",
    "DensityRequest": "operation shape x parameters cotangent outputs precision simplex_tolerance",
    "LogsumexpRequest": "operation inputs shape axes keepdims cotangent outputs precision",
}


def _shown(value, is_output):
    if isinstance(value, plugin.Operand):
        data = value.data
        if not isinstance(data, np.ndarray):
            return f"{value.dtype}: {data!r}"
        return f"{value.dtype}: {data.dtype}{list(data.shape)} {'' if is_output else data.tolist()}"
    if hasattr(value, "items"):
        return [f"{name} = {_shown(item, is_output)}" for name, item in value.items()]
    return repr(value)


class Spy:
    """Notes each request, and fills its outputs with a countdown."""

    api_version = 1
    priority = -1
    device_types = (plugin.CPU,)

    def __init__(self):
        self.requests = []

    def kernel(self, operation, dtype, device):
        def fill(request):
            [kind] = (name for name in FIELDS if isinstance(request, getattr(plugin, name)))
            fields = {
                name: _shown(getattr(request, name), name.startswith("out"))
                for name in FIELDS[kind].split()
            }
            self.requests.append({kind: f"{operation} {dtype} {device.type}:{device.id}"} | fields)
            outputs = [request.out] if kind == "SampleRequest" else request.outputs.values()
            for number, (data, _) in enumerate(outputs):
                length = data.shape[-1] if data.ndim else 1
                data[...] = (np.arange(length)[::-1] + 10 * number).reshape(data.shape[-1:])

        return fill


class Delegate:
    """Serves each request for gamma draws with a launch of the built-in CPU backend."""

    api_version = 1
    priority = -1
    device_types = (plugin.CPU,)

    def kernel(self, operation, dtype, device):
        if operation != "gamma":
            return None
        built_in = entry_points(group="aapi_random.backends")["cpu"].load()

        def fill(request):
            inputs = plugin.Input("key", True), *map(plugin.Input, request.parameters)
            setting = operation, "draw", "samplers/gamma", device, dtype, request.precision
            signature = plugin.Signature(*setting, inputs, (plugin.Output("value", 0),), False)
            operands = [plugin.Operand(request.key, "uint32"), *request.parameters.values()]
            positions = request.first_position, request.position_strides
            built_in.prepare(signature)(plugin.Call(operands, [request.out], *positions))

        return fill


spy, delegate = Spy(), Delegate()


def _observe(backend, call):
    spy.requests.clear()
    with ar.use_backend(backend), ar.record_backends() as served:
        result = in_full(run(call))
    return {"requests": [*spy.requests], "served": [" ".join(s) for s in served], "result": result}


def main():
    backend, calls = json.loads(os.environ["CALLS"])
    # Twice, since a second call may take a kept plan.
    json.dump([{call: _observe(backend, call) for call in calls} for _ in range(2)], sys.stdout)


def observed_through(backend, calls):
    """What two rounds of the calls ask for and give, in a process that has both backends."""
    with tempfile.TemporaryDirectory() as site:
        metadata = Path(site, "version_1_plugin-1.dist-info")
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: version_1_plugin\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(
            f"[aapi_random.backends]\nspy = {__name__}:spy\ndelegate = {__name__}:delegate\n"
        )
        code = f"import sys; sys.path.append({site!r}); import {__name__} as p; p.main()"
        return json.loads(run_python(code, CALLS=json.dumps([backend, list(calls)])))
