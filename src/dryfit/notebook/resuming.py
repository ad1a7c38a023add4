"""The state in which a cell starts: the session's cells followed again, corrected by its variables.

Following the cells gives the functions, classes, models and datasets. The variables give real sizes.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from inspect import ismodule

from dryfit.analysis.watchdog import Stuck, watched
from dryfit.interpreter import Machine
from dryfit.interpreter.machine import STEP_BUDGET
from dryfit.interpreter.names import module_name
from dryfit.interpreter.signals import Frame, OutOfSteps, Signal
from dryfit.interpreter.tally import Tally
from dryfit.notebook.history import SOMEWHERE, Cell
from dryfit.notebook.live import Reader, is_fixed
from dryfit.sizes import Place
from dryfit.source.files import Source
from dryfit.source.notebooks import join_cells
from dryfit.source.unfinished import CHANGING_METHODS
from dryfit.values import MISSING, Module, Unknown
from dryfit.values.objects import Scope

PATH = "notebook"
_STEPS_FOR_A_STATEMENT = 50_000
_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Session:
    """`source` holds the text of all cells, and the statements of the last."""

    def __init__(self, cells: Sequence[Cell], variables: Mapping[str, object]) -> None:
        self.variables = variables
        self.source = source = Source(PATH, *join_cells([cell.text for cell in cells]))
        source.notes = [note for note in source.notes if f"cell {len(cells)} " in note]
        nodes = list(ast.walk(source.tree))
        self.mentions = {node.id: node for node in nodes if isinstance(node, ast.Name)}
        self.shared = {
            name for node in nodes if isinstance(node, ast.Global) for name in node.names
        }
        # The earlier statements that began, and whether each is known to have ended.
        self.earlier: list[tuple[ast.stmt, bool]] = []
        current: list[ast.stmt] = []
        for statement in source.tree.body:
            at = source.position(statement)
            failed = cells[(at.cell or 1) - 1].failed
            if at.cell == len(cells):
                current.append(statement)
            elif failed is None or at.end_line < failed:
                self.earlier.append((statement, True))
            elif failed == SOMEWHERE or at.line <= failed:
                self.earlier.append((statement, isinstance(statement, _IMPORTS)))
        self.assignments = {name: s for s, _ in self.earlier for name in _assigned(s)}
        self.mentions |= {n.id: n for s in current for n in ast.walk(s) if isinstance(n, ast.Name)}
        # The imports are not run again, but they tell which releases are in use.
        imports: list[ast.stmt] = [s for s, _ in self.earlier if isinstance(s, _IMPORTS)]
        unreached = ast.fix_missing_locations(ast.If(ast.Constant(False), imports, []))
        source.tree = ast.Module([unreached, *current], [])

    def resume(self, cx: Machine) -> None:
        """An analysis's `prepare`."""
        module = cx.importer.modules[PATH] = cx.importer.resumed[PATH] = Module("__main__", PATH)
        module.cells.update(__name__="__main__")
        outer, start = cx.frame, cx.here
        frame = Frame(Scope(module, None, module.cells), outer)
        for statement, ended in self.earlier:
            cx.frame = frame
            if not (ended and _follow(cx, statement)):
                # `np.append` changes nothing.
                objects = [n for n in _changed(statement) if not ismodule(self.variables.get(n))]
                for name in [*_assigned(statement), *objects]:
                    module.cells.put(name, Unknown(name))
            cx.frame = frame
            # What is built later may take its sizes from a variable that has not changed since.
            for name in _assigned(statement):
                if self.assignments[name] is statement and name not in self.shared:
                    if name in self.variables and is_fixed(self.variables[name]):
                        self._correct(cx, module, name)
        for name in self.mentions:
            if name in self.variables and not name.startswith("__"):
                self._correct(cx, module, name)
            elif name in self.assignments:
                module.cells.pop(name, None)
        # Only the new cell is reported on.
        cx.frame, cx.here = outer, start
        cx.tally, cx.step_budget = Tally(), cx.steps + STEP_BUDGET
        for found in (cx.faults, cx.notes, cx.definitions):
            found.clear()

    def _correct(self, cx: Machine, module: Module, name: str) -> None:
        cx.here = place = Place(PATH, self.assignments.get(name) or self.mentions[name])
        followed = module_name(cx, module, name)
        value = Reader(cx, name, place).value(self.variables[name], followed)
        if value is not followed or followed is MISSING:
            module.cells.put(name, value)


def _follow(cx: Machine, statement: ast.stmt) -> bool:
    cx.step_budget = cx.steps + _STEPS_FOR_A_STATEMENT
    try:
        with watched(lambda: cx.steps):
            cx.run([statement])
    except (Signal, OutOfSteps, Stuck, RecursionError):
        return False
    return True


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Those that run in the notebook's own scope."""
    yield node
    if not isinstance(node, (_DEFINITIONS, _SCOPES)):
        for child in ast.iter_child_nodes(node):
            yield from _own_nodes(child)


def _assigned(statement: ast.stmt) -> Iterator[str]:
    for node in _own_nodes(statement):
        if isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _changed(statement: ast.stmt) -> Iterator[str]:
    """The variables whose objects a statement seems to change."""
    for node in _own_nodes(statement):
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            if isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in CHANGING_METHODS:
                root = node.value
                while isinstance(root, (ast.Attribute, ast.Subscript)):
                    root = root.value
                if isinstance(root, ast.Name):
                    yield root.id
