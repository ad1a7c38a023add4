"""Binding a call's arguments to a function's parameters."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.values import Cells, DictValue, Function, ListValue, Runs, Unknown, Value
from dryfit.values.containers import runs_of, unknown_runs
from dryfit.values.scalars import Spread

# The keyword that stands for any number of unknown ones, from `**unknown`.
ANY_KEYWORDS = "**"


class _Names:
    """A definition's parameters: those by position, those by keyword, and all."""

    def __init__(self, spec: ast.arguments) -> None:
        self.positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
        self.keywords = {parameter.arg for parameter in (*spec.args, *spec.kwonlyargs)}
        self.all = self.positional + [parameter.arg for parameter in spec.kwonlyargs]


def bind(function: Function, args: Sequence[Value], kwargs: dict[str, Value], cells: Cells) -> bool:
    """Fill a new scope's cells. Returns False where Python would raise a TypeError."""
    spec = function.node.args
    names = spec.__dict__.get("names") or spec.__dict__.setdefault("names", _Names(spec))
    positional = names.positional
    spread = bool(args) and type(args[-1]) is Spread
    if spread:
        args = args[:-1]
    cells.update(zip(positional, args))  # noqa: B905  (the keyword doubles this line's cost)
    if spec.vararg is not None:
        extra = tuple(args[len(positional) :])
        rest = ListValue(Runs(runs_of(extra) + unknown_runs()), "tuple") if spread else extra
        cells[spec.vararg.arg] = rest
    elif len(args) > len(positional):
        return False
    others = []
    for name, value in kwargs.items():
        if name in names.keywords:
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
    for name in names.all[min(len(args), len(positional)) :]:
        if name not in cells:
            if vague or (spread and name in positional):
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
        if isinstance(getattr(statement, "value", None), (ast.Yield, ast.YieldFrom)):
            return True
        if not isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            parts = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
            blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
            if any(map(_yields, blocks + [part.body for part in parts])):
                return True
    return False
