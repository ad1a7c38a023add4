"""Checking the functions and classes that the program itself never reaches."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from functools import partial

from dryfit.findings.faults import CERTAIN, POSSIBLE
from dryfit.interpreter import Machine
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.calls import new_instance
from dryfit.interpreter.parameters import ANY_KEYWORDS
from dryfit.interpreter.signals import Stop
from dryfit.sizes import Place
from dryfit.source.files import Source
from dryfit.values import (
    HEAP,
    Bound,
    Cells,
    Class,
    Descriptor,
    DictValue,
    Function,
    Generator,
    Instance,
    ListValue,
    Unknown,
    Value,
)
from dryfit.values.containers import mark_open, read

Definition = Function | Class


def check_fragments(cx: Machine, source: Source) -> None:
    """Call what is left, with unknown arguments: first what nothing mentions, which may call the rest."""
    fragments = _Fragments(cx, source)
    if fragments.pending():
        fragments.gather_loose_methods()
        fragments.check_all()


def _node(definition: Definition) -> object:
    if isinstance(definition, Function):
        return definition.node
    return definition.place and definition.place.node


class _Fragments:
    """A definition is *mentioned* if some code names it, yet did not get to it.

    That code may pass other arguments than the defaults, or call it only under other settings.
    """

    def __init__(self, cx: Machine, source: Source) -> None:
        self.cx, self.source = cx, source
        self.done: set[object] = set()
        self.mentions: Counter[str] = Counter()
        self.has_entry_point = any(any(found.values()) for found in cx.tally.operations.values())

    def methods(self, cls: Class) -> list[Function]:
        return [d for d in self.cx.definitions if isinstance(d, Function) and d.owner is cls]

    def pending(self) -> list[Definition]:
        called = self.cx.called
        own = [d for d in self.cx.definitions if d.module.path == self.source.path]
        functions = [d for d in own if isinstance(d, Function) and d.node not in called]
        functions = [function for function in functions if not self.is_overridden(function)]
        owners = {function.owner for function in functions}
        loose = [function for function in functions if function.owner is None]
        return [d for d in own if (d in owners or d in loose) and _node(d) not in self.done]

    def is_overridden(self, method: Function) -> bool:
        """Whether the program uses the method's class only through subclasses that replace it."""
        owner = method.owner
        users = [cls for cls in self.cx.instances if owner in cls.mro]
        return bool(users) and all(
            any(method.name in base.cells for base in cls.mro[: cls.mro.index(owner)])
            for cls in users
            if owner is not None
        )

    def gather_loose_methods(self) -> None:
        """Methods that were pasted without their class get one, so that they can call each other."""
        loose = [
            found
            for found in self.pending()
            if isinstance(found, Function)
            and found.node in self.source.tree.body
            and [parameter.arg for parameter in found.node.args.args[:1]] == ["self"]
        ]
        if loose:
            cells = Cells()
            cells.update({method.name: method for method in loose})
            place = Place(self.source.path, loose[0].node)
            cls = Class("self", [Unknown()], cells, loose[0].module, place)
            for method in loose:
                method.owner = cls
            self.cx.definitions.append(cls)

    def check_all(self) -> None:
        cx = self.cx
        self.mentions.update(
            node.id if isinstance(node, ast.Name) else node.attr
            for node in ast.walk(self.source.tree)
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
        )
        cx.in_fragment = True
        while pending := self.pending():
            found = min(pending, key=self.is_mentioned)
            self.done.add(_node(found))
            mark, instances = HEAP.mark(), dict(cx.instances)
            if isinstance(found, Class):
                self.check_class(found)
            else:
                self.attempt(found, found, self.is_mentioned(found))
            HEAP.undo(mark)
            cx.instances = instances

    def is_mentioned(self, definition: Definition) -> bool:
        if isinstance(definition, Function):
            return self.mentions[definition.name] > 0
        if definition.place is None or not isinstance(definition.place.node, ast.ClassDef):
            return False
        # A class names itself in `super(Name, self)`.
        inside = [getattr(node, "id", "") for node in ast.walk(definition.place.node)]
        return self.mentions[definition.name] > inside.count(definition.name)

    def attempt(self, callee: Value, function: Function, vague: bool, skip: int = 0) -> Value:
        """Call with an unknown value for each parameter without a default; if `vague`, for all."""
        cx, spec = self.cx, function.node.args
        names = [parameter.arg for parameter in spec.posonlyargs + spec.args][skip:]
        args = [Unknown(name) for name in names if name not in function.defaults]
        names = [p.arg for p in spec.kwonlyargs if p.arg not in function.defaults]
        kwargs: dict[str, Value] = {name: Unknown(name) for name in names}
        if vague and not isinstance(callee, Instance):
            kwargs[ANY_KEYWORDS] = Unknown()
        # What a library does on the way to the user's method needs a place to be blamed on.
        direct = isinstance(callee, Function | Bound)
        cx.here = Place("" if direct else self.source.path, self._anchor(callee, function))
        cx.assumptions.append(f"`{function.name}` is called")
        elsewhere = vague or (function.owner is not None and self.is_mentioned(function.owner))
        doubt = POSSIBLE if elsewhere and self.has_entry_point else CERTAIN
        try:
            return doubting(
                cx, doubt, partial(self._exhaust, partial(cx.call, callee, args, kwargs))
            )
        except Stop:
            return Unknown()
        finally:
            cx.assumptions.pop()

    def _anchor(self, callee: Value, function: Function) -> ast.expr | ast.stmt:
        cls = callee.cls if isinstance(callee, Instance) else callee
        return cls.place.node if isinstance(cls, Class) and cls.place else function.node

    def _exhaust(self, action: Callable[[], Value]) -> Value:
        result = action()
        return self.cx.collect(result) if isinstance(result, Generator) else result

    def instance(self, cls: Class, vague: bool) -> Instance:
        instance: Value = None if vague else self.cx.instances.get(cls)
        initializer = cls.lookup("__init__")
        if instance is None and isinstance(initializer, Function):
            vague = (vague or self.is_mentioned(cls)) and not initializer.module.library
            instance = self.attempt(cls, initializer, vague, skip=1)
        if not isinstance(instance, Instance):
            instance = new_instance(self.cx, cls)
        # Methods may run in any order, and others may be missing from the fragment.
        mark_open(instance.cells)
        library = any(base.module.library for base in cls.mro)
        for name, content in list(instance.cells.items()):
            if (
                isinstance(name, str)
                and _is_blank(read(content))
                and not (library and name[0] == "_")
            ):
                instance.cells.put(name, Unknown(name))
        return instance

    def check_class(self, cls: Class) -> None:
        # A library's base class names the method that calling the object leads to, once it is built.
        entry = cls.lookup("_entry_method")
        instances: dict[bool, Instance] = {}
        for method in sorted(
            self.methods(cls), key=lambda m: (m.name != entry, self.is_mentioned(m))
        ):
            if method.node in self.cx.called or self.is_overridden(method):
                continue
            vague = self.is_mentioned(method) and method.name not in (entry, "__init__")
            if vague not in instances:
                instances[vague] = self.instance(cls, vague)
            if method.node in self.cx.called or method.name == "__init__":
                continue
            member = read(cls.cells.get(method.name))
            kind = member.kind if isinstance(member, Descriptor) else ""
            callee: Value = Bound(method, cls if kind == "classmethod" else instances[vague])
            if method.name == entry:
                callee = instances[vague]
            elif kind == "staticmethod":
                callee = method
            self.attempt(callee, method, vague, skip=int(kind != "staticmethod"))


def _is_blank(value: Value) -> bool:
    """Whether an attribute looks like one that another method has yet to fill in."""
    if isinstance(value, ListValue | DictValue):
        return value.length == 0 if isinstance(value, ListValue) else not value.cells
    return value is None
