"""The `dryfit` command."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from dryfit.analysis.check import check_paths
from dryfit.analysis.settings import Settings


def main() -> int:
    parser = argparse.ArgumentParser(prog="dryfit")
    parser.add_argument("command", choices=["check"])
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--output-format", default="json")
    parser.add_argument("--target", action="append", default=[])
    options = parser.parse_intermixed_args()
    report = check_paths(options.paths, Settings(tuple(options.target)))
    print(json.dumps({"version": 1, **asdict(report)}, indent=1))
    return int(any(finding.severity == "error" for finding in report.findings))
