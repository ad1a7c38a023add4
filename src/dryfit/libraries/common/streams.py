"""The elements of a dataset, as a few classes of alike elements with their counts."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from math import inf
from typing import NamedTuple

from dryfit.findings.faults import MUTED, POSSIBLE, Fault
from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Endless
from dryfit.sizes import (
    LENGTH,
    TRIP,
    Place,
    Size,
    Sym,
    at_most,
    kinds,
    lower,
    minimum,
    same,
    settled,
    symbol,
    upper,
)
from dryfit.sizes.polynomial import symbols
from dryfit.values import ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.joins import join
from dryfit.values.structures import leaves
from dryfit.values.tensors import tensor_behind

_WRITTEN_OUT_PASSES = 3
# More steps than any loop takes from a dataset that never ends.
_FOREVER = 10**12


class Stretch(NamedTuple):
    """So many alike elements in a row. Making them met `faults`, which count once one is read."""

    element: Value
    times: Size
    faults: tuple[Fault, ...] = ()


class Stream(Unknown):
    """One pass over a dataset, which starts again if it is `endless`. It never changes."""

    __slots__ = ("endless", "ordered", "stretches")

    def __init__(
        self, stretches: Iterable[Stretch], endless: bool = False, ordered: bool = True
    ) -> None:
        super().__init__("stream")
        self.stretches = [part for part in stretches if not at_most(part.times, 0)]
        self.endless = endless and bool(self.stretches)
        self.ordered = ordered

    @property
    def total(self) -> Size:
        return settled(sum(part.times for part in self.stretches))

    def holding(self, stretches: Iterable[Stretch]) -> Stream:
        return Stream(stretches, self.endless, self.ordered)


def some(low: int = 1) -> Size:
    """The number of elements in data that dryfit cannot see."""
    return symbol("n", LENGTH, low)


def as_stream(value: Value) -> Stream:
    return value if isinstance(value, Stream) else Stream([Stretch(Unknown(), some())])


def alike(left: Value, right: Value) -> bool:
    """Whether two nests certainly hold tensors of the same shapes."""
    mine, theirs = leaves(left), leaves(right)
    return len(mine) == len(theirs) and all(map(_same_leaf, mine, theirs))


def _same_leaf(left: Value, right: Value) -> bool:
    if type(left) is Unknown and type(right) is Unknown:
        left, right = tensor_behind(left), tensor_behind(right)
    if not isinstance(left, Tensor) or not isinstance(right, Tensor):
        return left is right
    if left.shape is None or right.shape is None:
        return left.shape is right.shape and left.axes.sizes == right.axes.sizes
    return len(left.shape) == len(right.shape) and all(map(same, left.shape, right.shape))


def merged(stretches: Iterable[Stretch]) -> list[Stretch]:
    """Neighbours of the same shapes as one."""
    result: list[Stretch] = []
    for part in stretches:
        if result and not part.faults and alike(result[-1].element, part.element):
            last = result.pop()
            part = Stretch(join(last.element, part.element), last.times + part.times, last.faults)
        result.append(part)
    return result


def gathered(cx: Machine, iterable: Value, change: Callable[[Value], Value]) -> Stream:
    """The stream of what a Python iterable yields."""
    items, endless = ListValue(), False
    try:
        cx.each(iterable, lambda item: items.extend((change(item),)))
    except Endless:
        endless = True
    return Stream(merged([Stretch(run.sample(), run.length) for run in items.runs]), endless)


def postponing(cx: Machine, action: Callable[[], Value]) -> tuple[Value, tuple[Fault, ...]]:
    """The action's value, and its faults, which are not reported yet."""
    before, handlers = len(cx.faults), cx.handlers
    cx.handlers = []
    try:
        value = action()
    finally:
        cx.handlers = handlers
    faults = tuple(cx.faults[before:])
    del cx.faults[before:]
    return value, faults


def read_element(cx: Machine, part: Stretch, place: Place | None = None) -> Value:
    """The element, as the program reaches it."""
    place = place or cx.here
    for postponed in part.faults if cx.doubt() != MUTED else ():
        fault = copy(postponed)
        fault.warning = fault.warning or cx.doubt() == POSSIBLE
        if place.node is not fault.place.node:
            fault.surfaces = [(place, "when the dataset is read here")]
        cx.faults.append(fault)
    return part.element


def repeated(stream: Stream, passes: Size) -> Stream:
    parts = stream.stretches
    if stream.endless:
        return stream
    if len(parts) > 1 and isinstance(passes, int) and passes <= _WRITTEN_OUT_PASSES:
        return stream.holding(parts * passes)
    if len(parts) == 1 or passes == 0:
        return stream.holding([part._replace(times=part.times * passes) for part in parts])
    later = [part._replace(times=part.times * (passes - 1)) for part in parts]
    return Stream([*parts, *later], ordered=False)


def taken(stream: Stream, count: Size) -> Stream:
    """The first elements. Data of unknown length is taken to have as many as a constant asks."""
    result: list[Stretch] = []
    total = stream.total
    if stream.endless and isinstance(count, int) and isinstance(total, int):
        result = repeated(Stream(stream.stretches), count // total).stretches
        count = count % total
    elif stream.endless and len(stream.stretches) == 1:
        return Stream([stream.stretches[0]._replace(times=count)])
    for part in stream.stretches:
        if at_most(count, part.times) or (isinstance(count, int) and LENGTH in kinds(part.times)):
            result.append(part._replace(times=count))
            break
        if not at_most(part.times, count):
            # Nothing says that the elements after these are reached.
            result.append(part._replace(times=minimum(count, part.times)))
            break
        result.append(part)
        count = count - part.times
    ordered = stream.ordered and len(result) <= len(stream.stretches) * (_WRITTEN_OUT_PASSES + 1)
    return Stream(merged(result), ordered=ordered)


def skipped(stream: Stream, count: Size) -> Stream:
    if stream.endless:
        return Stream(stream.stretches, True, ordered=False)
    result = []
    for part in stream.stretches:
        if at_most(part.times, count):
            count = count - part.times
        else:
            left = part.times - count if at_most(count, part.times) else some()
            result.append(part._replace(times=left))
            count = 0
    return stream.holding(result)


def zipped(streams: Sequence[Stream], build: Callable[[list[Value]], Value]) -> Stream:
    """Elements side by side, until the shortest stream ends."""
    finite = [stream for stream in streams if not stream.endless]
    if finite:
        steps = finite[0].total
        for stream in finite[1:]:
            steps = minimum(steps, stream.total)
    else:
        totals = [stream.total for stream in streams if len(stream.stretches) > 1]
        steps = max([total for total in totals if isinstance(total, int)], default=1)
    rests = [list((taken(s, steps) if s.endless else s).stretches) for s in streams]
    result = []
    while all(rests):
        heads = [rest[0] for rest in rests]
        counts = [head.times for head in heads]
        least = next((a for a in counts if all(at_most(a, b) for b in counts)), None)
        faults = tuple([fault for head in heads for fault in head.faults])
        element = build([head.element for head in heads])
        if least is None:
            result.append(Stretch(element, some(), faults))
            break
        result.append(Stretch(element, least, faults))
        for rest in rests:
            left = rest[0].times - least
            rest[:1] = [] if same(left, 0) else [rest[0]._replace(times=left)]
    return Stream(result, not finite, all(stream.ordered for stream in streams))


def reachable(stream: Stream, position: Size) -> list[Stretch]:
    """The stretches that a reader meets at a position, which may stand for a loop's trips."""
    parts, total = stream.stretches, stream.total
    if isinstance(position, int) and isinstance(total, int) and stream.endless:
        position %= total
    if isinstance(position, Sym) and kinds(position) - {TRIP}:
        return parts[:1]
    if isinstance(position, Sym) and any(found.high is None for found in symbols(position)):
        return parts
    if isinstance(position, Sym) and stream.endless and not isinstance(total, int):
        return parts
    low, high = lower(position), upper(position)
    if stream.endless and isinstance(total, int) and high >= total:
        return parts if high - low + 1 >= total or low < total else parts[:1]
    found = []
    start: Size = 0
    for part in parts:
        if isinstance(start, int) and start <= high < inf and upper(start + part.times) > low:
            found.append(part)
        start = start + part.times
    return found or parts[:1]


def is_exhausted(stream: Stream, position: Size) -> bool:
    return not stream.endless and bool(at_most(stream.total, position))


def _reading(cx: Machine, part: Stretch, place: Place, _: Size) -> Value:
    node = cx.here.node
    called = node.func if isinstance(node, ast.Call) else None
    is_next = getattr(called, "id", None) == "next" or getattr(called, "attr", None) == "next"
    return read_element(cx, part, cx.here if is_next else place)


def as_runs(cx: Machine, stream: Stream) -> Runs:
    """What `for` goes through. An endless stream is one pass, then its first element for ever."""
    parts = stream.stretches
    if stream.endless:
        rest = parts[0]._replace(times=some(_FOREVER))
        parts = [*parts, rest] if len(parts) > 1 else [rest]
    return Runs(
        [
            Run(part.times, at=partial(_reading, cx, part, cx.here))
            if part.faults
            else Run(part.times, part.element)
            for part in parts
        ]
    )
