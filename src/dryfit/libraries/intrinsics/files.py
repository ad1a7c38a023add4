"""Intrinsics for the files that a program writes and reads back."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common import files
from dryfit.libraries.registry import function
from dryfit.values import MISSING, Value


@function("dryfit.intrinsics.path_text")
def path_text(path: Value) -> str | None:
    return files.path_text(path)


@function("dryfit.intrinsics.remember_written")
def remember_written(cx: Machine, path: Value, content: Value) -> None:
    files.remember_written(cx, path, content)


@function("dryfit.intrinsics.written")
def written(cx: Machine, path: Value) -> Value:
    """What the program wrote to a path, an unknown value if it may have, or `None`."""
    found = files.written(cx, path)
    return None if found is MISSING else found
