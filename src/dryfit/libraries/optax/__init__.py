"""Optax. Models are named "optax.…", whichever of its modules offers them."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("TypeError", "ValueError", "AssertionError")
_MODULES = ("losses", "schedules", "transforms", "contrib")


def spellings(cx: Machine, path: str) -> list[str]:
    parts = path.split(".")
    if len(parts) > 2 and parts[1] in _MODULES:
        del parts[1]
    return [".".join(parts).replace("optax.tree_utils.tree_", "optax.tree.")]
