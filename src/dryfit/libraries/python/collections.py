"""The methods of lists, tuples, dictionaries and sets."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.items import as_index, as_key, item_at, set_entry
from dryfit.interpreter.iteration import append
from dryfit.libraries.python.iterables import backwards, make_sorted
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import LENGTH, symbol
from dryfit.values import MISSING, Bound, DictValue, Instance, ListValue, Run, Runs, Unknown, Value
from dryfit.values.containers import (
    NUMBERED,
    ONE_OF,
    is_known_key,
    mark_open,
    possible_keys,
    runs_of,
    unknown_runs,
)
from dryfit.values.conversions import as_items
from dryfit.values.joins import is_size, join_all


@function("list.append")
def list_append(target: ListValue, item: Value) -> None:
    append(target, item)


@function("list.extend")
def list_extend(cx: Machine, target: ListValue, iterable: Value) -> None:
    target.extend(cx.collect(iterable).contents)


def _resized(target: ListValue, change: int, *more: Value) -> None:
    item = join_all([*more, *[run.sample() for run in target.runs]])
    target.replace(Runs([Run(target.length + change, item)]))


@function("list.insert")
def list_insert(target: ListValue, position: Value, item: Value) -> None:
    items, index = target.items, as_index(position)
    if items is not None and isinstance(index, int):
        target.replace((*items[:index], item, *items[index:]))
    else:
        _resized(target, 1, item)


@function("list.pop")
def list_pop(cx: Machine, target: ListValue, position: Value = -1) -> Value:
    items, index = target.items, as_index(position)
    if items is None or not isinstance(index, int):
        item = item_at(target.runs, index)
        _resized(target, -1)
        return item
    if not -len(items) <= index < len(items):
        return cx.throw("IndexError")
    target.replace(items[:index] + items[index:][1:])
    return items[index]


def _position(cx: Machine, sequence: Value, wanted: Value) -> int | None:
    """Where an item first stands, or `None` if nowhere."""
    for index, item in enumerate(as_items(sequence)):
        found = cx.equal(item, wanted)
        if found is True:
            return index
        if found is not False:
            raise Undecided
    return None


@function("list.remove")
def list_remove(cx: Machine, target: ListValue, item: Value) -> Value:
    try:
        index = _position(cx, target, item)
    except Undecided:
        _resized(target, -1)
        return None
    if index is None:
        return cx.throw("ValueError")
    list_pop(cx, target, index)
    return None


@function("{list,tuple,range}.index")
def sequence_index(cx: Machine, sequence: Value, item: Value) -> Value:
    try:
        index = _position(cx, sequence, item)
    except Undecided:
        return symbol("index", "data", 0, cx.length(sequence) - 1)
    return cx.throw("ValueError") if index is None else index


@function("{list,tuple}.count")
def sequence_count(cx: Machine, sequence: Value, wanted: Value) -> Value:
    found = [cx.equal(item, wanted) for item in as_items(sequence)]
    return symbol("count", LENGTH, found.count(True), len(found) - found.count(False))


@function("list.clear")
def list_clear(target: ListValue) -> None:
    target.replace(())


@function("list.copy")
def list_copy(target: ListValue) -> Value:
    return ListValue(target.contents)


@function("list.reverse")
def list_reverse(target: ListValue) -> None:
    target.replace(backwards(target.runs))


@function("list.sort")
def list_sort(cx: Machine, target: ListValue, key: Value = None, reverse: Value = False) -> None:
    target.replace(make_sorted(cx, target, key, reverse).contents)


@function("dict.update")
def dict_update(cx: Machine, target: DictValue, source: Value = (), /, **entries: Value) -> None:
    if isinstance(source, Instance) and isinstance(cx.find_attribute(source, "items"), Bound):
        source = cx.call_method(source, "items")
    if isinstance(source, DictValue):
        if source.open:
            set_entry(target, Unknown(), Unknown())
        pairs = source.entries()
    else:
        found = cx.collect(source)
        if found.items is None:
            pairs = [(Unknown(), _second(run.sample())) for run in found.runs]
        else:
            pairs = [(cx.get_item(row, 0), cx.get_item(row, 1)) for row in found.items]
    for key, value in (*pairs, *entries.items()):
        set_entry(target, key, value)


def _second(pair: Value) -> Value:
    return pair[1] if isinstance(pair, tuple) and len(pair) == 2 else Unknown()


@function("builtins.dict")
def make_dict(cx: Machine, source: Value = (), /, **entries: Value) -> Value:
    result = DictValue()
    dict_update(cx, result, source)
    result.cells.update(entries)
    return result


@function("builtins.dict.fromkeys")
def dict_from_keys(cx: Machine, keys: Value, value: Value = None) -> Value:
    result = DictValue()
    cx.each(keys, lambda key: set_entry(result, key, value))
    return result


def _view(mapping: DictValue, items: list[Value], unknown: Value) -> Value:
    return ListValue(Runs(runs_of(items) + unknown_runs(unknown)) if mapping.open else items)


@function("dict.{keys,iterkeys}")
def dict_keys(mapping: DictValue) -> Value:
    return _view(mapping, [key for key, _ in mapping.entries()], Unknown())


@function("dict.{values,itervalues}")
def dict_values(mapping: DictValue) -> Value:
    return _view(mapping, [value for _, value in mapping.entries()], Unknown())


@function("dict.{items,iteritems}")
def dict_items(mapping: DictValue) -> Value:
    key = Unknown()
    if isinstance(others := possible_keys(mapping.cells), frozenset):
        key.memo[ONE_OF] = others
    return _view(mapping, list(mapping.entries()), (key, Unknown()))


@function("dict.get")
def dict_get(mapping: DictValue, key: Value, default: Value = None) -> Value:
    key = as_key(key)
    if not is_known_key(key):
        numbered = possible_keys(mapping.cells) == NUMBERED and is_size(default)
        if numbered and all(is_size(item) for _, item in mapping.entries()):
            return Unknown(kind="int")
        return (
            Unknown() if mapping.open else join_all([default, *[v for _, v in mapping.entries()]])
        )
    found = mapping.get(key)
    if found is MISSING:
        return Unknown() if mapping.open else default
    return found


@function("dict.has_key")
def dict_has_key(cx: Machine, mapping: DictValue, key: Value) -> Value:
    return cx.compare("in", key, mapping)


@function("dict.setdefault")
def dict_setdefault(mapping: DictValue, key: Value, default: Value = None) -> Value:
    found = dict_get(mapping, key, default)
    set_entry(mapping, key, found)
    return found


@function("dict.pop", "set.{discard,remove}")
def dict_pop(mapping: DictValue, key: Value, default: Value = MISSING) -> Value:
    found = dict_get(mapping, key, Unknown() if default is MISSING else default)
    if is_known_key(as_key(key)):
        mapping.cells.put(as_key(key), MISSING)
    else:
        dict_clear(mapping)
        mark_open(mapping.cells)
    return found


@function("{dict,set}.clear")
def dict_clear(mapping: DictValue) -> None:
    for key in list(mapping.cells):
        mapping.cells.put(key, MISSING)


@function("{dict,set}.copy")
def dict_copy(mapping: DictValue) -> Value:
    copy = DictValue(mapping.entries(), mapping.kind, mapping.open)
    copy.factory = mapping.factory
    return copy


@function("set.add")
def set_add(target: DictValue, item: Value) -> None:
    # Equal scalars are different tensors to dryfit, so it cannot count them.
    set_entry(target, Unknown() if getattr(item, "shape", None) == () else item, None)


@function("set.update")
def set_update(cx: Machine, target: DictValue, *iterables: Value) -> None:
    for iterable in iterables:
        items = cx.collect(iterable).items
        for item in [Unknown()] if items is None else items:
            set_add(target, item)


@function("builtins.{set,frozenset}", "set.union")
def make_set(cx: Machine, *iterables: Value) -> Value:
    result = DictValue(kind="set")
    set_update(cx, result, *iterables)
    return result
