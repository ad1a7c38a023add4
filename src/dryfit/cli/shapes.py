"""`dryfit shapes`."""

from __future__ import annotations

import argparse
import os
import sys
from importlib import import_module

from dryfit.analysis.survey import survey
from dryfit.cli.arguments import given_settings
from dryfit.cli.console import BUG, CLEAN, ERRORS_FOUND, uses_colour, write
from dryfit.findings.records import ERROR
from dryfit.project.errors import UsageError
from dryfit.project.options import resolve
from dryfit.source.files import Unreadable, parse_source, read_source


def run(words: argparse.Namespace) -> int:
    path = words.path if words.path == "-" else os.path.relpath(words.path or ".")
    options = resolve([path], given_settings(words))
    try:
        source = parse_source(path, sys.stdin.buffer.read()) if path == "-" else read_source(path)
    except Unreadable as reason:
        raise UsageError(f"cannot read {path}: {reason}") from None
    found = survey(source, options.settings)
    render = import_module(f"dryfit.report.shapes_{words.output_format}").render
    write(render(found, uses_colour(words.color)))
    if found.report.files[0].status == "internal-error":
        return BUG
    return ERRORS_FOUND if any(f.severity == ERROR for f in found.report.findings) else CLEAN
