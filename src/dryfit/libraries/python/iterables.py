"""Built-in functions that make or consume iterables."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from dryfit.interpreter import Machine
from dryfit.interpreter.items import item_at
from dryfit.interpreter.iteration import drop, start_generator
from dryfit.libraries.registry import attribute, function, kind
from dryfit.shapes.checks import Undecided
from dryfit.sizes import (
    LENGTH,
    OPAQUE,
    Size,
    Sym,
    at_most,
    below,
    ceil_divide,
    kinds,
    maximum,
    minimum,
    settled,
    symbol,
)
from dryfit.values import (
    MISSING,
    Generator,
    Instance,
    ListValue,
    OpenShape,
    Run,
    Runs,
    ShapeTuple,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.conditions import all_of, any_of
from dryfit.values.containers import total_length
from dryfit.values.conversions import as_size
from dryfit.values.host import to_host
from dryfit.values.joins import join_all
from dryfit.values.structures import map_tensors, tensors_in
from dryfit.values.tensors import shape_tuple

for _name in ("list", "tuple", "range", "iterator", "dict", "set", "str", "bytes", "int", "float"):
    kind(_name)
kind("bool", "int")
kind("slice")


@function("builtins.len")
def length(cx: Machine, value: Value) -> Size:
    return cx.length(value)


@function("builtins.{range,xrange}")
def make_range(*args: Value) -> Value:
    if not 1 <= len(args) <= 3:
        raise Undecided
    if len(args) > 1 and isinstance(args[0], Unknown):
        # An unknown start may be 0, which an unknown length may not.
        args = (symbol("start"), *args[1:])
    ends = [as_size(arg) for arg in args]
    start, stop, step = (0, ends[0], 1) if len(ends) == 1 else (*ends, 1)[:3]
    if below(step, 0):
        count = ceil_divide(maximum(start - stop, 0), -step)
    elif below(0, step):
        count = ceil_divide(maximum(stop - start, 0), step)
    else:
        count = symbol("len", LENGTH)
    runs = [] if count == 0 else [Run(count, at=lambda index: start + index * step)]
    return ListValue(Runs(runs), "range")


@function("builtins.list")
def make_list(cx: Machine, iterable: Value = ()) -> Value:
    if isinstance(iterable, OpenShape):
        return OpenShape(iterable.axes)
    result = cx.collect(iterable)
    result.origin = getattr(iterable, "origin", None) if isinstance(iterable, ListValue) else None
    return result


@function("builtins.tuple")
def make_tuple(cx: Machine, iterable: Value = ()) -> Value:
    if isinstance(iterable, OpenShape):
        return OpenShape(iterable.axes)
    if isinstance(iterable, ShapeTuple):
        plain = shape_tuple(iterable, iterable.tensor)
        plain.cut_from = iterable.cut_from
        return plain
    found = cx.collect(iterable)
    items = found.items
    return ListValue(found.runs, "tuple") if items is None else items


@function("builtins.slice")
def make_slice(*ends: Value) -> Value:
    if not 1 <= len(ends) <= 3:
        raise Undecided
    return slice(*ends)


@function("builtins.iter")
def iterate(cx: Machine, iterable: Value) -> Value:
    if isinstance(iterable, Instance) and iterable.cls.lookup("__iter__") is not MISSING:
        iterable = cx.call_method(iterable, "__iter__")
        if isinstance(iterable, Instance):
            return iterable
    if isinstance(iterable, (Generator, Unknown)) or getattr(iterable, "kind", "") == "iterator":
        return iterable
    return ListValue(cx.runs(iterable), "iterator")


@function("builtins.next", "{iterator,Generator}.{next,__next__}")
def take_next(cx: Machine, iterator: Value, default: Value = MISSING) -> Value:
    if isinstance(iterator, Instance):
        name = "next" if iterator.cls.lookup("__next__") is MISSING else "__next__"
        return cx.call_method(iterator, name)
    if isinstance(iterator, Generator):
        iterator = start_generator(cx, iterator)
    if not isinstance(iterator, ListValue) or iterator.cursor is None:
        raise Undecided
    taken = iterator.taken
    if at_most(iterator.length, taken):
        return cx.throw("StopIteration") if default is MISSING else default
    iterator.cursor.put("taken", taken + 1)
    runs = iterator.runs
    # Data of unknown length is taken to fill its first batch.
    is_first = taken == 0 and len(runs) > 1 and kinds(runs[0].length) in ({LENGTH}, {OPAQUE})
    item = runs[0].get(0) if is_first else item_at(runs, taken)
    if any(run.length != 1 for run in runs) and tensors_in([item]):
        item = map_tensors(_own, item)  # it may stand for many, and be changed in place
    return (
        item if default is MISSING or below(taken, iterator.length) else join_all([item, default])
    )


def _own(tensor: Tensor) -> Tensor:
    return tensor if tensor.node is not None or tensor.shape is None else tensor.copy()


def _finite_runs(cx: Machine, iterable: Value) -> Runs:
    """The items of something that may be consumed only in part."""
    return cx.runs(start_generator(cx, iterable) if isinstance(iterable, Generator) else iterable)


def _together(runs: Sequence[Run], index: Size) -> Value:
    return tuple([run.get(index) for run in runs])


def zipped(sources: Sequence[Runs]) -> Runs:
    result = []
    while sources and all(sources):
        heads = [runs[0] for runs in sources]
        count = heads[0].length
        for head in heads[1:]:
            count = minimum(count, head.length)
        ordered = all(
            at_most(count, head.length) and count in [h.length for h in heads] for head in heads
        )
        if not ordered and any(len(runs) > 1 for runs in sources):
            # Nothing says where the runs of one source end among those of another.
            heads = [Run(total_length(runs), at=partial(item_at, runs)) for runs in sources]
            sources = [Runs([head]) for head in heads]
            continue
        varies = any(head.at is not None for head in heads) and count != 1
        result.append(
            Run(count, at=partial(_together, heads)) if varies else Run(count, _together(heads, 0))
        )
        if not ordered:
            break
        sources = [drop(runs, count) for runs in sources]
    return Runs(result)


@function("builtins.zip")
def make_zip(cx: Machine, *iterables: Value, strict: Value = False) -> Value:
    iterators = [it for it in iterables if isinstance(it, ListValue) and it.kind == "iterator"]
    if len(iterators) == len(iterables) > 1 and len(set(iterators)) == 1:
        # One iterator, given several times, is dealt out in groups.
        runs, count = cx.runs(iterables[0]), len(iterables)

        def group(index: Size) -> Value:
            return tuple([item_at(runs, index * count + place) for place in range(count)])

        return ListValue(Runs([Run(total_length(runs) // count, at=group)]), "iterator")
    sources = [_finite_runs(cx, iterable) for iterable in iterables]
    # An unknown sequence is taken to be as long as the known ones that it is zipped with.
    known = [
        runs for runs, it in zip(sources, iterables, strict=True) if not isinstance(it, Unknown)
    ]
    if known:
        for index, iterable in enumerate(iterables):
            if isinstance(iterable, Unknown):
                sources[index] = Runs([Run(total_length(known[0]), at=lambda _: Unknown())])
    return ListValue(zipped(sources), "iterator")


@function("builtins.enumerate")
def make_enumerate(cx: Machine, iterable: Value, start: Value = 0) -> Value:
    lazy = isinstance(iterable, Instance) and iterable.cls.lookup("__runs__") is MISSING
    if lazy or isinstance(iterable, Generator) or not isinstance(start, (int, Sym)):
        return cx.call(cx.world.member("iterator", "__counted__"), (iterable, start))
    runs = cx.runs(iterable)
    numbers = Run(total_length(runs), at=lambda index: start + index)
    return ListValue(zipped([Runs([numbers]), runs]), "iterator")


def _from_end(run: Run, index: Size) -> Value:
    return run.get(run.length - 1 - index)


def backwards(runs: Runs) -> Runs:
    return Runs(
        [r if r.at is None else Run(r.length, at=partial(_from_end, r)) for r in runs[::-1]]
    )


@function("builtins.reversed")
def make_reversed(cx: Machine, sequence: Value) -> Value:
    return ListValue(backwards(cx.runs(sequence)), "iterator")


def shuffled(found: ListValue) -> tuple[Value, ...]:
    """The contents of a list in an order that is not known."""
    if found.length in (0, 1):
        return found.contents
    return Runs([Run(settled(found.length), join_all([run.sample() for run in found.runs]))])


@function("builtins.sorted")
def make_sorted(
    cx: Machine, iterable: Value, key: Value = None, reverse: Value = False
) -> ListValue:
    found = cx.collect(iterable)
    items = found.items
    try:
        if items is not None:
            ranks = [
                to_host(item if key is None else cx.call(key, (item,)))
                for item in _first_fields(items, key)
            ]
            order = sorted(range(len(items)), key=ranks.__getitem__, reverse=bool(to_host(reverse)))
            return ListValue([items[index] for index in order])
    except (Undecided, TypeError):
        pass
    return ListValue(shuffled(found))


def _first_fields(items: Sequence[Value], key: Value) -> Sequence[Value]:
    """Pairs with distinct names, such as a dictionary's items, sort by those alone."""
    names = [
        item[0] for item in items if isinstance(item, tuple) and item and isinstance(item[0], str)
    ]
    return names if key is None and len(set(names)) == len(items) else items


@function("builtins.any")
def any_true(cx: Machine, iterable: Value) -> Value:
    found = cx.collect(iterable)
    tests = [all_of([cx.truth(run.length), cx.truth(run.sample())]) for run in found.runs]
    return Unknown(kind="bool", data=True) if isinstance(iterable, Tensor) else any_of(tests)


@function("builtins.all")
def all_true(cx: Machine, iterable: Value) -> Value:
    found = cx.collect(iterable)
    tests = [any_of([cx.equal(run.length, 0), cx.truth(run.sample())]) for run in found.runs]
    return Unknown(kind="bool", data=True) if isinstance(iterable, Tensor) else all_of(tests)


def _register_end(name: str) -> None:
    @attribute(f"slice.{name}")
    def end(span: Value) -> Value:
        return getattr(span, name)


for _name in ("start", "stop", "step"):
    _register_end(_name)
