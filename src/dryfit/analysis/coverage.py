"""How much of several files was checked, with each operation counted once."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from dryfit.findings.records import FileReport
from dryfit.interpreter.tally import Tally

# For each file's operations, by their spans, whether they were checked.
Coverage: TypeAlias = Mapping[str, Mapping[tuple[object, ...], bool]]
_SPAN = ("lineno", "col_offset", "end_lineno", "end_col_offset", "__class__")


def coverage_of(tally: Tally) -> Coverage:
    """The tally without its syntax trees, which differ from one entry file's run to the next."""
    return {
        os.path.abspath(path): {
            tuple([getattr(node, part, None) for part in _SPAN]): checked
            for node, checked in found.items()
        }
        for path, found in tally.operations.items()
    }


def improved(own: Coverage, other: Coverage) -> Coverage:
    """The coverage of the same files, with what another run found in them."""
    return {
        path: {
            **found,
            **{at: checked or found.get(at, False) for at, checked in other.get(path, {}).items()},
        }
        for path, found in own.items()
    }


def counted_once(runs: Sequence[tuple[FileReport, Coverage]]) -> list[FileReport]:
    """An operation is checked if any run checked it.

    It counts for its own file, or if that is not in the report, for the first file that imports it.
    """
    holders = {os.path.abspath(report.path): report.path for report, covered in runs if covered}
    merged: dict[tuple[str, object], bool] = {}
    for report, covered in runs:
        for path, found in covered.items():
            holders.setdefault(path, report.path)
            for span, checked in found.items():
                merged[path, span] = checked or merged.get((path, span), False)
    counts = Counter((holders[path], checked) for (path, _), checked in merged.items())
    return [_recounted(r, counts[r.path, True], counts[r.path, False]) for r, _ in runs]


def _recounted(report: FileReport, checked: int, unchecked: int) -> FileReport:
    if report.status == "skipped" and checked + unchecked:
        report = replace(report, status="checked", reason="")
    return replace(report, operations=checked + unchecked, checked=checked)
