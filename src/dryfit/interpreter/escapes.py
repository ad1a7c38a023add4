"""What is no longer known of a value once code that was not followed has had it."""

from __future__ import annotations

import ast

from dryfit.sizes import Sym
from dryfit.values import (
    MISSING,
    Bound,
    Cells,
    DictValue,
    Function,
    Instance,
    ListValue,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import mark_open, read
from dryfit.values.joins import candidates

_MUTATORS = frozenset(
    {"append", "extend", "insert", "pop", "remove", "clear", "update", "add", "setdefault"}
)


def escape(value: Value, depth: int = 4) -> None:
    if not depth:
        return
    if isinstance(value, ListValue) and value.kind == "list":
        for run in value.runs:
            escape(run.item, depth - 1)
        value.forget()
    elif isinstance(value, tuple):
        for item in value:
            escape(item, depth - 1)
    elif isinstance(value, DictValue):
        for key, item in value.entries():
            escape(item, depth - 1)
            value.cells.put(key, Unknown())
        mark_open(value.cells)
    elif isinstance(value, Instance):
        _escape_object(value, depth)


def _escape_object(instance: Instance, depth: int) -> None:
    """Settings may all be changed. Of an object with behaviour, only what looks open to filling in."""
    cls = instance.cls
    if cls.lookup("_escaped") is False:
        instance.cells.put("_escaped", True)  # a prelude's class that asks to be told
    methods = [
        name
        for base in cls.mro
        for name, member in base.cells.items()
        if isinstance(member, Function)
    ]
    settings = cls.lookup("_configuration") is True or (
        cls.complete and all(name.startswith("__") and name != "__call__" for name in methods)
    )
    if settings or cls.complete:
        for name, content in list(instance.cells.items()):
            item = read(content)
            if (
                settings
                or (isinstance(item, ListValue) and item.length == 0)
                or isinstance(item, DictValue)
            ):
                escape(item, depth - 1)
            if item is None or (settings and isinstance(item, (int, float, str, tuple))):
                instance.cells.put(name, Unknown(str(name)))
        mark_open(instance.cells)


def escape_to_base(instance: Instance) -> None:
    """An inherited method that is not known may set any data, and call the methods that are."""
    library = any(cls.module.library for cls in instance.cls.mro)
    for name, content in list(instance.cells.items()):
        item = read(content)
        if isinstance(item, ListValue) and any(isinstance(r.item, Instance) for r in item.runs):
            continue  # its parts, such as layers, are taken to stay
        if (library and str(name).startswith("_")) or (isinstance(item, Tensor) and item.node):
            continue  # a prelude's own state, or a part of a graph
        if isinstance(item, (ListValue, DictValue)):
            escape(item, 1)
        elif item is None or isinstance(item, (int, float, str, tuple, Sym, Tensor)):
            instance.cells.put(name, Unknown(str(name)))
    for cls in instance.cls.mro:
        for name, member in cls.cells.items():
            if isinstance(member, Function) and name != "__init__":
                escape_callback(Bound(member, instance), 0)


def escape_callee(callee: Unknown) -> None:
    """An unknown function is called, which may be one of the user's, or a method of one of their objects."""
    if isinstance(heir := callee.memo.get(Instance), Instance):
        escape_to_base(heir)
    for candidate in candidates(callee):
        escape_callback(candidate)
    if isinstance(method := callee.memo.get(Bound), tuple):
        for owner in candidates(method[0]):
            if isinstance(owner, Instance):
                escape_callback(Bound(owner.cls.lookup(method[1]), owner))


def escape_callback(callback: Value, depth: int = 2) -> None:
    """A function of the user's may now be called at any time: forget what it writes outside itself."""
    if isinstance(callback, Instance) and callback.cls.lookup("_wraps_func") is True:
        callback = read(callback.cells.get("func"))
    function = callback.function if isinstance(callback, Bound) else callback
    if not isinstance(function, Function) or function.module.library:
        return
    nodes = list(ast.walk(function.node))
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    receiver = callback.receiver if isinstance(callback, Bound) else None
    self_name = function.node.args.args[0].arg if function.node.args.args else ""

    def cell_of(node: ast.AST) -> tuple[Cells, str] | None:
        if isinstance(node, ast.Name) and node.id not in own:
            return _cells_holding(function, node.id), node.id
        if isinstance(node, ast.Attribute) and isinstance(receiver, Instance):
            return (
                (receiver.cells, node.attr)
                if getattr(node.value, "id", None) == self_name
                else None
            )
        return None

    for node in nodes:
        stored = isinstance(getattr(node, "ctx", None), ast.Store)
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            for name in own.intersection(node.names):
                _cells_holding(function, name).put(name, Unknown(name))
        elif isinstance(node, ast.Attribute) and stored and (cell := cell_of(node)):
            cell[0].put(cell[1], Unknown(cell[1]))
        elif (isinstance(node, ast.Subscript) and stored) or getattr(node, "attr", "") in _MUTATORS:
            assert isinstance(node, (ast.Subscript, ast.Attribute))
            if (cell := cell_of(node.value)) is not None:
                escape(read(cell[0].get(cell[1], MISSING)), 1)
    callees = [cell_of(node.func) for node in nodes if depth and isinstance(node, ast.Call)]
    for name, cells in {cell[1]: cell[0] for cell in callees if cell}.items():
        if isinstance(receiver, Instance) and cells is receiver.cells:
            escape_callback(Bound(receiver.cls.lookup(name), receiver), depth - 1)
        else:
            escape_callback(read(cells.get(name)), depth - 1)


def _cells_holding(function: Function, name: str) -> Cells:
    scope = function.scope
    while scope is not None and name not in scope.cells:
        scope = scope.parent
    return (scope or function.module).cells
