"""Making functions and classes."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dryfit.interpreter.names import store_name
from dryfit.interpreter.places import locate
from dryfit.interpreter.signals import Frame
from dryfit.sizes import Origin, Place, origins_of, traced
from dryfit.sizes.origins import DEFAULT
from dryfit.values import MISSING, Class, Descriptor, DictValue, Function, Instance, Value
from dryfit.values.joins import is_size
from dryfit.values.objects import Scope

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


def make_function(
    cx: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
) -> Function:
    frame, spec = cx.frame, node.args
    if frame.defines is not None:
        frame.defines.captured = True
    if not spec.defaults and not spec.kw_defaults:
        return Function(node, frame.module, frame.defines, {})
    positional = spec.posonlyargs + spec.args
    given: list[tuple[ast.arg, ast.expr | None]] = [
        *zip(positional[len(positional) - len(spec.defaults) :], spec.defaults, strict=True),
        *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
    ]
    defaults = {}
    for parameter, expression in given:
        if expression is not None:
            value = cx.evaluate(expression)
            if is_size(value) and not frame.library:
                place = Place(frame.module.path, expression)
                value = traced(
                    value, Origin(DEFAULT, place, origins_of([value]), parameter.arg, value)
                )
            defaults[parameter.arg] = value
    return Function(node, frame.module, frame.defines, defaults)


def _decorated(cx: Machine, decorators: Sequence[ast.expr], value: Value) -> Value:
    for node, decorator in reversed([(node, cx.evaluate(node)) for node in decorators]):
        locate(cx, node)
        value = cx.call(decorator, (value,))
    return value


def define_function(cx: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    function = make_function(cx, node)
    if not cx.frame.library:
        cx.definitions.append(function)
    if cx.frame.defines is not cx.frame.scope:
        cx.frame.scope.cells.setdefault(_METHODS, []).append(function)
    store_name(cx, node.name, _decorated(cx, node.decorator_list, function))


# While a class body runs, this cell lists its functions as they were before any decorator.
_METHODS = "<methods>"


def define_class(cx: Machine, node: ast.ClassDef) -> None:
    outer = cx.frame
    bases = [cx.evaluate(base) for base in node.bases]
    frame = cx.frame = Frame(Scope(outer.module, outer.defines), outer, outer.caller)
    frame.defines = outer.defines
    cells = frame.scope.cells
    annotated = [s.target for s in node.body if isinstance(s, ast.AnnAssign)]
    cells["__annotations__"] = DictValue(
        [(t.id, None) for t in annotated if isinstance(t, ast.Name)]
    )
    cells["__name__"] = node.name
    try:
        cx.run(node.body)
    finally:
        cx.frame = outer
    methods = cells.pop(_METHODS, [])
    cls = Class(node.name, bases, cells, outer.module, locate(cx, node))
    for function in methods:
        function.owner = cls
    if not outer.library:
        cx.definitions.append(cls)
    for name, member in list(cells.items()):
        if isinstance(member, Instance) and member.cls.lookup("__set_name__") is not MISSING:
            cx.call_method(member, "__set_name__", cls, name)
    hook = cls.lookup("__init_subclass__", cls)
    if hook is not MISSING:
        keywords = {
            k.arg: cx.evaluate(k.value) for k in node.keywords if k.arg not in (None, "metaclass")
        }
        function = hook.getter if isinstance(hook, Descriptor) else hook
        cx.call(function, (cls,), {str(name): value for name, value in keywords.items()})
    store_name(cx, node.name, _decorated(cx, node.decorator_list, cls))
