"""SARIF 2.1.0, for code-scanning services."""

from __future__ import annotations

import json
import os
from urllib.parse import quote

from dryfit import __version__
from dryfit.findings.records import Edit, FileReport, Finding, Fix, Report
from dryfit.findings.rules import RULES
from dryfit.report.text import explanation

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"

_Object = dict[str, object]


def render(report: Report, colour: bool, verbose: bool) -> str:
    rules = [{"id": name, "shortDescription": _message(text)} for name, text in RULES.items()]
    troubles = [
        _trouble(file) for file in report.files if file.status not in ("checked", "skipped")
    ]
    succeeded = all(trouble["level"] != "error" for trouble in troubles)
    run = {
        "tool": {"driver": {"name": "dryfit", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": succeeded, "toolExecutionNotifications": troubles}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding) for finding in report.findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _message(text: str) -> _Object:
    """Square brackets would start a link, and braces a placeholder."""
    for sign, escaped in (("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")):
        text = text.replace(sign, escaped)
    return {"text": text}


def _artifact(path: str) -> _Object:
    return {"uri": quote(os.fsencode(path.replace(os.sep, "/")))}


def _region(span: Finding | Edit) -> _Object:
    start = {"startLine": span.line, "startColumn": span.column}
    return {**start, "endLine": span.end_line, "endColumn": span.end_column}


def _location(path: str, cell: int | None, region: _Object | None) -> _Object:
    """A region counts the lines of the file, so a notebook's cell is a logical place instead."""
    physical: _Object = {"artifactLocation": _artifact(path)}
    if region is not None and cell is not None:
        name = f"cell {cell}, line {region['startLine']}"
        return {"physicalLocation": physical, "logicalLocations": [{"name": name}]}
    return {"physicalLocation": {**physical, "region": region} if region else physical}


def _fix(fix: Fix) -> _Object:
    changes = [
        {
            "artifactLocation": _artifact(path),
            "replacements": [
                {"deletedRegion": _region(edit), "insertedContent": {"text": edit.text}}
                for edit in fix.edits
                if edit.path == path
            ],
        }
        for path in dict.fromkeys(edit.path for edit in fix.edits)
    ]
    return {"description": _message(fix.title), "artifactChanges": changes}


def _result(finding: Finding) -> _Object:
    related = [
        {
            "id": index,
            "message": _message(r.message),
            **_location(r.path, r.cell, {"startLine": r.line}),
        }
        for index, r in enumerate(finding.related)
    ]
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": _message("\n".join(explanation(finding))),
        "locations": [_location(finding.path, finding.cell, _region(finding))],
        "relatedLocations": related,
        "fixes": [_fix(fix) for fix in finding.fixes if all(e.cell is None for e in fix.edits)],
    }


def _trouble(file: FileReport) -> _Object:
    return {
        "level": "warning" if file.status == "partial" else "error",
        "message": _message(f"{file.status}: {file.reason}"),
        "locations": [_location(file.path, None, None)],
    }
