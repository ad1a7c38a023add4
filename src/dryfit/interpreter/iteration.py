"""What iterating over a value gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby
from typing import TYPE_CHECKING

from dryfit.findings.faults import MUTED
from dryfit.interpreter.branches import doubting, within
from dryfit.interpreter.loops import UNROLLED_TRIPS, Loop, repeat
from dryfit.interpreter.shared_items import SharedItems
from dryfit.interpreter.signals import Endless, Exit, Guard, Thrown
from dryfit.shapes.checks import Mismatch
from dryfit.sizes import (
    LENGTH,
    OPAQUE,
    Size,
    Sym,
    assume_at_most,
    at_most,
    kinds,
    maximum,
    origin_of,
    settled,
    symbol,
    traced,
)
from dryfit.values import (
    HEAP,
    MISSING,
    DictValue,
    Generator,
    Instance,
    ListValue,
    OpenShape,
    Run,
    Runs,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import MOST_ITEMS, expand, read, runs_of, total_length, unknown_runs
from dryfit.values.joins import is_size, join_all
from dryfit.values.tensors import tensor_behind

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_ALIKE = 4


def each(cx: Machine, iterable: Value, body: Callable[[Value], None]) -> None:
    """Run `body` on every item, summarising where there are many."""
    if isinstance(iterable, Instance):
        iterator = _iterator(cx, iterable)
        if isinstance(iterator, Instance):
            _pull(cx, iterator, body)
            return
        iterable = iterator
    if isinstance(iterable, Generator) and "rest" not in iterable.cells:
        iterable.drive(body)
        return
    # For the trips in which the loop may have been left: whether they stood for many.
    left: set[bool] = set()
    handed = SharedItems(getattr(iterable, "kind", "tuple") in ("list", "tuple"))

    def visit(run: Run, index: Size) -> None:
        parked = sum(len(guard.parked) for guard in cx.guards)
        body(handed.renew(run.get(index)))
        if parked != sum(len(guard.parked) for guard in cx.guards):
            left.add(not isinstance(index, int))

    every = runs(cx, iterable)
    parts = _compressed(every)
    for run in parts:
        loop = Loop(run.length, partial(visit, run), run.at is not None)
        trips = partial(_repeat_part if len(parts) > 1 else repeat, cx, loop)
        if left == {True}:
            # After a `break` that depends on the trip's number, later items may never come.
            doubting(cx, MUTED, trips)
        elif run.length == 1:
            body(handed.renew(run.get(0)))
        else:
            trips()
    handed.pass_on(every)


def _repeat_part(cx: Machine, loop: Loop) -> None:
    """Data of unknown length has some items, but perhaps none in this part: it may be one short batch."""
    mark = HEAP.mark()
    if isinstance(loop.length, Sym) and kinds(loop.length) <= {LENGTH, OPAQUE}:
        assume_at_most(1, loop.length)
    assumed = HEAP.before(mark)
    repeat(cx, loop)
    for cells, key, earlier in assumed.values():
        cells.put(key, earlier)


def _iterator(cx: Machine, instance: Instance) -> Value:
    """A prelude's class may offer all its items in summary, as `__runs__`."""
    for name in ("__runs__", "__iter__"):
        if instance.cls.lookup(name) is not MISSING:
            return cx.call_method(instance, name)
    return instance if instance.cls.lookup("__getitem__") is not MISSING else Unknown()


def _pull(cx: Machine, source: Instance, body: Callable[[Value], None]) -> None:
    """Iterate over an object with `__next__`, or with `__getitem__` and `__len__`."""
    if all(source.cls.lookup(name) is MISSING for name in ("__next__", "next")):
        repeat(cx, Loop(length(cx, source), lambda index: body(cx.get_item(source, index))))
        return
    name = "next" if source.cls.lookup("__next__") is MISSING else "__next__"
    guard = Guard()

    def trip(_: Size) -> None:
        try:
            item = cx.call_method(source, name)
        except Thrown as thrown:
            if "StopIteration" in thrown.names:
                raise Exit(guard) from None
            raise
        body(item)

    def exhaust() -> None:
        try:
            repeat(cx, Loop(None, trip))
        except Endless:
            return

    within(cx, guard, exhaust)


def _likeness(value: Value) -> object:
    """Equal for values that a loop cannot tell apart."""
    if isinstance(value, Tensor) and value.node is None and value.values is None:
        return (value.shape or id(value), value.dtype, value.kind, value.extras or None)
    return tuple(map(_likeness, value)) if type(value) is tuple else id(value)


def _compressed(found: Runs) -> Sequence[Run]:
    """Fewer runs: stretches of alike items, and the bulk of a very long list, each become one."""
    if len(found) <= _ALIKE:
        return found
    result: list[Run] = []
    for _, group in groupby(found, lambda run: id(run) if run.at else _likeness(run.item)):
        alike = list(group)
        result += [Run(total_length(alike), alike[0].item)] if len(alike) > _ALIKE else alike
    if len(result) > UNROLLED_TRIPS and (items := expand(result)) is not None:
        common = cache(lambda: join_all(items[1:-1]))
        return [Run(len(items), at=lambda i: items[i] if isinstance(i, int) else common())]
    return result


def collect(cx: Machine, iterable: Value) -> ListValue:
    """A new list of the items."""
    if isinstance(iterable, Instance):
        iterable = _iterator(cx, iterable)
    if not isinstance(iterable, (Instance, Generator)):
        found = runs(cx, iterable)
        plain = all(run.length == 1 and run.at is None for run in found)
        return ListValue([run.item for run in found] if plain else found)
    result = ListValue()
    try:
        each(cx, iterable, lambda item: append(result, item))
    except Endless:
        pass  # the summary of the endless loop has left a run of unknown length
    return result


def append(target: ListValue, item: Value) -> None:
    if len(target.contents) >= MOST_ITEMS:
        target.replace(Runs([Run(target.length, join_all([run.sample() for run in target.runs]))]))
    target.extend((item,))


def start_generator(cx: Machine, generator: Generator) -> ListValue:
    """The iterator over a generator whose items are taken one by one.

    It is run to its end at once. The program may never get that far, so only the faults on the way to
    its first item count.
    """
    rest = read(generator.cells.get("rest"))
    if not isinstance(rest, ListValue):
        result = rest = ListValue(kind="iterator")

        def consume(item: Value) -> None:
            append(result, item)
            cx.guards[depth].doubt = MUTED

        def drive() -> None:
            try:
                generator.drive(consume)
            except Endless:
                return

        depth = len(cx.guards)
        doubting(cx, 0, drive)
        generator.cells.put("rest", rest)
    return rest


def drop(found: Sequence[Run], count: Size) -> Runs:
    """The runs without their first `count` items."""
    for index, run in enumerate(found):
        if at_most(run.length, count):
            count = count - run.length
        elif count == 0:
            return Runs(found[index:])
        elif at_most(count, run.length) or index == len(found) - 1:
            at = None if run.at is None else partial(_shifted, run, count)
            return Runs([Run(run.length - count, run.item, at), *found[index + 1 :]])
        else:
            rest = found[index:]
            left = maximum(total_length(rest) - count, 0)
            return Runs([Run(left, join_all([run.sample() for run in rest]))])
    return Runs()


def _shifted(run: Run, offset: Size, index: Size) -> Value:
    return run.get(index + offset)


def runs(cx: Machine, iterable: Value) -> Runs:
    """The items in summary."""
    if isinstance(iterable, ListValue):
        taken = iterable.taken
        return iterable.runs if taken == 0 else drop(iterable.runs, taken)
    if isinstance(iterable, tuple):
        return runs_of(tuple(iterable))
    if isinstance(iterable, (str, bytes)):
        return Runs([Run(len(iterable), at=lambda i: _character(iterable, i))])
    if isinstance(iterable, DictValue):
        known = runs_of([key for key, _ in iterable.entries()])
        return Runs(known + unknown_runs()) if iterable.open else known
    if isinstance(iterable, Tensor):
        return _rows(cx, iterable)
    if isinstance(iterable, Generator) and "rest" in iterable.cells:
        return runs(cx, start_generator(cx, iterable))
    if isinstance(iterable, (Instance, Generator)):
        return collect(cx, iterable).runs
    if isinstance(iterable, Unknown):
        item = Unknown(kind="str" if iterable.kind == "str" else "", data=iterable.data)
        return Runs([Run(length(cx, iterable), item)])
    return unknown_runs()


def _character(text: str | bytes, index: Size) -> Value:
    return text[index] if isinstance(index, int) else Unknown(kind="str", data=True)


def _rows(cx: Machine, tensor: Tensor) -> Runs:
    shape = tensor.shape
    if shape == ():
        cx.fail(
            Mismatch("rank", "a tensor with no axes has no rows to go through", raises="TypeError"),
            [tensor],
        )
        return unknown_runs()
    count = tensor.axes.axis(0) if shape is None else shape[0]
    if tensor.values is not None:
        return runs_of([cx.get_item(tensor, index) for index in range(len(tensor.values))])
    return Runs([Run(count, cx.get_item(tensor, 0))]) if count != 0 else Runs()


def length(cx: Machine, value: Value) -> Size:
    """`len(value)`."""
    if isinstance(value, (ListValue, tuple)):
        size = settled(value.length) if isinstance(value, ListValue) else len(value)
        return size if origin_of(size) else traced(size, origin_of(value))
    if isinstance(value, (str, bytes)):
        return traced(len(value), origin_of(value))
    if isinstance(value, DictValue):
        known = len(value.entries())
        return symbol("len", LENGTH, known) if value.open else known
    if isinstance(value, Tensor) and value.shape != ():
        return value.axes.axis(0) if value.shape is None else value.shape[0]
    if isinstance(value, OpenShape):
        rank = value.memo.setdefault(len, symbol("rank"))
        assert is_size(rank)
        return rank
    if isinstance(value, Unknown) and not value.kind:
        return length(cx, tensor_behind(value))
    if isinstance(value, Instance) and value.cls.lookup("__len__") is not MISSING:
        found = cx.call_method(value, "__len__")
        if is_size(found):
            return found
    return symbol("len", LENGTH)
