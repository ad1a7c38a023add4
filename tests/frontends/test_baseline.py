"""The baseline hides the findings that it records, and no others."""

import json
from pathlib import Path

import pytest

import dryfit
from tests.frontends.programs import CORRECT, DOUBTFUL, FAULTY

# Projects have committed files like this one. Never change it: add one for a later version.
VERSION_1 = (Path(__file__).parent / "stored" / "baseline-version-1.json").read_text()
SETTINGS = '[tool.dryfit]\nbaseline = "known.json"\n'


def entries():
    return [(e["path"], e["rule"]) for e in json.loads(Path("known.json").read_text())["findings"]]


def test_a_stored_baseline_of_version_1_opens(project, check, monkeypatch):
    project({"src/train.py": FAULTY, "known.json": VERSION_1, "pyproject.toml": SETTINGS})
    monkeypatch.chdir("src")
    status, output = check()
    assert (status, output.splitlines()[-1]) == (0, "The baseline hides 1 finding.")
    assert dryfit.check().baselined == 1


def test_what_is_written_is_version_1(project, check):
    project({"src/train.py": FAULTY})
    assert check("--update-baseline")[0] == 0
    assert "--baseline dryfit-baseline.json" in check.errors
    assert Path("dryfit-baseline.json").read_text() == VERSION_1


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("# moved\n\n" + FAULTY, []),
        (FAULTY.replace("y = np.zeros((2, 8)) @ w", "if 1:\n  y=np.zeros((2,8))@w  # to do"), []),
        (FAULTY.replace("= 4", "= 5"), []),
        (FAULTY + FAULTY.splitlines(True)[-1], [5]),
        (FAULTY.replace("(2, 8)", "(2, 9)"), [4]),
    ],
)
def test_a_finding_is_known_wherever_it_moves(project, found, text, lines):
    project({"src/train.py": text, "known.json": VERSION_1})
    assert [line for _, line, _ in found("--baseline", "known.json")] == lines


def test_an_update_drops_only_what_it_saw_to_be_gone(project, check):
    project({"a.py": FAULTY, "b.py": FAULTY, "c.py": FAULTY, "d.py": DOUBTFUL})
    project({"pyproject.toml": SETTINGS})
    check("--update-baseline")
    project({"a.py": CORRECT})
    Path("c.py").unlink()
    check("--update-baseline", "a.py", "d.py", "--select", "matmul-size")
    assert entries() == [("b.py", "matmul-size"), ("d.py", "broadcast")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VERSION_1.replace('"version": 1', '"version": 2'), "has format 2: upgrade dryfit"),
        ("<<<<<<< HEAD\n", "is not a dryfit baseline: Expecting value: line 1"),
        ('{"name": "other"}', "is not a dryfit baseline"),
    ],
)
def test_a_file_that_is_no_baseline_is_neither_used_nor_replaced(project, check, content, message):
    project({"a.py": FAULTY, "known.json": content, "pyproject.toml": SETTINGS})
    for words in ((), ("--update-baseline",)):
        assert check(*words) == (2, "")
        assert message in check.errors
    assert Path("known.json").read_text() == content


def test_an_absent_baseline_is_an_error(project, check):
    assert check("--baseline", "known.json")[0] == 2
    assert "write it with --update-baseline" in check.errors
