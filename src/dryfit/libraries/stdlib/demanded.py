"""Options that default to `None`, but without which the program refuses to go on."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function

_ENDINGS = ("error", "exit", "quit")


def _after(block: Sequence[ast.stmt], call: ast.expr | ast.stmt) -> tuple[str, Sequence[ast.stmt]]:
    """The variable that a call's result is assigned to, and the rest of that block."""
    for index, statement in enumerate(block):
        if not statement.lineno <= call.lineno <= (statement.end_lineno or 0):
            continue
        match statement:
            case ast.Assign([ast.Name(name) | ast.Tuple([ast.Name(name), _])], made) if (
                made is call
            ):
                return name, block[index + 1 :]
        for field in ("body", "orelse"):
            if (found := _after(getattr(statement, field, ()), call))[0]:
                return found
    return "", ()


def _needed(test: ast.expr, outcome: bool, holder: str) -> Iterator[str]:
    """The options that cannot be `None` if a test has this outcome."""
    match test:
        case ast.Attribute(ast.Name(name), option) if name == holder and outcome:
            yield option
        case ast.UnaryOp(ast.Not(), operand):
            yield from _needed(operand, not outcome, holder)
        case ast.BoolOp(operator, parts) if isinstance(operator, ast.And) == outcome:
            for part in parts:
                yield from _needed(part, outcome, holder)
        case ast.Compare(left, [comparison], [ast.Constant(None)]):
            if isinstance(comparison, (ast.IsNot, ast.NotEq)) == outcome:
                yield from _needed(left, True, holder)


def _ends_the_run(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name in _ENDINGS
    return isinstance(statement, ast.Raise)


@function("argparse.internal.demanded_options")
def demanded_options(cx: Machine) -> tuple[str, ...]:
    """Those that the block which is parsing the command line goes on to insist on."""
    source = cx.importer.sources.get(cx.here.path)
    holder, rest = _after(source.tree.body if source else (), cx.here.node)
    names: list[str] = []
    for statement in rest:
        if isinstance(statement, ast.Assert):
            names += _needed(statement.test, True, holder)
        elif isinstance(statement, ast.If) and _ends_the_run(statement.body[-1]):
            names += _needed(statement.test, False, holder)
    return tuple(names)
