"""One pass of a `DataLoader`: which items are fetched, and the classes of batches that they form.

The first item, the last and one that stands for any are fetched. Only if they differ are more.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from dryfit.findings.faults import Fault
from dryfit.interpreter import Machine
from dryfit.interpreter.items import item_at
from dryfit.interpreter.signals import Abandon
from dryfit.libraries.common.labels import LOADED_ROW
from dryfit.libraries.common.streams import Stream, Stretch, as_runs, gathered, postponing, some
from dryfit.libraries.registry import function
from dryfit.libraries.torch.data_collation import (
    KIND,
    batch_of,
    clash,
    common,
    default_convert,
    likely_clash,
    look_alike,
)
from dryfit.shapes.batches import batch_classes
from dryfit.shapes.checks import Mismatch
from dryfit.sizes import (
    TRIP,
    Size,
    assume_at_most,
    at_most,
    differ,
    origin_of,
    same,
    settled,
    symbol,
)
from dryfit.values import DictValue, ListValue, Native, Run, Runs, Unknown, Value
from dryfit.values.containers import total_length
from dryfit.values.structures import map_leaves

# Where items differ, up to so many are fetched from each end, within so many steps.
_MOST_FETCHED = 40
_FETCHING_STEPS = 3000
_MOST_CLASSES = 4


class _Group(NamedTuple):
    """So many batches of `rows` items each, which are drawn from `parts`."""

    parts: list[Stretch]
    rows: Size
    times: Size


def _attempt(cx: Machine, action: Callable[[], Value]) -> Value:
    try:
        return action()
    except Abandon:
        return Unknown()


def _put_off(cx: Machine, action: Callable[[], Value], times: Size = 1) -> Stretch:
    element, faults = postponing(cx, partial(_attempt, cx, action))
    return Stretch(element, times, faults)


def _failed(part: Stretch) -> bool:
    return any(not fault.warning for fault in part.faults)


def _sound(parts: Sequence[Stretch]) -> list[Value]:
    """The items that were fetched without a fault, if there are any."""
    return [part.element for part in parts if not _failed(part)] or [parts[0].element]


def _are_alike(parts: Sequence[Stretch]) -> bool:
    first, *others = _sound(parts)
    return all(look_alike(first, other) for other in others)


def _fetched(cx: Machine, dataset: Value, indices: Runs, total: Size) -> list[Stretch]:
    def fetch(position: Size, times: Size = 1) -> Stretch:
        return _put_off(cx, lambda: cx.get_item(dataset, item_at(indices, position)), times)

    def between(start: int, end: Size) -> list[Stretch]:
        return (
            []
            if same(start, end)
            else [fetch(symbol(LOADED_ROW, TRIP, start, end - 1), end - start)]
        )

    assume_at_most(1, total)
    steps = cx.steps
    first = fetch(0)
    if total == 1:
        return [first]
    cost = cx.steps - steps + 1
    parts = [first, *between(1, total - 1), fetch(total - 1)]
    if not isinstance(total, int) or _are_alike(parts):
        return parts
    each = min(max(_FETCHING_STEPS // (2 * cost), 2), _MOST_FETCHED)
    head = min(each, total - 1)
    tail = max(total - each, head)
    before = [fetch(position) for position in range(1, head)]
    after = [fetch(total - back) for back in range(total - tail, 1, -1)]
    return [first, *before, *between(head, tail), *after, parts[-1]]


def _in_order(parts: Sequence[Stretch], size: int) -> list[_Group]:
    """The batches of items whose numbers are all known. The last may be short."""
    groups: list[_Group] = []
    begun: list[Stretch] = []
    filled: Size = 0
    for part in parts:
        left = part.times
        assert isinstance(left, int) and isinstance(filled, int)
        if begun:
            used = min(size - filled, left)
            begun, filled, left = [*begun, part._replace(times=used)], filled + used, left - used
            if filled == size:
                groups.append(_Group(begun, size, 1))
                begun, filled = [], 0
        if left >= size:
            groups.append(_Group([part._replace(times=size)], size, left // size))
        if left % size:
            begun, filled = [part._replace(times=left % size)], left % size
    return [*groups, _Group(begun, filled, 1)] if begun else groups


def _first_clash(parts: Sequence[Stretch], *causes: Value) -> Mismatch | None:
    first, *others = _sound(parts)
    return next(filter(None, [clash(first, other, *causes) for other in others]), None)


def _must_mix(parts: Sequence[Stretch], size: Size) -> bool:
    """Whether, in any order, some batch holds two shapes: two of them fill no whole batches."""
    kinds: list[Stretch] = []
    for part in parts:
        twin = next((i for i, k in enumerate(kinds) if not clash(k.element, part.element)), None)
        if twin is None:
            kinds.append(part)
        else:
            kinds[twin] = kinds[twin]._replace(times=kinds[twin].times + part.times)
    return sum(differ(kind.times % size, 0) for kind in kinds) > 1


def _faults(parts: Sequence[Stretch]) -> tuple[Fault, ...]:
    return tuple([fault for part in parts for fault in part.faults])


class _Batching:
    """`length` is what the dataset said of itself: it may be to blame for short items at the end."""

    def __init__(
        self, cx: Machine, size: Size, drop: bool, collate: Value, length: Value, loader: Value
    ) -> None:
        self.cx, self.size, self.drop, self.length = cx, size, drop, length
        made = origin_of(loader)
        self.place = made.place if made and made.place else cx.here
        is_default = isinstance(collate, Native) and collate.name.endswith(".default_collate")
        self.collate = None if is_default else collate
        self.stacks = self.collate is None and differ(size, 1)

    def classes(self, total: Size) -> list[tuple[Size, Size]]:
        found = batch_classes(total, self.size, self.drop, self.place)
        if len(found) == 1 and at_most(1, found[0][1]) is None:
            assume_at_most(1, found[0][1])  # data of unknown length is taken to give a batch
        return found

    def batches(self, parts: list[Stretch], total: Size, ordered: bool, every: bool) -> Stream:
        """With `every`, each of the items is certainly used."""
        classes = self.classes(total)
        if not parts or not classes:
            return Stream([])
        counted = all(isinstance(part.times, int) for part in parts) and isinstance(total, int)
        in_order = counted and every and isinstance(self.size, int) and (ordered or self.size == 1)
        if in_order and isinstance(self.size, int) and not _are_alike(parts):
            groups = _in_order(parts, self.size)
            if self.drop and groups[-1].rows != self.size:
                groups.pop()
            groups[-1] = groups[-1]._replace(rows=classes[-1][0])
            return Stream([self.batch(group) for group in self.few(groups)])
        item = common(_sound(parts))
        result = [self.batch(_Group([Stretch(item, rows)], rows, count)) for rows, count in classes]
        early = parts[0].faults + self.mixing(parts, counted and every and not self.drop)
        result[0] = result[0]._replace(faults=early + result[0].faults)
        if late := _faults(parts[1:]):
            last = result.pop()
            result += [last._replace(times=last.times - 1)]
            result += [Stretch(last.element, 1, last.faults + late)]
        return Stream(result)

    def mixing(self, parts: Sequence[Stretch], all_used: bool) -> tuple[Fault, ...]:
        """The fault of stacking these items in an order that is not known."""
        if not self.stacks:
            return ()
        mismatch = _first_clash(parts, self.length)
        if mismatch is not None and all_used and _must_mix(parts, self.size):
            return self.refusal(mismatch)
        items = _sound(parts)
        mismatch = mismatch or likely_clash(items[0], items[-1])
        return () if mismatch is None else postponing(self.cx, partial(self.cx.warn, mismatch))[1]

    def refusal(self, mismatch: Mismatch) -> tuple[Fault, ...]:
        return postponing(self.cx, partial(self.cx.fail, mismatch, (), KIND, True))[1]

    def few(self, groups: list[_Group]) -> list[_Group]:
        """The first batches that differ, the first that cannot be stacked, and the last one."""
        kept = groups[:1]
        for index, group in enumerate(groups[1:], 1):
            before = kept[-1]
            if self.stacks and _first_clash(before.parts):
                break
            alike = same(group.rows, before.rows) and _are_alike([*before.parts, *group.parts])
            telling = index == len(groups) - 1 or (self.stacks and _first_clash(group.parts))
            if alike or (len(kept) >= _MOST_CLASSES and not telling):
                parts = [*before.parts, *group.parts]
                part = Stretch(common(_sound(parts)), before.rows, _faults(parts))
                kept[-1] = _Group([part], before.rows, before.times + group.times)
            else:
                kept.append(group)
        return kept

    def batch(self, group: _Group) -> Stretch:
        parts, earlier = group.parts, _faults(group.parts)
        if self.collate is not None:
            made = self.collated(parts, group.rows)
            return Stretch(made.element, group.times, earlier + made.faults)
        if mismatch := _first_clash(parts, self.length):
            return Stretch(Unknown(), group.times, earlier + self.refusal(mismatch))
        return Stretch(batch_of(self.cx, common(_sound(parts)), group.rows), group.times, earlier)

    def collated(self, parts: Sequence[Stretch], rows: Size) -> Stretch:
        """What the program's own function makes of a list of items."""
        items = [map_leaves(lambda leaf: leaf, part.element) for part in parts]
        counts = [rows] if len(parts) == 1 else [part.times for part in parts]
        before = _contents(items)
        batch = ListValue(Runs([Run(n, item) for n, item in zip(counts, items, strict=True)]))
        made = _put_off(self.cx, partial(self.cx.call, self.collate, (batch,)))
        # One object stands for many items, so a change to each would have been made to it many times.
        return made if _contents(items) == before else Stretch(Unknown(), 1)


def _contents(items: Sequence[Value]) -> list[int]:
    """Equal as long as no list or dictionary in the items has been changed."""
    found: list[int] = []
    for item in items:
        if isinstance(item, DictValue):
            found += [*map(id, item.cells.values()), *_contents([v for _, v in item.entries()])]
        elif isinstance(item, ListValue):
            found.append(id(item.contents))
        elif isinstance(item, tuple):
            found += _contents(item)
    return found


def _iterator(cx: Machine, stream: Stream) -> Value:
    return ListValue(as_runs(cx, stream), "iterator")


@function("torch.utils.data.internal.indexed_batches")
def indexed_batches(
    cx: Machine,
    dataset: Value,
    indices: Value,
    size: Size,
    drop: bool,
    collate: Value,
    ordered: bool,
    drawn: Size | None,
    loader: Value = None,
) -> Value:
    """The batches of the items at these indices or, given `drawn`, of so many of those items."""
    runs = cx.runs(indices)
    length = settled(total_length(runs))
    total = length if drawn is None else settled(drawn)
    if at_most(total, 0) or at_most(length, 0):
        return _iterator(cx, Stream([]))
    used = length
    if drop and ordered and drawn is None and isinstance(length, int) and isinstance(size, int):
        used = length - length % max(size, 1)
    parts = _fetched(cx, dataset, runs, used) if used != 0 else []
    if drawn is not None and not any(map(_failed, parts[:1])):
        for fault in _faults(parts):
            fault.warning = True
    batching = _Batching(cx, size, drop, collate, length, loader)
    return _iterator(cx, batching.batches(parts, total, ordered, drawn is None))


@function("torch.utils.data.internal.streamed_batches")
def streamed_batches(
    cx: Machine,
    dataset: Value,
    size: Size,
    drop: bool,
    collate: Value,
    alone: bool,
    loader: Value = None,
) -> Value:
    """The batches of what a dataset yields. Unless it is read `alone`, each worker batches its own."""
    stream = gathered(cx, dataset, lambda item: item)
    if stream.endless:
        batching = _Batching(cx, size, True, collate, None, loader)
        full = batching.batches(stream.stretches, size, False, False)
        return _iterator(cx, Stream(full.stretches, endless=True))
    total = stream.total if alone else some()
    batching = _Batching(cx, size, drop, collate, None, loader)
    return _iterator(cx, batching.batches(stream.stretches, total, True, alone))


@function("torch.utils.data.internal.single_items")
def single_items(cx: Machine, dataset: Value, indices: Value, collate: Value) -> Value:
    """What a loader without a batch size gives."""

    def convert(batch: Value) -> Value:
        item = cx.get_item(batch, 0)
        return default_convert(item) if collate is None else cx.call(collate, (item,))

    each = Native("torch.utils.data.internal.convert", lambda _, args, __: convert(args[0]))
    if indices is None:
        return streamed_batches(cx, dataset, 1, False, each, True)
    return indexed_batches(cx, dataset, indices, 1, False, each, True, None)
