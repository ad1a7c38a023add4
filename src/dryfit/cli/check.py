"""`dryfit check`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from dryfit.analysis.check import Checked, check_path, gathered
from dryfit.analysis.discovery import discover
from dryfit.analysis.settings import QUICK_FIXES, THOROUGH_FIXES, Settings
from dryfit.cli.arguments import given_settings
from dryfit.cli.console import BAD_INPUT, BUG, CLEAN, ERRORS_FOUND, tell, uses_colour, write
from dryfit.findings.records import ERROR, Report
from dryfit.project.errors import UsageError
from dryfit.project.options import Options, resolve
from dryfit.project.running import check_files
from dryfit.report.text import Painter
from dryfit.shapes.checks import counted

_DEFAULT_BASELINE = "dryfit-baseline.json"
_FEWEST_WITH_PROGRESS = 6
_DIFF_STYLES = {"+": "advice", "-": ERROR, "@": "frame"}


def run(words: argparse.Namespace) -> int:
    mends = words.fix or words.diff
    if words.update_baseline and mends:
        raise UsageError("--update-baseline cannot be combined with --fix or --diff")
    if words.stdin_filename and (mends or words.paths not in ([], ["-"])):
        raise UsageError("--stdin-filename cannot be combined with paths, --fix or --diff")
    names = [words.stdin_filename] if words.stdin_filename else words.paths or ["."]
    shows_fixes = words.output_format != "concise" and not mends and not words.update_baseline
    options = resolve(names, given_settings(words), QUICK_FIXES * shows_fixes)
    settings = options.settings._replace(named=tuple(names))
    options = options._replace(settings=settings)
    paths = discover(names, settings.exclude, words.force_exclude)
    if mends:
        return _mend(paths, options, words)
    if words.stdin_filename:
        piped = sys.stdin.buffer.read()
        report = gathered([check_path(path, settings, {path: piped}) for path in paths], settings)
    else:
        report = gathered(_checked(paths, settings, options.jobs), settings)
    if options.baseline or words.update_baseline:
        from dryfit.project import baseline

        path = options.baseline or _DEFAULT_BASELINE
        if words.update_baseline:
            baseline.update(report, path, settings.reports)
            tell(f"Recorded {counted(len(report.findings), 'finding')} in {os.path.relpath(path)}.")
            if not options.baseline:
                tell(
                    f'To use it, pass --baseline {path}, or set baseline = "{path}" in [tool.dryfit].'
                )
        report = baseline.without_known(report, path)
    write(_rendered(report, words))
    return _exit_status(report, options, words)


def _checked(paths: Sequence[str], settings: Settings, jobs: int | None) -> list[Checked]:
    if len(paths) < _FEWEST_WITH_PROGRESS or not sys.stderr.isatty():
        return check_files(paths, settings, jobs)
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    # It has no thread of its own, since workers are forked while it shows.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task("Checking", total=len(paths))
        return check_files(paths, settings, jobs, lambda: bar.update(task, advance=1, refresh=True))


def _rendered(report: Report, words: argparse.Namespace) -> str:
    render = import_module(f"dryfit.report.{words.output_format}").render
    return str(render(report, uses_colour(words.color), words.verbose))


def _mend(paths: list[str], options: Options, words: argparse.Namespace) -> int:
    from dryfit.project.fixing import Mender

    settings, pasted = options.settings, None
    if "-" in paths:
        if len(paths) > 1:
            raise UsageError("standard input cannot be fixed together with files")
        pasted = sys.stdin.buffer.read()
        results = [check_path("-", settings, {"-": pasted})]
    else:
        results = _checked(paths, settings, options.jobs)
    mender = Mender(
        settings._replace(fix_steps=THOROUGH_FIXES), words.unsafe_fixes, options.baseline
    )
    mender.mend(results, pasted)
    report, fixes = mender.report(), counted(len(mender.applied), "fix", "fixes")
    if words.diff:
        paint = Painter(uses_colour(words.color), tabs=True)
        write("\n".join(paint(_DIFF_STYLES.get(line[:1], ""), line) for line in mender.diff()))
        more = sum(bool(finding.fixes) for finding in report.findings)
        hint = f" --unsafe-fixes would add {more}." if more and not words.unsafe_fixes else ""
        tell(f"Would apply {fixes}.{hint}")
        for file in report.files:
            if file.status in ("unreadable", "internal-error"):
                tell(f"error: {file.path}: {file.reason}")
        return _exit_status(mender.report(results), options, words)
    failures = mender.write()
    for path, reason in failures.items():
        tell(f"error: {path} was left as it was: {reason}")
    if failures:
        report = mender.report(_checked(paths, settings, options.jobs))
    else:
        for fix in mender.applied:
            tell(f"fixed {fix.edits[0].path}:{fix.edits[0].line}: {fix.title}")
    if pasted is None:
        write(_rendered(report, words))
    else:
        write(mender.contents.get("-", pasted))
        print(_rendered(report, words), file=sys.stderr)
    return max(_exit_status(report, options, words), BAD_INPUT * bool(failures))


def _exit_status(report: Report, options: Options, words: argparse.Namespace) -> int:
    statuses = {file.status for file in report.files}
    if "internal-error" in statuses:
        return BUG
    if "unreadable" in statuses:
        return BAD_INPUT
    failed = any(options.error_on_warning or f.severity == ERROR for f in report.findings)
    return ERRORS_FOUND if failed and not words.exit_zero else CLEAN
