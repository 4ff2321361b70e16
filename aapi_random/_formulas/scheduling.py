"""Orders a graph's nodes as a list of steps, with each under the branches that need it.

Besides the graph's element-wise operations, a step is one of these:

    select                 its second or third operand, by the first. It reads only those taken.
    when, unless ... end   skipped if the mask is true nowhere, or everywhere. Its value is True
                           if few points take it.
    loop ... repeat        runs while its mask is true anywhere, and counts the steps in its result
    assign                 overwrites a register of a loop's state
    each ... next          visits the entries of a row
    the ``ACCUMULATORS``   within ``each``: add an entry to the two parts of a reduction
    section ... end        runs once for as long as the inputs in its value stay the same
    call, emit             run a hand-written kernel, and give an output
    in_float64             the output of the program in its value, at the same inputs
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from .graph import CHOICES, ENTRY, REDUCTIONS, Loop, Node, number, postorder, refuse

OPENERS = frozenset({"when", "unless", "loop", "each", "section"})
CLOSERS = frozenset({"end", "repeat", "next"})
# In the order of kernels/formulas/operations.h.
ACCUMULATORS = ("plain_sum", "exact_sum", "largest")
# The driver fills these registers, and no step writes to them.
GIVEN = frozenset({"input", "row_input", "constant", "row_index", "row_length"})
# The scheduler's memory grows with the square of this number, to about 3 GB.
_MOST_NODES = 120_000


class Step(NamedTuple):
    """``last_uses`` has bit i set if no later step reads operand i."""

    op: str
    results: tuple[int, ...] = ()
    operands: tuple[int, ...] = ()
    value: Any = None
    last_uses: int = 0


class Register(NamedTuple):
    """Its ``kind`` is "temporary", "prepared" if it outlasts its section, or one of ``GIVEN``."""

    kind: str
    is_mask: bool = False
    value: float = 0


def _bits(mask: int) -> Iterator[int]:
    digits, place = f"{mask:b}"[::-1], -1
    while (place := digits.find("1", place + 1)) >= 0:
        yield place


def _union(sets: Mapping[Any, int], keys: Iterable[Any]) -> int:
    return reduce(or_, map(sets.__getitem__, keys), 0)


class TooLongError(Exception):
    """Branches have repeated so much of one another that they had better share it."""


class Scheduler:
    """Writes the steps, in which each value has a register of its own. Sets of nodes are bit masks.

    A block first computes what it is certain to need. A node that only some of its branches need is
    repeated in each of them, unless ``shares``, which computes it before them.
    """

    def __init__(self, roots: Sequence[Node], shares: bool) -> None:
        self.nodes, self.shares = postorder(roots), shares
        if len(self.nodes) > _MOST_NODES:
            raise NotImplementedError(
                f"the formula of this method has {len(self.nodes):,} operations, and the limit is "
                f"{_MOST_NODES:,}. Use a law with fewer parts, or a derivative of lower order"
            )
        self.bit = {x: 1 << i for i, x in enumerate(self.nodes)}
        self.reached: dict[Node, int] = {}
        self.certain: dict[Node, int] = {}
        # The nodes that can share a branch or a pass over a row, and those that hold a variable.
        self.alike: dict[Hashable, int] = defaultdict(int)
        self.holding: dict[Hashable, int] = defaultdict(int)
        self.steps: list[Step] = []
        self.values: list[Register] = []
        self.value: dict[Node, int] = {}
        self.done = self.waiting = 0
        for x in self.nodes:
            self._describe(x)

    def _describe(self, x: Node) -> None:
        own = self.bit[x]
        self.reached[x] = own | _union(self.reached, x.args)
        if x.op in CHOICES:
            condition, first, second = (self.certain[side] for side in x.args)
            self.certain[x] = own | condition | (second if x.op == "patched" else first & second)
        elif x.op in REDUCTIONS:
            self.certain[x] = own | _union(self.certain, self._outside_row(x.args))
        elif x.op == "loop":
            initial, following, variables = Loop.parts(x.args)
            self.certain[x] = own | _union(self.certain, initial)
            if number(initial[0]):  # It always runs, so a loop around it can hoist its invariants.
                inside = _union(self.holding, (variable.value for variable in variables))
                self.certain[x] |= _union(self.certain, following) & ~inside
        else:
            self.certain[x] = own | _union(self.certain, x.args)
        self.alike[self._group(x)] |= own
        for name in x.free:
            self.holding[name] |= own
        if x.op in GIVEN:
            self.done |= own
            self.value[x] = self._new(x.is_mask, x.op, x.value)

    @staticmethod
    def _group(x: Node) -> Hashable:
        return id(x.args[0]) if x.op in CHOICES else ENTRY if x.op in REDUCTIONS else None

    def _outside_row(self, roots: Sequence[Node]) -> list[Node]:
        """The operands that a pass over a row takes from outside. Passes cannot nest."""
        outer = frozenset().union(*(x.free for x in roots)) - {ENTRY}
        inside = postorder(roots, {x for x in self.reached if x.free <= outer})
        if any(x.op in REDUCTIONS for x in inside):
            refuse("a loop over one entry has a sum along the row in it", "Take the sum outside")
        return [x for x in [*roots, *(x for own in inside for x in own.args)] if x.free <= outer]

    def _new(self, is_mask: bool, kind: str = "temporary", value: Any = None) -> int:
        self.values.append(Register(kind, is_mask, 0 if value is None else value))
        return len(self.values) - 1

    def _add(self, op: str, is_mask: bool, *operands: int, value: Any = None) -> int:
        if not self.shares and len(self.steps) > 8 * len(self.nodes) + 500:
            raise TooLongError
        self.steps.append(Step(op, (self._new(is_mask),), operands, value))
        return len(self.values) - 1

    def block(self, roots: Sequence[Node]) -> list[int]:
        """Compute the roots, and give their values."""
        certain = _union(self.certain, roots)
        while self.shares and (more := self._shared(roots, certain) & ~certain):
            certain |= more
        self._compute(certain, certain)
        return [self.value[x] for x in roots]

    def _shared(self, roots: Sequence[Node], certain: int) -> int:
        """What two branches of a block would both compute."""
        sides: dict[Hashable, int] = defaultdict(int)
        for x in (self.nodes[i] for i in _bits(certain & ~self.done)):
            for place, side in enumerate(x.args[1:] if x.op in CHOICES else ()):
                if not self.bit[side] & (certain | self.done):
                    sides[self._group(x), place] |= self.reached[side] & ~(certain | self.done)
        once = twice = 0
        for reached in sides.values():
            once, twice = once | reached, twice | (once & reached)
        bound = frozenset().union(*(x.free for x in roots))
        users = [self.nodes[i] for i in _bits((once & ~twice) | (certain & ~self.done))]
        shared = [x for user in users for x in user.args if self.bit[x] & twice and x.free <= bound]
        return _union(self.certain, shared)

    def _compute(self, wanted: int, certain: int) -> None:
        for i in _bits(wanted & ~self.done):
            x = self.nodes[i]
            if self.bit[x] & self.done:
                continue
            if self._group(x) is not None:
                self._compute_group(x, certain)
            elif x.op == "loop":
                self._compute(self.reached[x] & certain & ~self.bit[x], certain)
                self._loop(x)
            elif x.op == "result":
                self.value[x] = self.value[x.args[0]] + x.value
            else:
                operands = (self.value[own] for own in x.args)
                self.value[x] = self._add(x.op, x.is_mask, *operands, value=x.value)
            self.done |= self.bit[x]

    def _compute_group(self, first: Node, certain: int) -> None:
        """Choices by one condition share their branches, and reductions share a pass."""
        members, before = [first], self.waiting
        self.waiting |= self.bit[first]
        # Each group that waits for its operands is a level of recursion.
        others = self.alike[self._group(first)] & certain & ~self.done
        for x in (self.nodes[i] for i in _bits(others if before.bit_count() < 100 else 0)):
            if not self.reached[x] & self.waiting:
                members.append(x)
                self.waiting |= self.bit[x]
        self._compute(_union(self.reached, members) & certain & ~self.waiting, certain)
        self.waiting = before
        if first.op in CHOICES:
            self._choices(members)
        else:
            self.pass_over_row(members, {})
        self.done |= _union(self.bit, members)

    def _scoped(self, roots: Sequence[Node]) -> list[int]:
        """A block whose nodes are forgotten after it."""
        before, found = self.done, self.block(roots)
        self.done = before
        return found

    def _choices(self, members: Sequence[Node]) -> None:
        condition, sides = self.value[members[0].args[0]], []
        is_rare = all(x.op == "patched" for x in members)
        for place, op in ((1, "when"), (2, "unless")):
            start, count = len(self.steps), len(self.values)
            sides.append(self._scoped([x.args[place] for x in members]))
            if len(self.steps) > start:
                made = tuple(own for own in dict.fromkeys(sides[-1]) if own >= count)
                self.steps.insert(start, Step(op, made, (condition,), is_rare))
                self.steps.append(Step("end"))
        for x, first, second in zip(members, *sides, strict=True):
            self.value[x] = self._add("select", x.is_mask, condition, first, second)

    def pass_over_row(self, reductions: Sequence[Node], outputs: Mapping[int, Node]) -> None:
        """Each reduction has its accumulator as its value, and two registers for its parts."""
        self.block(self._outside_row(list(outputs.values())))
        keys = {x: (x.value, x.args[0]) for x in reductions}
        held = {key: (self._new(False), self._new(False)) for key in keys.values()}
        running = tuple(own for pair in held.values() for own in pair)
        kinds = tuple(ACCUMULATORS.index(kind) for kind, _ in held)
        self.steps.append(Step("each", running, (), kinds))
        terms = self._scoped([*(term for _, term in held), *outputs.values()])
        for (key, pair), term in zip(held.items(), terms, strict=False):
            self.steps.append(Step(key[0], (), (*pair, term)))
        for place, term in zip(outputs, terms[len(held) :], strict=True):
            self.steps.append(Step("emit", (), (term,), place))
        self.steps.append(Step("next", (), running, kinds))
        for x, key in keys.items():
            self.value[x] = held[key][x.op == "row_sum_error"]

    def _loop(self, loop: Node) -> None:
        first, following, variables = Loop.parts(loop.args)
        active, *state = held = [self._new(x.is_mask) for x in first]
        self.steps += [
            Step("assign", (own,), (self.value[x],)) for own, x in zip(held, first, strict=True)
        ]
        self.steps.append(Step("when", (), (active,)))
        before, values = self.done, dict(self.value)
        # A loop shares its variables with its derivatives, and one of them may be around this one.
        inside = _union(self.holding, (x.value for x in variables))
        invariant = _union(self.certain, following) & ~inside
        self._compute(invariant, invariant)
        count = self._new(False)
        self.steps.append(Step("loop", (count,), (active,), loop.value))
        self.done = self.done & ~inside | _union(self.bit, variables)
        self.value.update(zip(variables, [count, *state], strict=True))
        going, *new = self.block(following)
        kept = [
            self._add("select", x.is_mask, active, after, own)
            for x, after, own in zip(first[1:], new, state, strict=True)
        ]
        kept.insert(0, self._add("logical_and", True, active, going))
        self.steps += [
            Step("assign", (own,), (after,)) for own, after in zip(held, kept, strict=True)
        ]
        self.steps += [Step("repeat", (), (count, *held), loop.value), Step("end")]
        self.done, self.value = before, values | {loop: active + 1}

    def prepare(self, roots: Sequence[Node], prepared: int) -> None:
        """Compute what follows from the prepared inputs, in a section for each set of them."""
        inputs: dict[Node, int] = {}
        for x in self.nodes:
            inputs[x] = 1 << x.value if x.op.endswith("input") else _union(inputs, x.args)
        per_row = [x for x in roots if not x.free]
        per_row += self._outside_row([x for x in roots if x.free])
        sections: dict[int, list[Node]] = defaultdict(list)
        for x in (self.nodes[i] for i in _bits(_union(self.certain, per_row) & ~self.done)):
            if not inputs[x] & ~prepared:
                sections[inputs[x]].append(x)
        for own in sorted(sections):
            self.steps.append(Step("section", value=own or prepared))
            self.block(sections[own])
            self.steps.append(Step("end"))
