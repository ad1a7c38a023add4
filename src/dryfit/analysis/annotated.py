"""The settings that a parameter's or a field's annotation asks for, as the project itself gives them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dryfit.interpreter import Machine
from dryfit.interpreter.names import module_name
from dryfit.interpreter.signals import Stop
from dryfit.values import MISSING, Class, Function, Instance, Module, Unknown, Value
from dryfit.values.containers import read

_TENSORS = ("Array", "ndarray", "Tensor")


def annotations_of(definition: Function | Class) -> Iterator[tuple[str, ast.expr]]:
    """The annotation of each parameter or field that has no default."""
    if isinstance(definition, Function):
        spec = definition.node.args
        for parameter in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs):
            if parameter.annotation and parameter.arg not in definition.defaults:
                yield parameter.arg, parameter.annotation
    elif definition.place and isinstance(node := definition.place.node, ast.ClassDef):
        for line in node.body:
            if isinstance(line, ast.AnnAssign) and line.value is None:
                yield ast.unparse(line.target), line.annotation


def annotated_settings(cx: Machine, definition: Function | Class) -> dict[str, tuple[Value, str]]:
    """For each name that is annotated as settings: an object of them, and what is assumed by it."""
    found: dict[str, tuple[Value, str]] = {}
    for name, annotation in annotations_of(definition):
        cls = _named(cx, definition.module, annotation)
        try:
            made = _settings(cx, cls) if isinstance(cls, Class) else None
        except Stop:
            made = None
        if isinstance(made, tuple) and isinstance(made[0], Instance):
            found[name] = made[0], f"`{name}` is {made[1]}"
    return found


def _named(cx: Machine, module: Module, node: Value) -> Value:
    if isinstance(node, ast.Name):
        return module_name(cx, module, node.id)
    if isinstance(node, ast.Attribute):
        owner = _named(cx, module, node.value)
        return MISSING if owner is MISSING else cx.find_attribute(owner, node.attr)
    return MISSING


def _settings(cx: Machine, cls: Class) -> Value:
    if cls.lookup("_of_project") is not MISSING:
        return cx.call_method(cls, "_of_project")
    if cls.module.library or "__dataclass_fields__" not in cls.cells:
        return None
    fields = dict(annotations_of(cls))
    holds_tensors = any(ast.unparse(kind).endswith(_TENSORS) for kind in fields.values())
    sizes = [value for value in map(read, cls.cells.values()) if _is_integer(value)]
    if holds_tensors or len(sizes) < 2 or cls.lookup("__call__") is not MISSING:
        return None  # a record of results or of state, whose defaults say little
    faults = len(cx.faults)
    made = cx.call(cls, (), {name: Unknown(name) for name in fields})
    del cx.faults[faults:]
    for name, content in list(made.cells.items()) if isinstance(made, Instance) else ():
        value = read(content)
        if value is None or (_is_integer(value) and isinstance(value, int) and value < 1):
            assert isinstance(made, Instance)
            made.cells.put(name, Unknown(str(name)))  # it is there to be replaced
    return made, f"`{cls.name}` with its defaults"


def _is_integer(value: Value) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)
