"""`dryfit.check`: the checker, from Python."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Sequence

from dryfit.analysis.check import gathered
from dryfit.analysis.discovery import discover
from dryfit.analysis.settings import QUICK_FIXES
from dryfit.findings.records import Report
from dryfit.project.baseline import without_known
from dryfit.project.options import resolve
from dryfit.project.running import check_files

# A process has one heap, so it runs one analysis at a time.
_RUNNING = threading.Lock()


def check(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = ".",
    *,
    target: Sequence[str] | None = None,
    devices: int | None = None,
    call: Sequence[str] | None = None,
    select: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    no_data: bool | None = None,
    script_arguments: Sequence[str] | None = None,
    jobs: int = 1,
) -> Report:
    """Check files and folders as `dryfit check` does, and return the report. Nothing is written.

    The keywords are the command's options; `[tool.dryfit]` supplies those left at `None`. A file that
    cannot be read is reported in `files`. A bad option or setting raises `UsageError`.
    """
    names = [os.fspath(p) for p in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    given = {
        "target": target,
        "devices": devices,
        "call": call,
        "select": select,
        "ignore": ignore,
        "exclude": exclude,
        "baseline": baseline,
        "no-data": no_data,
        "script-arguments": script_arguments,
        "jobs": jobs,
    }
    options = resolve(names, given, QUICK_FIXES)
    settings = options.settings._replace(named=tuple(names))
    with _RUNNING:
        results = check_files(discover(names, settings.exclude), settings, jobs)
    report = gathered(results, settings)
    return without_known(report, options.baseline) if options.baseline else report
