"""Binding a call's arguments to a function's parameters."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.values import Cells, DictValue, Function, ListValue, Runs, Unknown, Value
from dryfit.values.containers import runs_of, unknown_runs
from dryfit.values.scalars import Spread

# The keyword that stands for any number of unknown ones, from `**unknown`.
ANY_KEYWORDS = "**"


def bind(function: Function, args: Sequence[Value], kwargs: dict[str, Value], cells: Cells) -> bool:
    """Fill a new scope's cells. Returns False where Python would raise a TypeError."""
    spec = function.node.args
    positional = spec.posonlyargs + spec.args if spec.posonlyargs else spec.args
    spread = bool(args) and isinstance(args[-1], Spread)
    if spread:
        args = args[:-1]
    for parameter, value in zip(positional, args, strict=False):
        cells[parameter.arg] = value
    extra = tuple(args[len(positional) :])
    if spec.vararg is not None:
        rest = ListValue(Runs(runs_of(extra) + unknown_runs()), "tuple") if spread else extra
        cells[spec.vararg.arg] = rest
    elif extra:
        return False
    others = []
    for name, value in kwargs.items():
        if any(parameter.arg == name for parameter in (*spec.args, *spec.kwonlyargs)):
            if name in cells:
                return False
            cells[name] = value
        elif name != ANY_KEYWORDS:
            others.append((name, value))
    vague = ANY_KEYWORDS in kwargs
    if spec.kwarg is not None:
        cells[spec.kwarg.arg] = DictValue(others, open=vague)
    elif others:
        return False
    for parameter in (*positional, *spec.kwonlyargs):
        name = parameter.arg
        if name not in cells:
            if vague or (spread and parameter in positional):
                cells[name] = Unknown(name)
            elif name in function.defaults:
                cells[name] = function.defaults[name]
            else:
                return False
    return True


def is_generator(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
    known: bool | None = node.__dict__.get("yields")
    if known is None:
        known = node.__dict__["yields"] = isinstance(node.body, list) and _yields(node.body)
    return known


def _yields(body: list[ast.stmt]) -> bool:
    """Whether a statement, or the value that it assigns, is a `yield`. Deeper ones are not followed."""
    for statement in body:
        if isinstance(getattr(statement, "value", None), ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            parts = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
            blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
            if any(map(_yields, blocks + [part.body for part in parts])):
                return True
    return False
