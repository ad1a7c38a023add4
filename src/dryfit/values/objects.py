"""Modules, functions, classes and their instances."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from dryfit.sizes import Origin, Place
from dryfit.values.containers import read
from dryfit.values.heap import MISSING, Cells
from dryfit.values.scalars import Value


class Module:
    """A module of the user's, or with `library` one of a prelude.

    `fallback` supplies the names that its cells lack: a prelude's definitions load on first use.
    """

    def __init__(self, name: str, path: str, library: bool = False, python2: bool = False) -> None:
        self.name = name
        self.path = path
        self.library = library
        self.python2 = python2
        self.cells = Cells()
        self.star_imports: list[Value] = []
        self.undefined: dict[str, Value] = {}
        self.fallback: Callable[[str], Value] | None = None


class Scope:
    """The variables of one activation, and the scope that encloses its definition."""

    __slots__ = ("captured", "cells", "module", "parent")

    def __init__(self, module: Module, parent: Scope | None, cells: Cells | None = None) -> None:
        self.module = module
        self.parent = parent
        self.cells = Cells() if cells is None else cells
        self.captured = False


class Function:
    __slots__ = ("cells", "defaults", "module", "node", "owner", "scope")

    def __init__(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda,
        module: Module,
        scope: Scope | None,
        defaults: dict[str, Value],
    ) -> None:
        self.node = node
        self.module = module
        self.scope = scope
        self.defaults = defaults
        self.owner: Class | None = None
        self.cells = Cells()

    @property
    def name(self) -> str:
        return "<lambda>" if isinstance(self.node, ast.Lambda) else self.node.name

    def __repr__(self) -> str:
        return f"<function {self.name}>"


class Native:
    """A library function that is modelled in Python proper. `run` takes the machine and the arguments.

    An `attribute` is called as soon as it is read. An `operation` works on tensors: it counts toward
    how much was checked, and is recorded in graphs. `makes` is the kind of the tensors that it returns.
    """

    __slots__ = ("attribute", "makes", "name", "operation", "run")

    def __init__(
        self,
        name: str,
        run: Callable[[Any, Sequence[Value], dict[str, Value]], Value],
        operation: bool = False,
        attribute: bool = False,
        makes: str = "",
    ) -> None:
        self.name = name
        self.run = run
        self.operation = operation
        self.attribute = attribute
        self.makes = makes

    def __repr__(self) -> str:
        return f"<native {self.name}>"


class Bound:
    """A method with its receiver."""

    __slots__ = ("function", "receiver")

    def __init__(self, function: Value, receiver: Value) -> None:
        self.function = function
        self.receiver = receiver


class Descriptor:
    """What `property`, `staticmethod` and `classmethod` make. `kind` is one of those names."""

    __slots__ = ("getter", "kind", "setter")

    def __init__(self, kind: str, getter: Value, setter: Value = None) -> None:
        self.kind = kind
        self.getter = getter
        self.setter = setter


class Class:
    """`foreign` lists the bases that are not interpreted, from which anything may be inherited."""

    __slots__ = ("bases", "cells", "foreign", "module", "mro", "name", "place")

    def __init__(
        self, name: str, bases: Sequence[Value], cells: Cells, module: Module, place: Place | None
    ) -> None:
        self.name = name
        self.cells = cells
        self.module = module
        self.place = place
        self.bases = tuple(bases)
        parents = [base for base in bases if isinstance(base, Class)]
        self.mro: list[Class] = [self, *_linearise(parents)]
        self.foreign: list[Value] = [base for parent in parents for base in parent.foreign]
        self.foreign += [
            base
            for base in bases
            if not isinstance(base, Class) and getattr(base, "name", "") not in _EMPTY_BASES
        ]

    @property
    def complete(self) -> bool:
        """Whether every attribute is known: a prelude's class models only part of the real one."""
        return not self.foreign and not any(cls.module.library for cls in self.mro)

    def lookup(self, name: str, after: Class | None = None) -> Value:
        order = self.mro
        if after is not None and after in order:
            order = order[order.index(after) + 1 :]
        for cls in order:
            if name in cls.cells:
                return read(cls.cells[name])
        return MISSING

    def __repr__(self) -> str:
        return f"<class {self.name}>"


_EMPTY_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"})


def _linearise(parents: list[Class]) -> list[Class]:
    """Python's C3 order. Where Python would refuse the class, the first head is taken."""
    queues = [*[list(parent.mro) for parent in parents], list(parents)]
    order: list[Class] = []
    while queues := [queue for queue in queues if queue]:
        heads = [queue[0] for queue in queues]
        head = next((h for h in heads if not any(h in queue[1:] for queue in queues)), heads[0])
        order.append(head)
        queues = [[cls for cls in queue if cls is not head] for queue in queues]
    return order


class Instance:
    """`origin` is where the user's code made it."""

    __slots__ = ("cells", "cls", "origin")

    def __init__(self, cls: Class, origin: Origin | None = None) -> None:
        self.cls = cls
        self.cells = Cells()
        self.origin = origin

    def __repr__(self) -> str:
        return f"<{self.cls.name} object>"


class Record(tuple[Value, ...]):
    """An instance of a named tuple. Its class has `_fields`."""

    cls: Class


def record(cls: Class, items: Sequence[Value]) -> Record:
    result = Record(items)
    result.cls = cls
    return result


class Super:
    __slots__ = ("after", "receiver")

    def __init__(self, after: Class, receiver: Value) -> None:
        self.after = after
        self.receiver = receiver


class Generator:
    """A generator that has not run. `drive` runs it from its start, handing each item to a consumer."""

    __slots__ = ("cells", "drive")

    def __init__(self, drive: Callable[[Callable[[Value], None]], None]) -> None:
        self.drive = drive
        self.cells = Cells()
