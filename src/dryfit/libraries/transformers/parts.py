"""The inner parts of a model are unknown values. What a program did to them shows in those values."""

from __future__ import annotations

from dryfit.libraries.registry import function
from dryfit.values import Instance, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.conversions import as_items

_DEEPEST = 8


def _is_written(part: Value, depth: int = _DEEPEST) -> bool:
    if not isinstance(part, Unknown):
        return False
    if not depth or any(name != "requires_grad" for name in part.cells):
        return True
    hooked = any(isinstance(name, str) and name.startswith("register_") for name in part.memo)
    return hooked or any(_is_written(inner, depth - 1) for inner in part.memo.values())


@function("transformers.internal.is_rebuilt")
def is_rebuilt(model: Instance, parts: Value) -> bool:
    """Whether any of these pairs of a name and a part was replaced, or had something put into it."""
    pairs = [as_items(pair) for pair in as_items(parts)]
    return any(read(model.cells.get(name)) is not part or _is_written(part) for name, part in pairs)


@function("transformers.internal.is_entered")
def is_entered(part: Value) -> bool:
    """Whether the program has reached into a part for more than its parameters."""
    plain = ("parameters", "named_parameters", "requires_grad_", "eval", "train")
    names = part.memo if isinstance(part, Unknown) else ()
    return any(isinstance(name, (str, tuple)) and name not in plain for name in names)
