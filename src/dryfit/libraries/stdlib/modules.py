"""Importing a module whose name or path is a string."""

from __future__ import annotations

import os

from dryfit.interpreter import Machine
from dryfit.interpreter.imports import import_path
from dryfit.libraries.common.files import locate
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.values import MISSING, Value


@function("importlib.import_module")
def import_module(cx: Machine, name: str, package: str | None = None) -> Value:
    if name.startswith(".") and (name.startswith("..") or not package):
        raise Undecided
    return import_path(cx, f"{package}{name}" if name.startswith(".") else name)


@function("importlib.module_in_file")
def module_in_file(cx: Machine, path: Value) -> Value:
    stem, suffix = os.path.splitext(locate(cx, path) or "")
    found = (
        cx.importer.find(cx, stem, os.path.basename(stem), False) if suffix == ".py" else MISSING
    )
    if found is MISSING:
        raise Undecided
    return found
