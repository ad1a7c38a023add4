"""Checking the functions and classes that the program itself never reaches."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from functools import partial

from dryfit.interpreter import Machine
from dryfit.interpreter.calls import new_instance
from dryfit.interpreter.parameters import ANY_KEYWORDS
from dryfit.interpreter.signals import Stop
from dryfit.sizes import Place
from dryfit.source.files import Source
from dryfit.values import (
    HEAP,
    Bound,
    Class,
    Descriptor,
    Function,
    Generator,
    Instance,
    Unknown,
    Value,
)
from dryfit.values.containers import mark_open, read


def check_fragments(cx: Machine, source: Source) -> None:
    """Call what is left, with unknown arguments: first what nothing mentions, as that may call the rest."""
    if not any(_pending(cx, found, source) for found in cx.definitions):
        return
    mentions = Counter(
        node.id if isinstance(node, ast.Name) else node.attr
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
    )
    cx.in_fragment = True
    done: set[object] = set()
    while pending := [d for d in cx.definitions if _key(d) not in done and _pending(cx, d, source)]:
        found = min(pending, key=lambda definition: mentions[definition.name] > 0)
        done.add(_key(found))
        mark = HEAP.mark()
        instances = dict(cx.instances)
        if isinstance(found, Class):
            _check_class(cx, found, mentions)
        else:
            _attempt(cx, found, partial(_call, cx, found, found, mentions[found.name] > 0))
        HEAP.undo(mark)
        cx.instances = instances


def _key(definition: Function | Class) -> object:
    return (
        definition.node
        if isinstance(definition, Function)
        else definition.place and definition.place.node
    )


def _pending(cx: Machine, definition: Function | Class, source: Source) -> bool:
    if definition.module.path != source.path:
        return False
    if isinstance(definition, Class):
        return any(method.node not in cx.called for method in _methods(cx, definition))
    return definition.owner is None and definition.node not in cx.called


def _methods(cx: Machine, cls: Class) -> list[Function]:
    return [found for found in cx.definitions if isinstance(found, Function) and found.owner is cls]


def _attempt(cx: Machine, function: Function, action: Callable[[], Value]) -> Value:
    cx.here = Place("", function.node)
    cx.assumptions.append(f"`{function.name}` is called")
    try:
        result = action()
        return cx.collect(result) if isinstance(result, Generator) else result
    except Stop:
        return Unknown()
    finally:
        cx.assumptions.pop()


def _call(cx: Machine, callee: Value, function: Function, mentioned: bool, skip: int = 0) -> Value:
    """Defaults are kept, unless code that was not followed may pass something else."""
    spec = function.node.args
    positional = [parameter.arg for parameter in spec.posonlyargs + spec.args][skip:]
    args = [Unknown(name) for name in positional if name not in function.defaults]
    names = [
        parameter.arg for parameter in spec.kwonlyargs if parameter.arg not in function.defaults
    ]
    kwargs: dict[str, Value] = {name: Unknown(name) for name in names}
    if mentioned and not isinstance(callee, Instance):
        kwargs[ANY_KEYWORDS] = Unknown()
    return cx.call(callee, args, kwargs)


def _instance(cx: Machine, cls: Class, mentioned: bool) -> Instance:
    instance: Value = cx.instances.get(cls)
    initializer = cls.lookup("__init__")
    if instance is None and isinstance(initializer, Function) and cls.place is not None:
        made = partial(_call, cx, cls, initializer, mentioned and not initializer.module.library, 1)
        instance = _attempt(cx, initializer, partial(_at, cx, cls.place, made))
    if not isinstance(instance, Instance):
        instance = new_instance(cx, cls)
    # Methods may run in any order, and others may be missing from the fragment.
    mark_open(instance.cells)
    return instance


def _at(cx: Machine, place: Place, action: Callable[[], Value]) -> Value:
    cx.here = Place(place.path, place.node)
    return action()


def _check_class(cx: Machine, cls: Class, mentions: Counter[str]) -> None:
    supers = sum(
        1
        for method in _methods(cx, cls)
        for node in ast.walk(method.node)
        if getattr(node, "id", "") == cls.name
    )
    instance = _instance(cx, cls, mentions[cls.name] > supers)
    # A library's base class names the method that calling the object leads to, after it has been built.
    entry = cls.lookup("_entry_method")
    methods = _methods(cx, cls)
    for method in sorted(methods, key=lambda m: (m.name != entry, mentions[m.name] > 0)):
        if method.node in cx.called or method.name == "__init__":
            continue
        member = read(cls.cells.get(method.name))
        kind = member.kind if isinstance(member, Descriptor) else ""
        callee: Value = (
            method
            if kind == "staticmethod"
            else Bound(method, cls if kind == "classmethod" else instance)
        )
        callee = instance if method.name == entry else callee
        call = partial(
            _call, cx, callee, method, mentions[method.name] > 0, int(kind != "staticmethod")
        )
        _attempt(
            cx,
            method,
            partial(_at, cx, Place(cls.module.path, method.node), call)
            if callee is instance
            else call,
        )
