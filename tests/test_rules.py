"""The rules in the code, in the models, on their pages and in the manual are the same."""

import re
from pathlib import Path

import pytest

from dryfit import check
from dryfit.cli.main import main
from dryfit.findings.rules import RULES
from tests.oracle.environments import load_answers
from tests.programs.pages import answers_path
from tests.rule_pages import PAGE, examples

ROOT = Path(__file__).parents[1]


def test_models_report_only_known_rules():
    code = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    reported = set(re.findall(r'\b(?:Mismatch|fault|warn)\(\s*"([a-z-]+)",', code))
    assert len(reported) > 20
    assert reported <= RULES.keys()


def test_the_manual_lists_every_rule():
    rows = re.findall(
        r"^\| \[`([\w-]+)`\]\(.*/\1\.md\) \| (.*) \|$", (ROOT / "docs/rules.md").read_text(), re.M
    )
    assert dict(rows) == RULES


def test_every_page_is_a_rules():
    assert {path.stem for path in (ROOT / "src/dryfit/findings/pages").iterdir()} == RULES.keys()


@pytest.mark.parametrize("rule", RULES)
def test_a_pages_examples_are_broken_and_fixed(rule, tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    broken, fixed = examples(rule)
    answers = load_answers(answers_path(PAGE))
    assert {broken.key, fixed.key} <= answers.keys(), "never run: use `python -m tests.rule_pages`"

    broken.write(tmp_path)
    assert [finding.rule for finding in check([tmp_path / "main.py"]).findings] == [rule]
    pinned = ["keras==3.16", "tensorflow==2.21"] * (broken.environment == "current")
    (finding,) = check([tmp_path / "main.py"], target=pinned).findings
    assert ("fails" in answers[broken.key]) == (finding.severity == "error")

    fixed.write(tmp_path)
    report = check([tmp_path / "main.py"])
    assert report.findings == ()
    assert report.files[0].checked > 0
    assert "fails" not in answers[fixed.key]


def test_the_command_lists_the_rules_and_shows_a_page(capsys):
    assert main(["rule"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[:-2]] == list(RULES)
    assert main(["rule", "last-batch"]) == 0
    output = capsys.readouterr().out
    assert output.startswith(f"# last-batch\n\n{RULES['last-batch']}\n")
    assert re.findall("^## (.*)", output, re.M) == ["Broken", "Fixed"]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("brodcast", "no rule 'brodcast'; did you mean broadcast?"), ("pages", "no rule 'pages'")],
)
def test_a_mistyped_name_is_refused(name, complaint, capsys):
    assert main(["rule", name]) == 2
    assert complaint in capsys.readouterr().err
