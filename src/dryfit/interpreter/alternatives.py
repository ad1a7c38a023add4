"""Running a statement once for each value of a variable whose alternatives have no useful join.

After `model = A() if flag else B()`, the two objects join to an unknown value. So a statement that uses
`model` runs under each outcome of the test, and what it writes is keyed by that test in turn.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from dryfit.values import Instance, Value
from dryfit.values.conditions import Test
from dryfit.values.containers import read
from dryfit.values.joins import Choice
from dryfit.values.objects import Scope

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_MOST_OPEN = 3
_STATEMENTS = (ast.Expr, ast.Assign, ast.AugAssign, ast.Return, ast.For)


def run_alternatives(cx: Machine, statement: ast.stmt, run: Callable[[], None]) -> None:
    test = _open_test(cx, statement) if cx.open_branches < _MOST_OPEN else None
    if test is None:
        run()
        return
    starts = []

    def arm() -> None:
        starts.append(len(cx.faults))
        run_alternatives(cx, statement, run)

    doubts = cx.doubts()
    cx.branch(test, arm, arm)
    # A fault that both outcomes meet does not depend on the test.
    met = [cx.faults[starts[0] : starts[-1]], cx.faults[starts[-1] :]]
    first, second = ([fault for fault in faults if fault.doubts == doubts + 1] for faults in met)
    for fault in first:
        if any(other.place.node is fault.place.node for other in second):
            fault.doubts = doubts


def _open_test(cx: Machine, statement: ast.stmt) -> Test | None:
    if not isinstance(statement, _STATEMENTS):
        return None
    for name, attribute in _variables(statement):
        content = _content(cx, name)
        if attribute and isinstance(owner := read(content), Instance):
            content = owner.cells.get(attribute)
        while isinstance(content, Choice) and (answer := content.test.decide()) is not None:
            content = content.yes if answer else content.no
        if isinstance(content, Choice) and content.is_lossy:
            return content.test
    return None


def _variables(statement: ast.stmt) -> list[tuple[str, str]]:
    """The names that a statement reads, each alone and with the attribute that it reads from it."""
    known: list[tuple[str, str]] | None = statement.__dict__.get("variables")
    if known is None:
        nodes = list(ast.walk(statement.iter if isinstance(statement, ast.For) else statement))
        reads = [n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Load)]
        reads += [statement.target] if isinstance(statement, ast.AugAssign) else []
        known = [(node.id, "") for node in reads if isinstance(node, ast.Name)]
        known += [
            (node.value.id, node.attr)
            for node in reads
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        ]
        statement.__dict__["variables"] = known
    return known


def _content(cx: Machine, name: str) -> Value:
    scope: Scope | None = cx.frame.scope
    while scope is not None and name not in scope.cells:
        scope = scope.parent
    return (scope or cx.frame.module).cells.get(name)
