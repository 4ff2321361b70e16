"""A program: the scheduled steps of a graph on a few registers, which every backend runs."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from .graph import Node
from .scheduling import CLOSERS, OPENERS, Register, Scheduler, Step, TooLongError


def _last_uses(steps: Sequence[Step]) -> tuple[dict[int, int], set[int]]:
    """Each value's last step, and the values that outlast their sections."""
    ends: dict[int, int] = {}
    stack: list[int] = []
    for place, step in enumerate(steps):
        if step.op in OPENERS:
            stack.append(place)
        elif step.op in CLOSERS:
            ends[stack.pop()] = place
    born: dict[int, int] = {}
    last: dict[int, int] = {}
    for place, step in enumerate(steps):
        stack = [start for start in stack if ends[start] >= place]
        for value in (*step.results, *step.operands):
            first = born.setdefault(value, place)
            # What a loop takes from outside must last through all of its rounds.
            last[value] = max([place, *(ends[start] for start in stack if start > first)])
        stack += [place] * (step.op in ("loop", "each"))
    sections = [range(start, end) for start, end in ends.items() if steps[start].op == "section"]
    return last, {x for x in born for own in sections if born[x] in own and last[x] not in own}


def _allocated(
    steps: Sequence[Step], values: Sequence[Register]
) -> tuple[list[Step], list[Register]]:
    """The steps on as few registers as a scan finds. No result shares one with its operands."""
    last, lasting = _last_uses(steps)
    registers: list[Register] = []
    place_of: dict[int, int] = {}
    spare: dict[bool, list[int]] = {False: [], True: []}
    ending: dict[int, list[int]] = defaultdict(list)
    found = []
    for place, step in enumerate(steps):
        for value in (*step.operands, *step.results):
            if value in place_of:
                continue
            own = values[value]
            if own.kind == "temporary" and value in lasting:
                own = own._replace(kind="prepared")
            if own.kind == "temporary":
                ending[last[value]].append(value)
            if own.kind == "temporary" and spare[own.is_mask]:
                place_of[value] = spare[own.is_mask].pop()
            else:
                place_of[value] = len(registers)
                registers.append(own)
        ended = ending.pop(place, [])
        results, operands = (tuple(place_of[x] for x in own) for own in step[1:3])
        last_uses = sum((x in ended) << i for i, x in enumerate(step.operands[:3]))
        found.append(Step(step.op, results, operands, step.value, last_uses))
        for value in ended:
            spare[values[value].is_mask].append(place_of[value])
    return found, registers


class Program:
    """The steps that give some of an operation's outputs.

    Each mask has bit i for the operand of that number.

    Args:
        outputs: The wanted ones, by number. An input's node has its number as its value.
        dtype: What the steps compute in.
        prepared: The inputs that seldom change from point to point.
        shares: Whether no node may be computed twice, for a backend that takes every branch.
    """

    def __init__(
        self,
        outputs: Mapping[int, Node],
        dtype: str,
        input_count: int,
        prepared: int = 0,
        core_inputs: int = 0,
        core_outputs: int = 0,
        shares: bool = False,
    ) -> None:
        self.dtype, self.input_count = dtype, input_count
        self.output_count = max(outputs, default=0) + 1
        self.prepared, self.core_inputs, self.core_outputs = prepared, core_inputs, core_outputs
        # If it has a step "in_float64": the program that gives all of its outputs in float64.
        self.wider: Program | None = None
        try:
            scheduler = self._scheduled(outputs, shares)
        except TooLongError:
            scheduler = self._scheduled(outputs, shares=True)
        self.steps, self.registers = _allocated(scheduler.steps, scheduler.values)

    def _scheduled(self, outputs: Mapping[int, Node], shares: bool) -> Scheduler:
        scheduler = Scheduler(list(outputs.values()), shares)
        if self.prepared:
            scheduler.prepare(list(outputs.values()), self.prepared)
        # How many steps, from the first on, are in sections.
        self.preparation = len(scheduler.steps)
        in_rows = {i: x for i, x in outputs.items() if self.core_outputs >> i & 1}
        plain = {i: x for i, x in outputs.items() if i not in in_rows}
        for number, value in zip(plain, scheduler.block(list(plain.values())), strict=True):
            scheduler.steps.append(Step("emit", (), (value,), number))
        if in_rows:
            scheduler.pass_over_row([], in_rows)
        return scheduler

    @cached_property
    def is_straight(self) -> bool:
        """Whether it has only element-wise arithmetic and branches: no kernel, loop or row."""
        return not any(step.op in ("call", "loop", "each") for step in self.steps)

    @cached_property
    def kernel(self) -> str:
        """Its name inside the built-in backends, which is a digest of its steps."""
        name = "formulas/" + hashlib.sha256(repr(self).encode()).hexdigest()[:24]
        PROGRAMS[name] = self
        return name

    def __repr__(self) -> str:
        masks = self.prepared, self.core_inputs, self.core_outputs
        steps = [
            (*step[:3], step.value.operation.kernel if step.op == "call" else step.value)
            for step in self.steps
        ]
        return repr((self.dtype, self.input_count, masks, steps, self.registers))


PROGRAMS: dict[str, Program] = {}
