"""Linen's modules: their fields, their names, and binding them to variables."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeGuard

from dryfit.interpreter import Machine
from dryfit.interpreter.parameters import ANY_KEYWORDS
from dryfit.libraries.flax.scopes import Run, Scope
from dryfit.libraries.jax.models import transformed
from dryfit.libraries.jax.tracing import TRACES, marker
from dryfit.libraries.registry import function
from dryfit.values import (
    MISSING,
    Bound,
    Cells,
    Class,
    DictValue,
    Instance,
    ListValue,
    Record,
    Unknown,
    Value,
)
from dryfit.values.containers import is_open, mark_open, read
from dryfit.values.scalars import Spread

_SCOPE = "<scope>"
_UNBOUND = "<unbound>"
_SET_UP = "<set up>"
_DEEPEST = 30
_NOT_MODELLED = ("scope", "path", "setup", "lazy_init", "module_paths", "iter_children")


class _Parent(NamedTuple):
    """A module whose `setup` is running, or with `counts` of its children a compact method."""

    module: Instance
    counts: Cells | None


_PARENTS: list[_Parent] = []


@contextmanager
def _as_parent(module: Instance, counts: Cells | None) -> Iterator[None]:
    _PARENTS.append(_Parent(module, counts))
    try:
        yield
    finally:
        _PARENTS.pop()


def _is_module(value: Value) -> TypeGuard[Instance]:
    return isinstance(value, Instance) and value.cls.lookup("_linen") is True


def _class_variables(cls: Class) -> set[str]:
    node = cls.place.node if cls.place and not cls.module.library else None
    return {
        getattr(line.target, "id", "")
        for line in (node.body if isinstance(node, ast.ClassDef) else ())
        if isinstance(line, ast.AnnAssign)
        for kind in [getattr(line.annotation, "value", line.annotation)]
        if "ClassVar" in (getattr(kind, "id", ""), getattr(kind, "attr", ""))
    }


def _field_names(cls: Class) -> list[str]:
    names: dict[str, None] = {}
    for base in reversed(cls.mro):
        notes = base.cells.get("__annotations__")
        if isinstance(notes, DictValue):
            constants = _class_variables(base)
            names |= dict.fromkeys([str(n) for n, _ in notes.entries() if n not in constants])
    return [name for name in names if name not in ("name", "parent")]


@function("flax.internal.fill_fields")
def fill_fields(cx: Machine, module: Instance, args: Value, kwargs: DictValue) -> None:
    names = _field_names(module.cls)
    given: dict[Value, Value] = dict(kwargs.entries())
    if isinstance(args, tuple):
        given.update(zip(names, args, strict=False))
    vague = kwargs.open or not isinstance(args, tuple) or bool(module.cls.foreign)
    for name in names:
        if name not in given:
            default = MISSING if vague else module.cls.lookup(name)
            if isinstance(default, Instance) and default.cls.lookup("initial") is not MISSING:
                default = cx.call_method(default, "initial")
            given[name] = Unknown(name) if default is MISSING else default
    given.setdefault("name", Unknown(kind="str") if kwargs.open else module.cls.lookup("name"))
    for key, value in given.items():
        module.cells.put(key, value)


@function("flax.internal.register")
def register(cx: Machine, module: Instance) -> None:
    """A module that is made while another one runs is its child."""
    parent = read(module.cells.get("parent", _PARENTS[-1].module if _PARENTS else None))
    if not _is_module(parent):
        return
    name = read(module.cells.get("name"))
    if name is None:
        counts = next((p.counts for p in reversed(_PARENTS) if p.module is parent), None)
        if counts is None:
            return  # in `setup`, the attribute that it is assigned to names it
        count = Unknown() if is_open(counts) else read(counts.get(module.cls.name, 0))
        counts.put(module.cls.name, cx.binary("+", count, 1))
        name = f"{module.cls.name}_{count}" if isinstance(count, int) else Unknown(kind="str")
    cx.built += 1
    _bind(module, scope_of(cx, parent).child(name), name, parent)


def _bind(
    module: Instance, scope: Scope, name: Value, parent: Value, depth: int = _DEEPEST
) -> Instance:
    unbound = Instance(module.cls, module.origin)
    unbound.cells.update(module.cells)
    scope.run.bound.append(module.cells)
    for key, value in ((_UNBOUND, unbound), (_SCOPE, scope), ("name", name), ("parent", parent)):
        module.cells.put(key, value)
    for field in _field_names(module.cls):
        value = read(module.cells.get(field))
        if (adopted := _adopted(module, scope, field, value, depth)) is not value:
            module.cells.put(field, adopted)
    return module


@function("flax.internal.unbound_copy")
def unbound_copy(module: Instance) -> Instance:
    source = read(module.cells.get(_UNBOUND, module))
    twin = Instance(module.cls, module.origin)
    if isinstance(source, Instance):
        twin.cells.update(source.cells)
    else:
        twin.cells.update({name: Unknown(name) for name in _field_names(module.cls)})
        mark_open(twin.cells)
    return twin


def _adopted(parent: Instance, scope: Scope, name: str, value: Value, depth: int) -> Value:
    """An attribute whose modules are all bound. Those that were not are named after it."""
    if not depth:
        return value

    def inner(key: Value, item: Value) -> Value:
        return _adopted(parent, scope, f"{name}_{key}", item, depth - 1)

    if _is_module(value):
        own, run = read(value.cells.get(_SCOPE)), scope.run
        if isinstance(own, Scope) and own.run is run:
            return value
        if value not in run.adopted:
            twin = unbound_copy(value)
            run.adopted.put(value, twin)
            _bind(twin, scope.child(name), name, parent, depth - 1)
        return run.adopted[value]
    if isinstance(value, DictValue) and value.kind == "dict":
        entries = [(key, inner(key, item)) for key, item in value.entries()]
        same = all(item is value.get(key) for key, item in entries)
        return value if same else DictValue(entries, open=value.open)
    items = value.items if isinstance(value, ListValue) and value.kind != "range" else value
    if isinstance(items, tuple) and not isinstance(items, Record):
        changed = tuple([inner(index, item) for index, item in enumerate(items)])
        if any(a is not b for a, b in zip(changed, items, strict=True)):
            return changed
    return value


@function("flax.internal.assign")
def assign(cx: Machine, module: Instance, name: str, value: Value) -> None:
    if _SET_UP in module.cells:
        cx.built += 1
        value = _adopted(module, scope_of(cx, module), name, value, _DEEPEST)
    module.cells.put(name, value)


def scope_of(cx: Machine, module: Instance) -> Scope:
    """A module that nothing has bound, as in a fragment, gets variables that are not known."""
    scope = read(module.cells.get(_SCOPE))
    if not isinstance(scope, Scope):
        for outer in _PARENTS:
            if isinstance(found := read(outer.module.cells.get(_SCOPE)), Scope):
                found.run.complete = False
        scope = Scope(Run(Unknown(), Unknown(), Unknown(kind="bool"), None), ())
        _bind(module, scope, read(module.cells.get("name")), Unknown())
    return scope


def _set_up(cx: Machine, module: Instance) -> None:
    if _SET_UP not in module.cells:
        scope_of(cx, module)
        module.cells.put(_SET_UP, True)
        if (setup := module.cls.lookup("setup")) is not MISSING:
            with _as_parent(module, None):
                cx.call(setup, (module,))


@function("flax.internal.after_setup")
def after_setup(cx: Machine, module: Instance, name: str) -> Value:
    """An attribute that `setup` may assign."""
    _set_up(cx, module)
    if name in module.cells:
        return read(module.cells[name])
    return absent(cx, module, name)


@function("flax.internal.absent")
def absent(cx: Machine, module: Instance, name: str) -> Value:
    """An attribute that was never assigned. `hasattr` denies it, unless it may be one of Flax's."""
    may_exist = name.startswith("_") or name in _NOT_MODELLED or module.cls.foreign
    if not may_exist and not is_open(module.cells) and module.cls.lookup("_outlined") is not True:
        if not module.cls.module.library:
            cx.throw("AttributeError")
    return cx.unknown_attributes.setdefault((module, name), Unknown(f"{module.cls.name}.{name}"))


@function("flax.linen.compact")
def compact(fun: Value) -> Value:
    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        module = args[0] if args else None
        if not _is_module(module):
            return cx.call(fun, args, kwargs)
        _set_up(cx, module)
        outer = [p.counts for p in _PARENTS if p.module is module and p.counts is not None]
        with _as_parent(module, outer[0] if outer else Cells()):
            return cx.call(fun, args, kwargs)

    return transformed("compact", run)


@function("flax.internal.bound_copy")
def bound_copy(
    cx: Machine, module: Instance, variables: Value, mutable: Value, initializing: bool = False
) -> Instance:
    what = "the parameters are made here" if initializing else "the variables are given here"
    run = Run(variables, mutable, initializing, marker(cx, what))
    run.doubts = cx.doubts()
    return _bind(unbound_copy(module), Scope(run, ()), read(module.cells.get("name")), None)


@function("flax.internal.run_method")
def run_method(
    cx: Machine, module: Instance, method: Value, args: Value, kwargs: DictValue
) -> Value:
    """The result of a bound module's method, and the collections that it may have written."""
    run = scope_of(cx, module).run
    if method is None or isinstance(method, str):
        method = cx.get_attribute(module.cls, method or "__call__")
    method = method.function if isinstance(method, Bound) else method
    keywords = {str(name): value for name, value in kwargs.entries()}
    keywords |= {ANY_KEYWORDS: Unknown()} if kwargs.open else {}
    built, lost = cx.built, (cx.unfollowed, len(cx.faults))
    outer, _PARENTS[:] = _PARENTS[:], []
    try:
        _set_up(cx, module)
        given = args if isinstance(args, tuple) else (Spread(),)
        result = cx.call(method, (module, *given), keywords)
    finally:
        # A loop that calls a model builds nothing that outlives the call.
        _PARENTS[:], cx.built = outer, built
        for cells in run.bound:
            cells.retire()
    if lost != (cx.unfollowed, len(cx.faults)) or isinstance(result, Unknown):
        run.complete = False
    return result, run.changed()


@function("flax.internal.with_variable_axes")
def with_variable_axes(
    cx: Machine, module: Value, variable_axes: Value, fun: Value, args: Value
) -> Value:
    """Call a function whose variables have an axis for the innermost scan or map."""
    given = (module, *args) if isinstance(args, tuple) else (module, Spread())
    length = TRACES[-1].length
    if not _is_module(module) or length is None:
        return cx.call(fun, given)
    lifts = scope_of(cx, module).run.lifts
    lifts.append((variable_axes, length))
    try:
        return cx.call(fun, given)
    finally:
        lifts.pop()


@function("flax.internal.in_branch")
def in_branch(cx: Machine, module: Instance, fun: Value, operands: Value) -> Value:
    """Call one of several functions that share their variables. Their names are not followed."""
    scope_of(cx, module).run.complete = False
    twin = unbound_copy(module)
    _bind(twin, Scope(scope_of(cx, module).run, None), read(module.cells.get("name")), Unknown())
    for parent in _PARENTS:
        if parent.module is module and parent.counts is not None:
            mark_open(parent.counts)
    with _as_parent(twin, Cells()):
        return cx.call(fun, (twin, *operands) if isinstance(operands, tuple) else (twin, Spread()))


@function("flax.internal.with_methods")
def with_methods(base: Class, prefix: str, methods: DictValue) -> Value:
    """A subclass that replaces some methods, and whose instances are named after the prefix."""
    cells = Cells()
    cells.update([*methods.entries(), ("__name__", prefix + base.name)])
    return Class(prefix + base.name, [base], cells, base.module, None)


@function("flax.internal.leave_open")
def leave_open(cx: Machine, module: Instance) -> None:
    """Say that a module makes variables that are not followed."""
    scope_of(cx, module).run.complete = False


@function("flax.internal.is_class")
def is_class(value: Value) -> bool:
    return isinstance(value, Class)
