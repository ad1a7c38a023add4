"""The variables that a loop carries between trips, for libraries that compile loops."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from dryfit.interpreter.places import locate
from dryfit.values import MISSING, Tensor, Value
from dryfit.values.containers import read

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


def _carried(loop: ast.For | ast.AsyncFor) -> list[str]:
    """The names that the body assigns, but first reads."""
    loaded: set[str] = set()
    stored = {name.id for name in ast.walk(loop.target) if isinstance(name, ast.Name)}
    carried = []
    for statement in loop.body:
        names = [name for name in ast.walk(statement) if isinstance(name, ast.Name)]
        if isinstance(statement, (ast.Assign, ast.AugAssign)):
            updates = isinstance(statement, ast.AugAssign)
            loaded |= {name.id for name in names if updates or isinstance(name.ctx, ast.Load)}
        written = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        carried += sorted((written - stored) & loaded)
        stored |= written
    return carried


def run_trip(cx: Machine, loop: ast.For | ast.AsyncFor, iterable: Value) -> None:
    """Run the body. A kind of tensor's `__trip__` is shown the carried values before and after."""
    check = cx.world.member(iterable.kind, "__trip__") if isinstance(iterable, Tensor) else MISSING
    if check is MISSING or cx.frame.library:
        cx.run(loop.body)
        return
    cells = cx.frame.scope.cells
    before = {name: read(cells[name]) for name in _carried(loop) if name in cells}
    cx.run(loop.body)
    for name, value in before.items():
        locate(cx, loop.iter)
        cx.call(check, (name, value, read(cells.get(name))))
