"""Loading preludes: library code in plain Python, which the interpreter itself interprets.

A prelude file holds only imports, assignments to names, functions and classes. Each is parsed and
run when its name is first used, so that a large prelude costs a small program nothing.
"""

from __future__ import annotations

import ast
import os
import re
from functools import cache

from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Frame
from dryfit.libraries.registry import expand
from dryfit.values import HEAP, MISSING, Module, Value
from dryfit.values.objects import Scope

FOLDER = os.path.dirname(__file__)
PACKAGE = "dryfit.libraries."

_EXPORT = re.compile(r"\n@export\(([^)]*)\)(?s:.*?)\n(?:def|class) (\w+)")
_EXPORTED_VALUE = re.compile(r"\n(\w+) = export\(([^)]*)\)")
_STRING = re.compile(r'"([^"]*)"')
_DOCSTRING = re.compile(r'\A""".*?"""', re.DOTALL)
_STATEMENT = re.compile(r"\n(?=[A-Za-z_@])")
_DEFINES = re.compile(r"(?:(?:def|class) )?(\w+(?:, \w+)*)")


def path_of(name: str) -> str:
    return os.path.join(FOLDER, *name.removeprefix(PACKAGE).split(".")) + ".py"


@cache
def _text(name: str) -> str:
    with open(path_of(name), encoding="utf-8") as file:
        return file.read()


@cache
def exports(package: str) -> dict[str, tuple[str, str]]:
    """The public names that a package's prelude models, each with its module and definition."""
    folder = os.path.join(FOLDER, package, "prelude")
    found: dict[str, tuple[str, str]] = {}
    for file in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if file.endswith(".py"):
            module = f"{PACKAGE}{package}.prelude.{file[:-3]}"
            text = _text(module)
            values = _EXPORTED_VALUE.findall(text) if " = export(" in text else []
            for names, definition in [*_EXPORT.findall(text), *[pair[::-1] for pair in values]]:
                for name in expand(_STRING.findall(names)):
                    if found.setdefault(name, (module, definition)) != (module, definition):
                        raise ValueError(f"{name} is modelled twice")
    return found


@cache
def definitions(name: str) -> dict[str, str | ast.stmt]:
    """A prelude's top-level names: the text of each definition, or an import of that name alone."""
    found: dict[str, str | ast.stmt] = {}
    imports, decorators = [], ""
    for text in _STATEMENT.split(_DOCSTRING.sub("", _text(name)))[1:]:
        if text.startswith("@"):
            decorators += text + "\n"
        elif text.startswith(("import ", "from ")):
            imports.append(text)
        elif match := _DEFINES.match(text):
            found |= dict.fromkeys(match[1].split(", "), decorators + text)
            decorators = ""
    for node in ast.parse("\n".join(imports)).body:
        assert isinstance(node, (ast.Import, ast.ImportFrom))
        for alias in node.names:
            single = (
                ast.Import([alias])
                if isinstance(node, ast.Import)
                else ast.ImportFrom(node.module, [alias], 0)
            )
            found[alias.asname or alias.name.partition(".")[0]] = single
    return found


@cache
def _parsed(text: str) -> ast.stmt:
    return ast.parse(text).body[0]


def load(cx: Machine, name: str) -> Module:
    with HEAP.timeless():
        module = Module(name, path_of(name), library=True)

    def define(wanted: str) -> Value:
        found = definitions(name).get(wanted)
        if found is None:
            return MISSING
        outer = cx.frame
        try:
            with HEAP.timeless():
                cx.frame = Frame(Scope(module, None, module.cells), outer)
                cx.run([_parsed(found) if isinstance(found, str) else found])
        finally:
            cx.frame = outer
        return module.cells[wanted]

    module.fallback = define
    return module
