"""Comprehensions and generator expressions, which are run at once."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from dryfit.findings.faults import CERTAIN, MUTED
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.items import set_entry
from dryfit.interpreter.iteration import append
from dryfit.interpreter.signals import Endless
from dryfit.interpreter.targets import assign
from dryfit.values import DictValue, ListValue, Value
from dryfit.values.objects import Scope

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

# Marks a generator expression whose consumer may stop early: only faults before its first item count.
TAKEN_IN_PART = "taken_in_part"


def comprehend(
    cx: Machine, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
) -> Value:
    items = ListValue(kind="iterator" if isinstance(node, ast.GeneratorExp) else "list")
    entries = DictValue(kind="set" if isinstance(node, ast.SetComp) else "dict")
    in_part = items.kind == "iterator" and TAKEN_IN_PART in node.__dict__
    depth = len(cx.guards)

    def emit() -> None:
        if isinstance(node, ast.DictComp):
            set_entry(entries, cx.evaluate(node.key), cx.evaluate(node.value))
        elif isinstance(node, ast.SetComp):
            set_entry(entries, cx.evaluate(node.elt), None)
        else:
            append(items, cx.evaluate(node.elt))
            if in_part:
                cx.guards[depth].doubt = MUTED

    frame = cx.frame
    outer, defines = frame.scope, frame.defines
    inner = frame.scope = frame.defines = Scope(frame.module, outer)
    try:
        if in_part:
            doubting(cx, CERTAIN, lambda: _clauses(cx, node.generators, emit))
        else:
            _clauses(cx, node.generators, emit)
    except Endless:
        pass  # the summary of the endless loop has left a run of unknown length
    finally:
        frame.scope, frame.defines = outer, defines
        outer.captured = outer.captured or inner.captured
        if not inner.captured:
            inner.cells.retire()
    return entries if isinstance(node, (ast.DictComp, ast.SetComp)) else items


def _clauses(cx: Machine, clauses: Sequence[ast.comprehension], emit: Callable[[], None]) -> None:
    if not clauses:
        emit()
        return
    clause, frame = clauses[0], cx.frame

    def filtered(tests: Sequence[ast.expr]) -> None:
        if tests:
            cx.branch(cx.evaluate_test(tests[0]), lambda: filtered(tests[1:]), lambda: None)
        else:
            _clauses(cx, clauses[1:], emit)

    def trip(item: Value) -> None:
        cx.frame = frame
        assign(cx, clause.target, item)
        filtered(clause.ifs)

    cx.each(cx.evaluate(clause.iter), trip)
