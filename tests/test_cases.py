"""Broken and fixed pairs, each run on its real framework (see its case.json), checked as a user would."""

import ast
import json
import shutil
from pathlib import Path

import pytest

from dryfit.analysis.check import check_paths
from dryfit.analysis.settings import QUICK_FIXES, Settings

FOLDER = Path(__file__).with_name("cases")
CASES = sorted(path.parent.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("case.json"))
# Their fix is a call that is not there yet, on a line that no size passes through.
CAUSE_NOT_SHOWN = {"data-pipeline/tf-weld-validation", "merge/keras-rental-embeddings"}
# Theirs is a loop's count, a condition or a filter of keys, through which no size passes either.
CAUSE_NOT_SHOWN |= {
    "conv-arithmetic/torch-texture-critic",
    "merge/torch-weld-resnet",
    "restore/torch-moth-finetune",
}


def check(case, program, folder, facts):
    """The findings for one program of a pair, under a name and pins that say nothing of which it is."""
    shutil.copytree(
        FOLDER / case, folder, ignore=shutil.ignore_patterns("broken.py", "fixed.py", "case.json")
    )
    shutil.copy(FOLDER / case / program, folder / "main.py")
    pins = [f"{name}=={version}" for name, version in facts["observed"]["versions"].items()]
    (folder / "requirements.txt").write_text("\n".join(pins))
    report = check_paths([str(folder / "main.py")], Settings(fix_steps=QUICK_FIXES))
    assert (report.files[0].status, report.files[0].reason) == ("checked", "")
    return report.findings


def statements(folder, places):
    """All lines of the simple statements at places such as "broken.py:12"."""
    found = set()
    for place in places:
        name, line = place.replace("broken.py", "main.py").split(":")
        found.add((name, int(line)))
        for node in ast.walk(ast.parse((folder / name).read_bytes())):
            simple = isinstance(node, ast.stmt) and not hasattr(node, "body")
            if simple and node.lineno <= int(line) <= node.end_lineno:
                found |= {(name, number) for number in range(node.lineno, node.end_lineno + 1)}
    return found


@pytest.mark.parametrize("case", CASES)
def test_pair(case, tmp_path):
    facts = json.loads((FOLDER / case / "case.json").read_text())
    assert check(case, "fixed.py", tmp_path / "fixed", facts) == ()
    folder = tmp_path / "broken"
    findings = check(case, "broken.py", folder, facts)
    # A crash may come after a silent fault of the same cause: the fixed program has neither.
    worst = min(finding.severity for finding in findings)
    assert worst == ("warning" if facts["silent"] else "error")
    shown = {(Path(p.path).name, p.line) for f in findings for p in (f, *f.related[:6])}
    wanted = facts["observed"]["lines"] if case in CAUSE_NOT_SHOWN else facts["cause"]
    assert shown & statements(folder, wanted)
