"""Imports: the user's own modules are interpreted, and libraries are looked up among the models."""

from __future__ import annotations

import ast
import os
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from dryfit.interpreter.names import store_name
from dryfit.interpreter.places import locate
from dryfit.interpreter.signals import Frame, Stop, Thrown
from dryfit.source.files import Source, Unreadable, read_source
from dryfit.values import MISSING, External, Function, Module, Unknown, Value
from dryfit.values.objects import Scope

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_DEEPEST_SCRIPT = 6


def is_project_root(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in _PROJECT_MARKS)


class Importer:
    """The user's modules. `roots` are the folders on the import path."""

    def __init__(self, entry: Source, sources: dict[str, Source]) -> None:
        self.sources = sources
        self.modules: dict[str, Value] = {}
        # Modules that earlier code has filled, as the earlier cells of a live notebook do.
        self.resumed: dict[str, Module] = {}
        folder = self.script_folder = os.path.dirname(entry.path)
        self.roots = [folder]
        while os.path.isfile(os.path.join(folder, "__init__.py")) and len(self.roots) < 16:
            folder = os.path.normpath(os.path.join(folder, os.pardir))
            self.roots.append(folder)

    @cached_property
    def project_roots(self) -> list[str]:
        """The top of the project and its `src`, which installing it or `python -m` puts on the path."""
        folder = self.script_folder
        for _ in range(_DEEPEST_SCRIPT):
            if is_project_root(folder):
                return [folder, os.path.join(folder, "src")]
            folder = os.path.normpath(os.path.join(folder, os.pardir))
        return []

    def execute(self, cx: Machine, source: Source, name: str) -> Module:
        """Run a file as a module. Whatever ends it early, its definitions so far remain."""
        module = self.resumed.get(source.path) or Module(name, source.path, python2=source.python2)
        self.sources[source.path] = source
        self.modules[os.path.normpath(source.path)] = module
        module.cells.update(__name__=name, __file__=source.path, __doc__=None)
        outer, here = cx.frame, cx.here
        cx.frame = Frame(Scope(module, None, module.cells), outer, here if here.path else None)
        try:
            cx.run(source.tree.body)
        except Stop as stop:
            if isinstance(stop, Thrown) and stop.fault is not None:
                cx.faults.append(stop.fault)
            elif isinstance(stop, Thrown) and stop.place and "SystemExit" not in stop.names:
                path, node = stop.place.path, stop.place.node
                cell, line = self.sources[path].cell_and_line(node.lineno)
                where = f"{path}:{f'cell {cell}:' if cell else ''}{line}"
                cx.note(
                    f"{where} raises an exception, so the rest of {source.path} was not followed"
                )
        finally:
            cx.frame, cx.here = outer, here
        return module

    def include(self, cx: Machine, path: str) -> bool:
        """Run a file among the variables of the current module, as `exec` of its text does."""
        outer, here, path = cx.frame, cx.here, os.path.normpath(path)
        if any(place.path == path for place in (here, *here.callers())):
            return False
        try:
            source = self.sources[path] = self.sources.get(path) or read_source(path)
        except Unreadable:
            return False
        module = Module(outer.module.name, path, python2=source.python2)
        module.cells, module.star_imports = outer.module.cells, outer.module.star_imports
        cx.frame = Frame(Scope(module, None, module.cells), outer, here)
        try:
            cx.run(source.tree.body)
        finally:
            cx.frame, cx.here = outer, here
        return True

    def module_at(self, path: str) -> Module:
        """A module that has been executed."""
        module = self.modules[os.path.normpath(path)]
        assert isinstance(module, Module)
        return module

    def find(self, cx: Machine, stem: str, name: str, bare_folder: bool = True) -> Value:
        """The module or package at a path without its suffix, or `MISSING`."""
        stem = os.path.normpath(stem)
        for path in (os.path.normpath(os.path.join(stem, "__init__.py")), stem + ".py"):
            if path not in self.modules and (path in self.sources or os.path.isfile(path)):
                try:
                    self.execute(cx, self.sources.get(path) or read_source(path), name)
                except Unreadable as reason:
                    cx.note(f"{path} is imported, but could not be read: {reason}")
                    self.modules[path] = Unknown(name)
            if path in self.modules:
                return self.modules[path]
        if bare_folder and os.path.isdir(stem):
            return self.modules.setdefault(stem, Module(name, os.path.join(stem, "__init__.py")))
        return MISSING

    def submodule(self, cx: Machine, package: Module, name: str) -> Value:
        if os.path.basename(package.path) != "__init__.py":
            return MISSING
        return self.find(
            cx, os.path.join(os.path.dirname(package.path), name), f"{package.name}.{name}"
        )

    def top_level(self, cx: Machine, name: str) -> Value:
        importing = cx.frame.module
        if not importing.library:
            known = cx.world.is_library(name)
            nearby = [] if known else [os.path.dirname(importing.path)]
            roots = dict.fromkeys([*self.roots, *nearby, *(() if known else self.project_roots)])
            # As in Python, a folder without an `__init__.py` comes last.
            for bare_folder, root in product((False, True), roots):
                stem = os.path.normpath(os.path.join(root, name))
                # Running a package's own sources in place of its model would check nothing.
                shadows = known and (os.path.isdir(stem) or cx.world.makes_tensors(name))
                if not shadows and stem + ".py" != os.path.normpath(importing.path):
                    if (found := self.find(cx, stem, name, bare_folder)) is not MISSING:
                        return found
        return cx.world.resolve(name)


def _descend(cx: Machine, value: Value, names: list[str]) -> Value:
    for name in names:
        found = cx.importer.submodule(cx, value, name) if isinstance(value, Module) else MISSING
        value = cx.get_attribute(value, name) if found is MISSING else found
    return value


def import_path(cx: Machine, path: str) -> Value:
    root, *rest = path.split(".")
    found = _descend(cx, cx.importer.top_level(cx, root), rest)
    # A library's function may hide the module of the same name that defines it.
    return External(path) if isinstance(found, Function) and found.module.library else found


def run_import(cx: Machine, node: ast.Import) -> None:
    locate(cx, node)
    for alias in node.names:
        root, *rest = alias.name.split(".")
        top = cx.importer.top_level(cx, root)
        leaf = _descend(cx, top, rest) if alias.asname or isinstance(top, Module) else top
        store_name(cx, alias.asname or root, leaf if alias.asname else top)


def run_import_from(cx: Machine, node: ast.ImportFrom) -> None:
    locate(cx, node)
    names = node.module.split(".") if node.module else []
    if node.level:
        here = cx.frame.module
        folder = os.path.join(os.path.dirname(here.path), *[os.pardir] * (node.level - 1))
        package = here.name.rpartition(".")[0] or "package"
        source: Value = MISSING
        if (
            names
            and os.path.normpath(os.path.join(folder, "__init__.py")) not in cx.importer.modules
        ):
            # A module that is checked by itself does not need all that its package imports.
            source = cx.importer.find(cx, os.path.join(folder, *names), ".".join([package, *names]))
        if source is MISSING:
            start = cx.importer.find(cx, folder, package)
            source = _descend(cx, Unknown() if start is MISSING else start, names)
    else:
        source = import_path(cx, ".".join(names))
    for alias in node.names:
        if alias.name == "*":
            cx.frame.module.star_imports.append(source)
        else:
            store_name(cx, alias.asname or alias.name, cx.get_attribute(source, alias.name))
