"""The fields of a dataclass: finding them in its annotations, and filling them from arguments."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.values import MISSING, Class, DictValue, Instance, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.scalars import Spread

_FIELDS = "__dataclass_fields__"


def _fields_of(cls: Class) -> dict[str, Instance]:
    """The `Field` objects of a dataclass, by name and in order."""
    found = cls.lookup(_FIELDS)
    entries = found.entries() if isinstance(found, DictValue) else []
    return {str(name): field for name, field in entries if isinstance(field, Instance)}


def _annotated(cls: Class) -> Iterator[tuple[str, str]]:
    """The names that a class's own body annotates, each with the outermost name in its annotation."""
    node = cls.place.node if cls.place else None
    written = {
        statement.target.id: statement.annotation
        for statement in (node.body if isinstance(node, ast.ClassDef) else ())
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    }
    names = cls.cells.get("__annotations__")
    for name, _ in names.entries() if isinstance(names, DictValue) else ():
        annotation = written.get(str(name))
        outer = annotation.value if isinstance(annotation, ast.Subscript) else annotation
        yield str(name), getattr(outer, "attr", getattr(outer, "id", ""))


@function("dataclasses.declare_fields")
def declare_fields(cx: Machine, cls: Class, keywords_only: bool) -> None:
    """Record the fields that a class inherits and annotates, and leave their defaults in the class."""
    field_class = cx.world.resolve("dataclasses.field")
    assert isinstance(field_class, Class)
    found: dict[str, Instance] = {}
    for base in reversed(cls.mro[1:]):
        found |= _fields_of(base)
    for name, annotation in _annotated(cls):
        keywords_only = keywords_only or annotation == "KW_ONLY"
        if annotation in ("ClassVar", "KW_ONLY"):
            continue
        field = cls.lookup(name)
        if not (isinstance(field, Instance) and field_class in field.cls.mro):
            default, field = field, Instance(field_class)
            field.cells.update({} if default is MISSING else {"default": default})
        elif name in cls.cells:
            cls.cells.put(name, field.cells.get("default", MISSING))
        field.cells.update(name=name, _passed_on=annotation == "InitVar")
        field.cells.setdefault("kw_only", keywords_only)
        found[name] = field
    cls.cells.put(_FIELDS, DictValue(found.items()))


@function("dataclasses.fill_fields")
def fill_fields(
    cx: Machine, cls: Class, instance: Instance, given_args: Value, named: DictValue
) -> Value:
    """Set an object's fields as a dataclass's `__init__` does. Returns what `__post_init__` takes."""
    fields = _fields_of(cls)
    args = given_args if isinstance(given_args, tuple) else (Spread(),)
    positional = [
        name
        for name, field in fields.items()
        if field.cells.get("init") is not False and field.cells["kw_only"] is not True
    ]
    spread = bool(args) and isinstance(args[-1], Spread)
    given = dict(zip(positional, args[:-1] if spread else args, strict=False))
    # A base that is not followed may have fields of its own, which would come first.
    if args and (len(given) < len(args) - spread or cls.foreign):
        given, spread = {}, True
    given |= {str(name): value for name, value in named.entries()}
    passed_on = []
    for name, field in fields.items():
        settable = field.cells.get("init") is not False
        if name in given:
            value = given[name]
        elif settable and (spread or named.open):
            value = Unknown(name)
        elif (factory := field.cells.get("default_factory")) is not None:
            value = cx.call(factory)
        else:
            value = read(field.cells.get("default", Unknown(name)))
        if field.cells["_passed_on"]:
            passed_on.append(value)
        else:
            instance.cells.put(name, value)
    return tuple(passed_on)
