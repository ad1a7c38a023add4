"""Expressions given with `--call`, which are followed in a file's namespace."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.interpreter.names import module_name
from dryfit.interpreter.signals import Frame, Stop
from dryfit.interpreter.stated import stated_tensor
from dryfit.shapes.checks import Undecided
from dryfit.source.files import Source
from dryfit.source.stated import Stated, axes_of
from dryfit.values import MISSING, Module, Native, Unknown, Value
from dryfit.values.conversions import as_dtype
from dryfit.values.objects import Scope

_MAKER = "tensor"


def _tensor(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
    """`tensor("N 3 H W", dtype="float32")`, of the library that the file uses."""
    axes = axes_of(args[0]) if args and isinstance(args[0], str) else None
    if axes is None:
        raise Undecided
    dtype = as_dtype(args[1] if args[1:] else kwargs.get("dtype", "float32"))
    stated = Stated(axes, cx.here.node, dtype, ast.Name(_MAKER))
    return stated_tensor(cx, stated, cx.world.tensor_kind(""))


def follow_calls(cx: Machine, module: Module, expressions: Sequence[str]) -> None:
    for number, text in enumerate(expressions, 1):
        path = "--call" if len(expressions) == 1 else f"--call {number}"
        tree = ast.parse(text.strip())
        names = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
        namespace = Module("__main__", path)
        namespace.star_imports.append(module)
        namespace.cells[_MAKER] = Native(_MAKER, _tensor)
        missing = [
            name
            for name in names
            if module_name(cx, namespace, name) is MISSING
            if cx.world.member("builtins", name) is MISSING
            and cx.world.conventional(name) is MISSING
        ]
        if missing:
            cx.note(f"--call was not followed here: this file does not define `{missing[0]}`")
            continue
        cx.importer.sources[path] = Source(path, text.strip(), tree)
        outer = cx.frame
        cx.frame = Frame(Scope(namespace, None, namespace.cells), outer)
        try:
            for statement in tree.body:
                value = (
                    cx.evaluate(statement.value) if isinstance(statement, ast.Expr) else Unknown()
                )
                if cx.watcher is not None:
                    cx.watcher.bound(statement, value)
        except Stop:
            pass
        finally:
            cx.frame = outer
