"""The examples on the rules' pages. `python -m tests.rule_pages` runs new ones on the real frameworks."""

import re
import tempfile

from dryfit.cli.rule import page
from dryfit.findings.rules import RULES
from tests.programs.__main__ import record
from tests.programs.pages import Program

PAGE = "rule_pages"
_ENVIRONMENTS = (
    ("TensorFlow 1.", "tf1.15"),
    ("import torch", "torch"),
    ("import tensorflow", "current"),
    ("import keras", "current"),
)


def examples(rule):
    """The broken program and the fixed one."""
    text = page(rule)
    words = " ".join(text.split())
    environment = next((name for mark, name in _ENVIRONMENTS if mark in words), "python")
    blocks = re.findall(r"^```python\n(.*?)^```$", text, re.M | re.S)
    return [Program(PAGE, rule, environment, code, (), "", False) for code in blocks]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(PAGE, [program for rule in RULES for program in examples(rule)], scratch)
