"""The rule names in the code, in the models and in the manual are the same."""

import re
from pathlib import Path

from dryfit.findings.rules import RULES

ROOT = Path(__file__).parents[1]


def test_models_report_only_known_rules():
    code = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    reported = set(re.findall(r'\b(?:Mismatch|fault|warn)\(\s*"([a-z-]+)",', code))
    assert len(reported) > 20
    assert reported <= RULES.keys()


def test_the_manual_lists_every_rule():
    rows = re.findall(
        r"^\| `([\w-]+)` \| (.*) \|$", (ROOT / "docs/rules.md").read_text(), re.MULTILINE
    )
    assert dict(rows) == RULES
