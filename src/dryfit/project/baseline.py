"""The baseline: known findings that a project has chosen to leave for later.

A finding is known by its file, its rule and the text of its line, so it may move within the file.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from dryfit.findings.records import Finding, Report
from dryfit.project.errors import UsageError

VERSION = 1
_KEYS = ("path", "rule", "code")

_Entry = tuple[str, ...]


def _relative(path: str, baseline: str) -> str:
    return os.path.relpath(path, os.path.dirname(os.path.abspath(baseline))).replace(os.sep, "/")


def _entry(finding: Finding, baseline: str) -> _Entry:
    return _relative(finding.path, baseline), finding.rule, _code(finding.source_line)


def _code(line: str) -> str:
    """What a formatter or a new comment leaves as it was."""
    words = line.partition("#")[0].split() or line.split()
    return "".join(words).replace("'", '"')


def _read(path: str) -> Counter[_Entry]:
    if not os.path.isfile(path):
        raise UsageError(f"there is no baseline {path}; write it with --update-baseline")
    try:
        with open(path, "rb") as stream:
            stored = json.loads(stream.read())
        if stored["version"] != VERSION:
            raise UsageError(
                f"the baseline {path} has format {stored['version']!r}: upgrade dryfit"
            )
        entries: Counter[_Entry] = Counter()
        for entry in stored["findings"]:
            file, rule, code = (str(entry[key]) for key in _KEYS)
            entries[file, rule, _code(code)] += int(entry["count"])
        return entries
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"the baseline {path} cannot be read: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        detail = f": {error}" if isinstance(error, json.JSONDecodeError) else ""
        raise UsageError(f"{path} is not a dryfit baseline{detail}") from None


def without_known(report: Report, path: str) -> Report:
    known = _read(path)
    kept = []
    for finding in report.findings:
        if known[entry := _entry(finding, path)] > 0:
            known[entry] -= 1
        else:
            kept.append(finding)
    return replace(report, findings=tuple(kept), baselined=len(report.findings) - len(kept))


def update(report: Report, path: str, reports: Callable[[str], bool]) -> None:
    """Record the findings. Entries stay if their file was not checked in full, or their rule is off."""
    from dryfit.project.writing import replace_file

    entries = _read(path) if os.path.exists(path) else Counter()
    checked = {_relative(f.path, path) for f in report.files if f.status in ("checked", "skipped")}
    for entry in list(entries):
        gone = not os.path.exists(os.path.join(os.path.dirname(path), entry[0]))
        if gone or (entry[0] in checked and reports(entry[1])):
            del entries[entry]
    entries |= Counter(_entry(finding, path) for finding in report.findings)
    findings = [dict(zip(_KEYS, e, strict=True), count=n) for e, n in sorted(entries.items())]
    text = json.dumps({"version": VERSION, "findings": findings}, indent=2) + "\n"
    try:
        replace_file(path, text.encode())
    except OSError as error:
        raise UsageError(f"the baseline {path} cannot be written: {error.strerror}") from None
