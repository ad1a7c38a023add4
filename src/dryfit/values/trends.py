"""How a cell changes from one trip of a loop to the next: guessed from one trip, then verified."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from dryfit.sizes import MERGED, Size, at_most, kinds, lower, same, symbol, upper
from dryfit.sizes.polynomial import lone_symbol
from dryfit.values.containers import (
    DictValue,
    ListValue,
    Run,
    Runs,
    read,
    runs_of,
    total_length,
    unknown_runs,
)
from dryfit.values.heap import CONTENTS, MISSING, Cells
from dryfit.values.joins import are_alike, is_size, join, join_all, join_contents, shared_prefix
from dryfit.values.objects import Bound, Instance
from dryfit.values.scalars import Unknown, Value, unknown_number
from dryfit.values.tensors import Tensor

_DEEPEST = 12


class Trend:
    """A cell that holds `value` on every trip."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def at(self, trips: Size) -> Value:
        """The content after this many more trips."""
        return self.value

    def holds(self, trips: Size, actual: Value) -> bool:
        """Whether the guess allows for what a trip that started from `at(trips)` left."""
        return covers(self.at(trips + 1), actual)

    def weakened(self, actual: Value) -> Trend:
        return Trend(join(self.value, actual, widen=True))

    def abandoned(self) -> Trend:
        return Trend(Unknown())


class Linear(Trend):
    """A counter, or a tensor that grows by the same amount on each trip."""

    def __init__(self, before: Value, after: Value) -> None:
        super().__init__(after)
        self.before = before

    def at(self, trips: Size) -> Value:
        return _advance(self.before, self.value, trips)


class Contents(Trend):
    """A list that keeps its length."""

    def holds(self, trips: Size, actual: Value) -> bool:
        return _covers_contents(_contents(self.value), _contents(actual), _DEEPEST)

    def weakened(self, actual: Value) -> Trend:
        return Contents(join_contents(_contents(self.value), _contents(actual), widen=True))

    def abandoned(self) -> Trend:
        return Contents(unknown_runs())


class Growing(Contents):
    """A list that gains `step` items like `item` on each trip; any number if `step` is `None`."""

    def __init__(self, start: Runs, step: Size | None, item: Value) -> None:
        super().__init__(start)
        self.start, self.step, self.item = start, step, item

    def at(self, trips: Size) -> Value:
        length = symbol("?", MERGED) if self.step is None else self.step * trips
        return Runs((*self.start, Run(length, self.item)))

    def _added(self, actual: Value) -> Sequence[Run] | None:
        runs, kept = runs_of(_contents(actual)), len(self.start)
        if shared_prefix(self.start, runs) < kept or len(runs) <= kept:
            return None
        return runs[kept + 1 :] if runs[kept].item is self.item else None

    def holds(self, trips: Size, actual: Value) -> bool:
        added = self._added(actual)
        if added is None or not (self.step is None or same(total_length(added), self.step)):
            return False
        return all(covers(self.item, run.sample()) for run in added)

    def weakened(self, actual: Value) -> Trend:
        added = self._added(actual)
        if added is None:
            items = [run.sample() for run in (*self.start, *runs_of(_contents(actual)))]
            return Contents(Runs([Run(symbol("?", MERGED), join_all(items, widen=True))]))
        steady = self.step is not None and same(total_length(added), self.step)
        item = join_all([self.item, *[run.sample() for run in added]], widen=True)
        return Growing(self.start, self.step if steady else None, item)


def _contents(value: Value) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else ()


def guess(cells: Cells, before: Value, after: Value) -> Trend:
    """The trend that one trip suggests."""
    if cells.role != CONTENTS:
        return Linear(read(before), read(after))
    old, new = runs_of(_contents(before)), runs_of(_contents(after))
    if len(new) <= len(old) or shared_prefix(old, new) < len(old):
        return Contents(after)
    added = new[len(old) :]
    step = total_length(added)
    items = [run.sample() for run in added]
    item = join_all(items, widen=True)
    _multiply(item, cells.born)
    if is_size(item):
        item = _any_size(item)
    elif isinstance(item, (float, str)):
        item = unknown_number() if isinstance(item, float) else Unknown(kind="str")
    return Growing(new, None if MERGED in kinds(step) else step, item)


def _multiply(item: Value, since: int, depth: int = 3) -> None:
    """Let the containers that one trip made stand for those of all trips."""
    parts = item if isinstance(item, tuple) else ()
    if isinstance(item, (ListValue, DictValue)) and item.cells.born > since:
        item.many = True
        parts = item.contents if isinstance(item, ListValue) else tuple(item.cells.values())
    for part in parts if depth else ():
        _multiply(part, since, depth - 1)


def _any_size(like: Size) -> Size:
    return symbol("?", MERGED, 0 if lower(like) >= 0 else None)


def _advance_size(before: Size, after: Size, trips: Size) -> Size:
    step = after - before
    if step == 0:
        return after
    return after + step * trips if isinstance(step, int) else _any_size(after)


def _advance(before: Value, after: Value, trips: Size) -> Value:
    if is_size(before) and is_size(after):
        return _advance_size(before, after, trips)
    if isinstance(after, float) and before != after:
        return unknown_number()
    if isinstance(before, Tensor) and isinstance(after, Tensor):
        return _advance_tensor(before, after, trips)
    if type(before) is tuple and type(after) is tuple and len(before) == len(after):
        return tuple([_advance(a, b, trips) for a, b in zip(before, after, strict=True)])
    return after


def _advance_tensor(before: Tensor, after: Tensor, trips: Size) -> Tensor:
    old, new = before.shape, after.shape
    if old is None or new is None or len(old) != len(new):
        return after
    if old == new and before.values == after.values:
        return after
    result = after.copy().rearranged(
        [_advance_size(a, b, trips) for a, b in zip(old, new, strict=True)]
    )
    result.values, result.kind, result.origin = None, after.kind, after.origin
    if old == new:
        result.node, result.slot = after.node, after.slot
    return result


def _covers_size(guessed: Size, actual: Size) -> bool:
    if same(guessed, actual):
        return True
    wild = lone_symbol(guessed)
    if wild is None or wild.kind != MERGED or upper(guessed) != inf:
        return False
    return wild.low is None or at_most(wild.low, actual) is True


def _covers_sizes(guessed: Sequence[Size] | None, actual: Sequence[Size] | None) -> bool:
    if guessed is None or actual is None:
        return guessed is None
    return len(guessed) == len(actual) and all(map(_covers_size, guessed, actual))


def covers(guessed: Value, actual: Value, depth: int = _DEEPEST) -> bool:
    """Whether whatever is concluded from `guessed` also holds for `actual`."""
    if guessed is actual or actual is MISSING:
        return True
    if isinstance(guessed, Unknown):
        if type(guessed) is not Unknown or not guessed.kind:
            return type(guessed) is Unknown
        merged = join(guessed, actual)
        return isinstance(merged, Unknown) and merged.kind == guessed.kind
    if is_size(guessed) and is_size(actual):
        return _covers_size(guessed, actual)
    if isinstance(guessed, Tensor) and isinstance(actual, Tensor):
        shapes = _covers_sizes(guessed.shape, actual.shape)
        return shapes and _covers_sizes(guessed.values, actual.values)
    if isinstance(guessed, (str, float, bytes)):
        return guessed == actual
    if isinstance(guessed, Bound) and isinstance(actual, Bound):
        return guessed.function is actual.function and guessed.receiver is actual.receiver
    return depth > 0 and _covers_nest(guessed, actual, depth - 1)


def _covers_nest(guessed: Value, actual: Value, depth: int) -> bool:
    if isinstance(guessed, DictValue) and isinstance(actual, DictValue):
        if not guessed.open and (actual.open or len(guessed.cells) != len(actual.cells)):
            return False
        pairs = [(item, actual.get(key)) for key, item in guessed.entries()]
        return all(theirs is not MISSING and covers(mine, theirs, depth) for mine, theirs in pairs)
    if isinstance(guessed, Instance) and isinstance(actual, Instance):
        return are_alike(guessed, actual) and all(
            covers(read(content), read(actual.cells[name]), depth)
            for name, content in guessed.cells.items()
        )
    mine, theirs = (v.contents if isinstance(v, ListValue) else v for v in (guessed, actual))
    return (
        isinstance(mine, tuple)
        and isinstance(theirs, tuple)
        and _covers_contents(mine, theirs, depth)
    )


def _covers_contents(guessed: tuple[Value, ...], actual: tuple[Value, ...], depth: int) -> bool:
    if not isinstance(guessed, Runs):
        if isinstance(actual, Runs) or len(guessed) != len(actual):
            return False
        return all(covers(a, b, depth) for a, b in zip(guessed, actual, strict=True))
    theirs = runs_of(actual)
    if len(guessed) == len(theirs) and all(
        same(a.length, b.length) and covers(a.sample(), b.sample(), depth)
        for a, b in zip(guessed, theirs, strict=True)
    ):
        return True
    start = min(shared_prefix(guessed, theirs), len(guessed) - 1)
    if not guessed or len(guessed) != start + 1:
        return False
    last, rest = guessed[-1], theirs[start:]
    anything = type(last.item) is Unknown and lone_symbol(last.length) is not None
    if not anything and not _covers_size(last.length, total_length(rest)):
        return False
    return all(covers(last.sample(), run.sample(), depth) for run in rest)
