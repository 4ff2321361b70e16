"""Launches the logsumexp kernels."""

import math
from collections.abc import Mapping
from functools import partial

from ...plugin import Call, Launch, Operand, Signature
from .logsumexp_passes import Pass, Placed, passes
from .runtime import Argument, Runtime, number
from .source import C_TYPES

_HEADERS = ("backends/_device/logsumexp.h",)
_ENDINGS = ("value", "value_and_sign", "normaliser", "gradient")

# Enough to fill a large GPU. It also bounds the partial sums in scratch.
_THREADS = 2**18
# A sum is not dealt out more thinly than this many terms, or partial sums, to a thread.
_FEWEST_TERMS, _FAN_IN = 32, 64

_ZERO = Placed(Operand(0.0, "float64"), (), ())

_NORMALISER = "Normaliser<Real>{peak.read(at), factor.read(at)}"
_GRADIENT = """
    At at = At::of_sum(layout, deal.sum(thread));
    at.go_to_term(deal.part(thread));
    out.write(at, {term});
"""
_SUM = """
    At start = At::of_sum(layout, deal.sum(thread));
    auto term_at = [&](At at) AR_LAMBDA {{ return {term}; }};
    auto sum = merge_pieces<Real>(
        deal.part(thread) * run_length, parts * run_length, terms, [&](i64 first) AR_LAMBDA {{
            At at = start;
            at.go_to_term(first);
            return {add_up}<Real>(at, terms - first, term_at);
        }});
"""
_MERGE = """
    At start = At::of_sum(layout, deal.sum(thread));
    Waiting<Real> waiting = {earlier, {sums, earlier_parts, along}};
    auto sum = merge_pieces<Real>(deal.part(thread), parts, earlier_parts, [&](i64 part) AR_LAMBDA {
        return waiting.read(deal.sum(thread), part);
    });
"""
_DELIVER = """
    if (parts > 1) Waiting<Real>{later, deal}.write(thread, sum);
    else finish<Real>(Ending(ending), sum, start, given, out, second);
"""


class _Launcher:
    """Runs one call's passes."""

    def __init__(self, runtime: Runtime, precision: str) -> None:
        self.runtime, self.precision = runtime, precision
        self.scratch = partial(runtime.empty, dtype=precision)

    def run(self, step: Pass) -> None:
        operands, terms = dict(step.operands), math.prod(step.summed)
        is_gradient = step.kind.startswith("gradient")
        term = "Term<Real>::balanced(a.read(at), b.read(at))" if "b" in operands else "a.read(at)"
        if step.kind == "gradient_a":
            term = f"{_NORMALISER}.gradient_in_a({term})"
        elif step.kind == "gradient_b":
            term = f"{_NORMALISER}.gradient_in_b(a.read(at))"
        if not step.adds:
            self._launch(step, _GRADIENT.format(term=term), terms, operands, {})
            return

        ending = "gradient" if is_gradient else step.kind
        if ending == "value" and "second" in operands:
            ending = "value_and_sign"
        # Every ending takes the same arguments, so that they share their kernels.
        results = {
            "given": operands.pop("carry" if is_gradient else "factor", _ZERO),
            "second": operands.pop("second", operands["out"]),
            "out": operands.pop("out"),
        }
        sums = math.prod(step.kept)
        parts = max(min(_THREADS // sums, terms // _FEWEST_TERMS), 1)
        body = _SUM.format(term=term, add_up="sum_values" if is_gradient else "sum_exponentials")
        source: dict[str, Argument] = {"terms": terms}
        while True:
            later = self.scratch((3 * sums * parts if parts > 1 else 1,))
            arguments = {**source, "later": later, "ending": _ENDINGS.index(ending)}
            self._launch(step, body + _DELIVER, parts, operands | results, arguments)
            if parts == 1:
                return
            body, operands, source = _MERGE, {}, {"earlier": later, "earlier_parts": parts}
            parts = -(-parts // _FAN_IN)

    def _launch(
        self,
        step: Pass,
        body: str,
        parts: int,
        operands: Mapping[str, Placed],
        extra: Mapping[str, Argument],
    ) -> None:
        sums, layout = math.prod(step.kept), [*step.kept, *step.summed]
        arguments = {**extra, "sums": sums, "parts": parts, "along": int(step.sums_along_memory)}
        lines = [
            "using namespace logsumexp;",
            f"using Real = {C_TYPES[self.precision]};",
            f"using At = Place<{len(step.kept)}, {len(step.summed)}>;",
            "Deal deal = {sums, parts, along};",
        ]
        for name, (operand, kept, summed) in operands.items():
            if isinstance(operand.data, int | float):
                arguments[f"{name}_value"] = number(operand, self.precision)
                lines.append(f"Constant<Real> {name} = {{{name}_value}};")
            else:
                arguments[f"{name}_data"] = operand
                kind = f"Array<Real, {C_TYPES[operand.dtype]}>"
                lines.append(f"{kind} {name} = {{{name}_data, layout + {len(layout)}}};")
                layout += [stride // operand.data.itemsize for stride in kept + summed]
        arguments["layout"] = self.runtime.integers(tuple(layout))
        self.runtime.launch(_HEADERS, "\n".join([*lines, body]), sums * parts, arguments)


def _run(runtime: Runtime, signature: Signature, call: Call) -> None:
    launcher = _Launcher(runtime, signature.precision)
    numbers = [output.number for output in signature.outputs]
    for step in passes(call, numbers, signature.kernel.endswith(".vjp"), launcher.scratch):
        launcher.run(step)


def prepare(signature: Signature, runtime: Runtime) -> Launch | None:
    is_served = signature.kernel in ("special/logsumexp.value", "special/logsumexp.vjp")
    return partial(_run, runtime, signature) if is_served else None
