"""The report for programs. Its keys are public: later versions only add to them."""

from __future__ import annotations

import json
import os

from dryfit.findings.records import FileReport, Finding, Report

VERSION = 1


def render(report: Report, colour: bool, verbose: bool) -> str:
    findings = [_finding(finding) for finding in report.findings]
    files = [_file(file) for file in report.files]
    return json.dumps({"version": VERSION, "findings": findings, "files": files}, indent=2)


def _path(path: str) -> str:
    return path.replace(os.sep, "/")


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "path": _path(finding.path),
        "cell": finding.cell,
        "line": finding.line,
        "column": finding.column,
        "end_line": finding.end_line,
        "end_column": finding.end_column,
        "related": [
            {
                "role": r.role,
                "message": r.message,
                "path": _path(r.path),
                "cell": r.cell,
                "line": r.line,
            }
            for r in finding.related
        ],
        "assumptions": finding.assumptions,
        "notes": finding.notes,
        "advice": finding.advice or None,
        "fixes": [],
    }


def _file(file: FileReport) -> dict[str, object]:
    return {
        "path": _path(file.path),
        "status": file.status,
        **({"reason": file.reason} if file.reason else {}),
        "operations": file.operations,
        "checked": file.checked,
        "unknown": [{"name": name, "line": line} for name, line in file.unknown],
        "notes": file.notes,
        "frameworks": file.frameworks,
    }
