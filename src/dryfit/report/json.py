"""The report for programs. Its keys are public: later versions only add to them."""

from __future__ import annotations

import json
import os

from dryfit.findings.records import FileReport, Finding, Report

VERSION = 1


def render(report: Report, colour: bool, verbose: bool) -> str:
    findings = [finding_record(finding) for finding in report.findings]
    files = [_file(file) for file in report.files]
    whole = {"version": VERSION, "findings": findings, "files": files}
    return json.dumps({**whole, "baselined": report.baselined}, indent=2)


def _path(path: str) -> str:
    return path.replace(os.sep, "/")


def finding_record(finding: Finding) -> dict[str, object]:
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
        "fixes": [
            {
                "title": fix.title,
                "safe": fix.safe,
                "edits": [{**vars(edit), "path": _path(edit.path)} for edit in fix.edits],
            }
            for fix in finding.fixes
        ],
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
