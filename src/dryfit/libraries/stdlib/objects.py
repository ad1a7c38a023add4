"""Making and copying objects: `collections`, `copy`, and what options need."""

from __future__ import annotations

import ast

from dryfit.interpreter import Machine
from dryfit.interpreter.calls import new_instance
from dryfit.libraries.python.collections import dict_update
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Origin, origins_of, traced
from dryfit.sizes.origins import DEFAULT
from dryfit.values import (
    Cells,
    Class,
    DictValue,
    Function,
    Instance,
    ListValue,
    Run,
    Runs,
    Tensor,
    Value,
)
from dryfit.values.containers import read
from dryfit.values.conversions import as_items
from dryfit.values.joins import is_size
from dryfit.values.objects import Record, record
from dryfit.values.scalars import text_from


@function("collections.defaultdict")
def default_dict(
    cx: Machine, factory: Value = None, source: Value = (), /, **entries: Value
) -> Value:
    result = DictValue()
    result.factory = factory
    dict_update(cx, result, source, **entries)
    return result


@function("collections.subclass_of")
def subclass_of(base: Class, name: Value, **members: Value) -> Value:
    cells = Cells()
    cells.update(members, __name__=name)
    return Class(name if isinstance(name, str) else base.name, [base], cells, base.module, None)


@function("collections.record_of")
def record_of(cls: Class, items: Value) -> Value:
    return record(cls, as_items(items))


@function("argparse.default_of")
def default_of(cx: Machine, option: Value, value: Value) -> Value:
    """An option's default. A finding that depends on it says that it is assumed."""
    if isinstance(value, ListValue) and value.items is not None:
        return ListValue([default_of(cx, option, item) for item in value.items])
    if not isinstance(option, str) or not (is_size(value) or isinstance(value, str)):
        return value
    origin = Origin(DEFAULT, cx.here, origins_of([value]), f"{option} keeps its default, {value}")
    return text_from(value, origin) if isinstance(value, str) else traced(value, origin)


@function("argparse.passed_as")
def passed_as(cx: Machine, option: str, value: Value) -> Value:
    """A value from the command line."""
    text = f"{option} is given as {value}"
    return traced(value, Origin(DEFAULT, cx.here, (), text)) if is_size(value) else value


@function("argparse.for_entries")
def for_entries(cx: Machine, table: DictValue, action: Value) -> None:
    """Call with every known key and its value. A loop would summarise a long table."""
    for entry in table.entries():
        cx.call(action, entry)


@function("argparse.starting_with")
def starting_with(table: DictValue, start: str) -> Value:
    return ListValue([key for key in table.cells if isinstance(key, str) and key.startswith(start)])


@function("argparse.parameters_of")
def parameters_of(command: Value) -> Value:
    """A function's parameters: the name, the annotation's text and, if it has one, the default."""
    if not isinstance(command, Function):
        raise Undecided
    spec, defaults = command.node.args, command.defaults
    return ListValue(
        [
            (
                p.arg,
                ast.unparse(p.annotation or p),
                *([defaults[p.arg]] if p.arg in defaults else ()),
            )
            for p in (*spec.args, *spec.kwonlyargs)
        ]
    )


def _copy(cx: Machine, value: Value, deep: bool, copies: dict[int, Value]) -> Value:
    def inner(item: Value) -> Value:
        return _copy(cx, item, deep, copies) if deep else item

    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, ListValue):
        items = copies[id(value)] = ListValue((), value.kind)
        contents = value.contents
        if isinstance(contents, Runs):
            items.replace(Runs([Run(run.length, inner(run.item), run.at) for run in contents]))
        else:
            items.replace(map(inner, contents))
        return items
    if isinstance(value, (DictValue, Instance)):
        twin = (
            DictValue(kind=value.kind)
            if isinstance(value, DictValue)
            else new_instance(cx, value.cls)
        )
        copies[id(value)] = twin
        if isinstance(twin, Instance) and isinstance(value, Instance):
            twin.origin = value.origin or twin.origin  # its settings were written there
        twin.cells.update({key: inner(read(content)) for key, content in value.cells.items()})
        return twin
    if deep and isinstance(value, Tensor) and value.node is None:
        return copies.setdefault(id(value), value.copy())
    if deep and (type(value) is tuple or isinstance(value, Record)):
        parts = tuple(map(inner, value))
        return record(value.cls, parts) if isinstance(value, Record) else parts
    return value


@function("copy.copy")
def shallow_copy(cx: Machine, x: Value) -> Value:
    return _copy(cx, x, False, {})


@function("copy.deepcopy")
def deep_copy(cx: Machine, x: Value) -> Value:
    return _copy(cx, x, True, {})


@function("argparse.script_global")
def script_global(cx: Machine, name: str) -> Value:
    """A global of the script that is being run."""
    return cx.get_attribute(next(iter(cx.importer.modules.values())), name)
