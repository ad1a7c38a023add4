"""Subscripts: reading and writing items and slices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from dryfit.interpreter.iteration import drop
from dryfit.interpreter.loops import UNROLLED_TRIPS
from dryfit.shapes.checks import Mismatch, Undecided, counted, show
from dryfit.shapes.indexing import Span, slice_length
from dryfit.sizes import Size, Sym, at_most, below, settled, symbol, traced
from dryfit.values import (
    MISSING,
    Class,
    DictValue,
    External,
    Function,
    Instance,
    ListValue,
    Module,
    OpenShape,
    Run,
    Runs,
    ShapeTuple,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import (
    NUMBERED,
    ONE_OF,
    SomeSizes,
    expand,
    is_known_key,
    mark_open,
    originals,
    possible_keys,
    read,
    runs_of,
    total_length,
    unknown_runs,
)
from dryfit.values.heap import SCOPE
from dryfit.values.joins import is_size, join, join_all
from dryfit.values.tensors import MOST_VALUES, OpenAxes, shape_tuple

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_USUAL_RANK = 5


def as_index(value: Value) -> Size:
    """A position. Unlike a length, an unknown one may be 0 or negative."""
    if isinstance(value, (int, Sym)):
        return settled(value)
    if isinstance(value, Tensor) and value.shape == () and value.values is not None:
        return settled(value.values[0])
    if isinstance(value, Unknown) and isinstance(known := value.memo.get(Sym), (int, Sym)):
        return known
    return symbol(low=None)


def as_span(key: slice) -> Span:
    return Span(
        *[None if end is None else as_index(end) for end in (key.start, key.stop, key.step)]
    )


def as_key(key: Value) -> Value:
    """A dictionary key in the form under which it is stored."""
    return settled(key) if isinstance(key, Sym) else key


def get_item(cx: Machine, value: Value, key: Value) -> Value:
    if isinstance(value, (tuple, ListValue)):
        return _slice(value, key) if isinstance(key, slice) else _element(cx, value, key)
    if isinstance(value, DictValue):
        return _entry(cx, value, as_key(key))
    if isinstance(value, Tensor):
        return cx.call(cx.world.member(value.kind, "__getitem__"), (value, key))
    if isinstance(value, Instance):
        return cx.call_method(value, "__getitem__", key)
    if isinstance(value, (str, bytes)):
        return _character(cx, value, key)
    if isinstance(value, OpenShape):
        return _axis(value, key)
    if isinstance(value, (Class, External)):
        return (
            value
            if isinstance(value, Class) or "typing." in value.name
            else Unknown(value.name + "[]")
        )
    if isinstance(value, Unknown):
        return _unknown_item(cx, value, key)
    return cx.throw("TypeError")


def _unknown_item(cx: Machine, value: Unknown, key: Value) -> Value:
    if value.kind:
        return Unknown(kind=value.kind, data=value.data)
    if isinstance(key, (int, str)):
        stored = read(value.cells.get(("item", key), MISSING))
        name = key if isinstance(key, str) else ""
        return value.part(("item", key), name) if stored is MISSING else stored
    indexer = cx.world.member("unknown", "__getitem__")
    return Unknown(data=value.data) if indexer is MISSING else cx.call(indexer, (value, key))


def _axis(shape: OpenShape, key: Value) -> Value:
    if isinstance(key, int):
        return shape.axes.axis(key)
    if isinstance(key, slice) and key.step is None:
        start, stop = key.start or 0, key.stop
        if isinstance(start, int) and (isinstance(stop, int) or (stop is None and start < 0)):
            axes = range(start, stop or 0)
            if 0 < len(axes) <= MOST_VALUES and (start >= 0 or (stop or 0) <= 0):
                return SomeSizes([shape.axes.axis(axis) for axis in axes])
    return Unknown()


def _character(cx: Machine, text: str | bytes, key: Value) -> Value:
    index = slice(*as_span(key)) if isinstance(key, slice) else as_index(key)
    try:
        return text[index]  # type: ignore[index]
    except TypeError:
        return Unknown(kind="str" if isinstance(text, str) else "")
    except (IndexError, ValueError) as error:
        return cx.throw(type(error).__name__)


def _is_no_array(sequence: tuple[Value, ...] | ListValue) -> bool:
    """A model may let a list stand in for an array, but not one that the user wrote, or a tuple of names."""
    names = isinstance(sequence, tuple) and all(isinstance(item, str) for item in sequence)
    return names or getattr(sequence, "origin", None) is not None


def _holds_tensors_or_sizes(sequence: tuple[Value, ...] | ListValue) -> bool:
    """Whether it is a batch's fields, an op's results, or a list of widths that the user wrote."""
    items = (sequence.items if isinstance(sequence, ListValue) else sequence) or ()
    written = isinstance(sequence, ListValue) and sequence.origin is not None
    kinds = (Tensor, int) if written else Tensor
    return bool(items) and all(isinstance(item, kinds) for item in items)


def _element(cx: Machine, sequence: tuple[Value, ...] | ListValue, key: Value) -> Value:
    if isinstance(key, Tensor) and _is_no_array(sequence) and not cx.frame.library:
        if any(below(1, size) for size in key.shape or ()):
            message = f"a list takes one number as its index, not {show(key.shape)}"
            cx.fail(Mismatch("index", message, key, raises="TypeError"), [key])
    if isinstance(key, (tuple, ListValue, str)) or (isinstance(key, Tensor) and key.shape):
        return cx.throw("TypeError")
    contents = sequence.contents if isinstance(sequence, ListValue) else sequence
    index = as_index(key)
    if isinstance(index, int) and not isinstance(contents, Runs):
        if -len(contents) <= index < len(contents):
            return contents[index]
        if isinstance(sequence, ShapeTuple) and (owner := sequence.tensor or sequence.cut_from):
            has = counted(len(contents), "axis", "axes")
            message = f"there is no axis {index} in the shape {show(contents)}, which has {has}"
            cx.fail(Mismatch("axis", message, raises="IndexError"), [owner])
            return Unknown()
        if _holds_tensors_or_sizes(sequence) and not (cx.frame.library or cx.in_fragment):
            message = f"there is no item {index} among {counted(len(contents), 'item')}"
            cx.fail(
                Mismatch("index", message, index, sequence, raises="IndexError"), (), "builtins"
            )
            return Unknown()
        return cx.throw("IndexError") if contents else cx.throw_for_empty("IndexError")
    return item_at(runs_of(contents), index)


def item_at(runs: Sequence[Run], index: Size) -> Value:
    """The item at a position, or the join of those that may be there."""
    total = total_length(runs)
    if below(index, 0):
        index = total + index
    if not at_most(0, index) and not (isinstance(total, Sym) and at_most(index, total)):
        return join_all([run.sample() for run in runs])
    candidates = []
    for run in runs:
        if below(index, 0):
            break
        if not at_most(run.length, index):
            candidates.append((run, index))
        index = index - run.length
    if len(candidates) == 1:
        return candidates[0][0].get(settled(candidates[0][1]))
    return join_all([run.sample() for run, _ in candidates])


def _slice(sequence: tuple[Value, ...] | ListValue, key: slice) -> Value:
    span = as_span(key)
    contents = sequence.contents if isinstance(sequence, ListValue) else sequence
    kind = sequence.kind if isinstance(sequence, ListValue) else "tuple"
    if span.step == 0:
        return Unknown()
    if isinstance(contents, Runs) and (few := expand(contents, UNROLLED_TRIPS)) is not None:
        contents = few
    if isinstance(contents, Runs) or any(isinstance(end, Sym) for end in span):
        return ListValue(_slice_runs(runs_of(contents), span), kind)
    taken = contents[span.as_slice()]
    if isinstance(sequence, ShapeTuple):
        part = shape_tuple(taken, None, sequence.kind)
        part.cut_from = sequence.tensor or sequence.cut_from
        return part
    if isinstance(sequence, tuple):
        return taken
    result = ListValue(taken, kind)
    result.origin = getattr(
        slice_length(traced(len(contents), sequence.origin), span), "origin", None
    )
    return result


def _slice_runs(runs: Runs, span: Span) -> Runs:
    total = total_length(runs)
    try:
        length = slice_length(total, span)
    except Undecided:
        length = symbol(high=total)
    start = span.start or 0
    start = total + start if below(start, 0) else start
    if span.step is None and at_most(0, start):
        runs = drop(runs, start)
        if span.stop is None:
            return runs
        if runs and (len(runs) == 1 or at_most(length, runs[0].length)):
            return Runs([runs[0]._replace(length=length)])
        if isinstance(length, int) and len(runs) > 1:
            return Runs([Run(length, at=partial(item_at, runs))])
    return Runs([Run(length, join_all([run.sample() for run in runs]))]) if runs else runs


def _is_whole_number(value: Value) -> bool:
    return is_size(value) or (isinstance(value, Unknown) and value.kind == "int")


def _entry(cx: Machine, mapping: DictValue, key: Value) -> Value:
    if possible_keys(mapping.cells) == NUMBERED and mapping.factory is None:
        if not is_known_key(key) or key not in mapping.cells:
            if all(_is_whole_number(item) for _, item in mapping.entries()):
                return Unknown(key if isinstance(key, str) else "", "int")
    if not is_known_key(key) and mapping.factory is not None:
        mark_open(mapping.cells)  # looking a key up adds it
        lists = [item for _, item in mapping.entries() if isinstance(item, ListValue)]
        any_list = ListValue(unknown_runs())
        any_list.stands_for = lists
        return any_list if lists and len(lists) == len(mapping.entries()) else Unknown()
    if not is_known_key(key):
        return join_all([] if mapping.open else [item for _, item in mapping.entries()])
    found = mapping.get(key)
    if found is not MISSING:
        return found
    if mapping.open or isinstance(key, Unknown):
        return Unknown(key if isinstance(key, str) else "")
    if mapping.factory is None:
        return cx.throw("KeyError")
    found = cx.call(mapping.factory)
    mapping.cells.put(key, found)
    return found


def set_entry(mapping: DictValue, key: Value, value: Value) -> None:
    key = as_key(key)
    for original in originals(mapping) if mapping.stands_for else ():
        if is_known_key(key) and key in original.cells and value is not MISSING:
            original.cells.put(key, join(original.get(key), value))
        else:
            mark_open(original.cells, frozenset([key]) if is_known_key(key) else True)
    if is_known_key(key):
        is_weak = mapping.many and key in mapping.cells and value is not MISSING
        mapping.cells.put(key, join(mapping.get(key), value, widen=True) if is_weak else value)
        return
    if isinstance(key, Unknown) and isinstance(keys := key.memo.get(ONE_OF), frozenset):
        for known in keys & mapping.cells.keys():
            mapping.cells.put(known, join(mapping.get(known), value))
        if value is not MISSING:
            mark_open(mapping.cells, keys)
            return
    for known, item in mapping.entries():
        # A name that is not known is not taken to rebind the program's imports and definitions.
        defined = mapping.cells.role == SCOPE and isinstance(
            item, (External, Module, Class, Function)
        )
        if not isinstance(known, Tensor) and not defined:
            mapping.cells.put(known, join(item, value))
    numbered = mapping.cells.role != SCOPE and _is_whole_number(value)
    mark_open(mapping.cells, NUMBERED if numbered else True)


def set_item(cx: Machine, target: Value, key: Value, value: Value) -> None:
    """`target[key] = value`, or `del target[key]` if the value is `MISSING`."""
    if isinstance(target, DictValue):
        set_entry(target, key, value)
    elif isinstance(target, ListValue):
        _set_element(cx, target, key, value)
    elif isinstance(target, Instance):
        if value is MISSING:
            cx.call_method(target, "__delitem__", key)
        else:
            cx.call_method(target, "__setitem__", key, value)
    elif isinstance(target, Tensor) and value is not MISSING:
        cx.call(cx.world.member(target.kind, "__setitem__"), (target, key, value))
    elif isinstance(target, OpenShape):
        _set_axis(target, key, value)
    elif isinstance(target, Unknown) and isinstance(key, (int, str)):
        target.cells.put(("item", key), value)


def _set_axis(shape: OpenShape, key: Value, value: Value) -> None:
    """Change a copy of an open shape. Axes that count from the other end may be the same one."""
    sizes: dict[int, Size] = {}
    if isinstance(key, int) and value is not MISSING:
        others = range(_USUAL_RANK) if key >= 0 else range(-_USUAL_RANK, 0)
        sizes = {axis: shape.axes.axis(axis) for axis in others if axis != key}
        if isinstance(value, (int, Sym)):
            sizes[key] = value
    shape.axes = OpenAxes(sizes)


def _set_element(cx: Machine, target: ListValue, key: Value, value: Value) -> None:
    items = target.items
    index = slice(*as_span(key)) if isinstance(key, slice) else as_index(key)
    new = cx.collect(value).items if isinstance(key, slice) and value is not MISSING else value
    if items is not None:
        changed = list(items)
        try:
            if value is MISSING:
                del changed[index]  # type: ignore[arg-type]
            else:
                changed[index] = new  # type: ignore[index]
        except (IndexError, ValueError) as error:
            cx.throw(type(error).__name__)
            return
        except TypeError:
            pass  # a symbolic position
        else:
            target.replace(changed)
            return
    if isinstance(key, slice) or value is MISSING:
        target.forget()
    else:
        item = join_all([value, *[run.sample() for run in target.runs]])
        target.replace(Runs([Run(target.length, item)]))
