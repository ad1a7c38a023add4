"""Importing a module whose name or path is a string."""

from __future__ import annotations

import ast
import os

from dryfit.interpreter import Machine
from dryfit.interpreter.imports import import_path
from dryfit.libraries.common.files import locate
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.source.files import Unreadable, read_source
from dryfit.values import MISSING, Value

_MOST_FILES = 32


@function("importlib.import_module")
def import_module(cx: Machine, name: str, package: str | None = None) -> Value:
    if name.startswith(".") and (name.startswith("..") or not package):
        raise Undecided
    return import_path(cx, f"{package}{name}" if name.startswith(".") else name)


def _gives_settings(path: str) -> bool:
    try:
        body = read_source(path).tree.body
    except Unreadable:
        return False
    return any(
        isinstance(node, ast.FunctionDef)
        and node.name == "get_config"
        and len(node.args.args) == len(node.args.defaults)
        for node in body
    )


@function("importlib.settings_file")
def settings_file(cx: Machine) -> str | None:
    """The file of ml_collections settings beside the script: the only one, or else the default one."""
    import glob

    folder = cx.importer.script_folder
    found = [
        path
        for pattern in ("conf*.py", "*_config.py", os.path.join("conf*", "*.py"))
        for path in sorted(glob.glob(pattern, root_dir=folder or None))[:_MOST_FILES]
    ]
    usual = [path for path in found if os.path.basename(path).startswith(("default.", "base."))]
    for paths in (usual, found):
        paths = [path for path in paths if _gives_settings(os.path.join(folder, path))]
        if len(paths) == 1 and not cx.options.get("no_data"):
            return paths[0]
    return None


@function("importlib.module_in_file")
def module_in_file(cx: Machine, path: Value) -> Value:
    stem, suffix = os.path.splitext(locate(cx, path) or "")
    found = (
        cx.importer.find(cx, stem, os.path.basename(stem), False) if suffix == ".py" else MISSING
    )
    if found is MISSING:
        raise Undecided
    return found
