"""The `dryfit` command."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from dryfit.analysis.settings import Settings
from dryfit.cli.arguments import parse_arguments
from dryfit.findings.records import ERROR, Report

CLEAN, ERRORS_FOUND, BAD_INPUT, BUG, INTERRUPTED = 0, 1, 2, 101, 130


def main(words: Sequence[str] | None = None) -> int:
    options = parse_arguments(sys.argv[1:] if words is None else words)
    try:
        return _check(options)
    except KeyboardInterrupt:
        return INTERRUPTED


def _check(options: argparse.Namespace) -> int:
    # Most objects live until the check ends, so frequent collection only costs time.
    gc.set_threshold(100_000)
    from dryfit.analysis.check import check_paths

    settings = Settings(
        tuple(options.target),
        options.devices,
        options.no_data,
        tuple(options.script_arguments),
        tuple(options.select),
        tuple(options.ignore),
        tuple(options.exclude),
    )
    report = check_paths(options.paths or ["."], settings)
    render = import_module(f"dryfit.report.{options.output_format}").render
    _write(render(report, _uses_colour(options.color), options.verbose))
    return _exit_status(report, options)


def _uses_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR") or os.environ.get("FORCE_COLOR"):
        return not os.environ.get("NO_COLOR")
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def _write(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again when it closes the stream.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _exit_status(report: Report, options: argparse.Namespace) -> int:
    statuses = {file.status for file in report.files}
    if "internal-error" in statuses:
        return BUG
    if "unreadable" in statuses:
        return BAD_INPUT
    failed = any(options.error_on_warning or f.severity == ERROR for f in report.findings)
    return ERRORS_FOUND if failed and not options.exit_zero else CLEAN
