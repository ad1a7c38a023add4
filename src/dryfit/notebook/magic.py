"""`%%dryfit`: check a cell against the live session, and run it unless it would fail."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dryfit.analysis.check import check_source, gathered
from dryfit.findings.records import ERROR, Report
from dryfit.notebook.history import Cell, History
from dryfit.notebook.resuming import PATH, Session
from dryfit.project.errors import UsageError
from dryfit.project.options import resolve
from dryfit.report import full

_OPTIONS = ("--force", "--no-run")
_VERSIONED = ("numpy", "keras", "tensorflow")
_HISTORIES: dict[Any, History] = {}


class CellStopped(Exception):
    """It fails the cell, so that "Run All" stops, and shows as its message alone."""

    def _render_traceback_(self) -> list[str]:
        return list(self.args)


def load_ipython_extension(shell: Any) -> None:
    history = _HISTORIES[shell] = History(shell)
    shell.events.register("post_run_cell", history.record)
    magic = partial(_magic, history)
    magic.__doc__ = _magic.__doc__
    shell.register_magic_function(magic, "cell", "dryfit")


def unload_ipython_extension(shell: Any) -> None:
    shell.events.unregister("post_run_cell", _HISTORIES.pop(shell).record)
    del shell.magics_manager.magics["cell"]["dryfit"]


def _magic(history: History, line: str, body: str) -> None:
    """Check the cell's tensor shapes against the live variables, then run it if it has no error.

    --no-run only checks. --force runs the cell whatever is found.
    """
    shell, options = history.shell, line.partition("#")[0].split()
    if wrong := [word for word in options if word not in _OPTIONS]:
        raise CellStopped(f"%%dryfit takes {' or '.join(_OPTIONS)}, not {wrong[0]}")
    try:
        report = _check([*history.cells, Cell(history.number(), "\n" + body)], shell.user_ns)
    except UsageError as error:
        raise CellStopped(f"error: {error}") from None
    print(full.render(report, shell.colors.lower() != "nocolor", False), flush=True)
    if "--no-run" in options:
        return
    if any(finding.severity == ERROR for finding in report.findings) and "--force" not in options:
        raise CellStopped("The cell was not run. `%%dryfit --force` runs it anyway.")
    if not shell.run_cell(body).success:
        raise CellStopped  # the cell has shown its own traceback


def _check(cells: Sequence[Cell], variables: dict[str, object]) -> Report:
    versions = {name: getattr(sys.modules.get(name), "__version__", "") for name in _VERSIONED}
    targets = [f"{name}=={version}" for name, version in versions.items() if version]
    settings = resolve(["."], {"target": targets}).settings._replace(calls=())
    session = Session(cells, variables)
    checked = check_source(session.source, settings, prepare=session.resume)
    ignores = [i._replace(judged=i.judged and i.cell == len(cells)) for i in checked.ignores]
    report = gathered([checked._replace(ignores=ignores)], settings)

    def numbered(at: Any) -> Any:
        return replace(at, cell=cells[at.cell - 1].number) if at.path == PATH else at

    findings = [
        replace(numbered(f), related=tuple(map(numbered, f.related))) for f in report.findings
    ]
    return replace(report, findings=tuple(findings))
