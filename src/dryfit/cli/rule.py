"""`dryfit rule`."""

from __future__ import annotations

import argparse
from importlib.resources import files

from dryfit.cli.console import CLEAN, write
from dryfit.findings.rules import RULES, unknown_rule
from dryfit.project.errors import UsageError


def page(name: str) -> str:
    """A rule's page, in Markdown."""
    body = (files("dryfit.findings") / "pages" / f"{name}.md").read_text(encoding="utf-8")
    return f"# {name}\n\n{RULES[name]}\n\n{body.rstrip()}"


def run(words: argparse.Namespace) -> int:
    if words.name is None:
        width = max(map(len, RULES))
        lines = [f"{name:{width}}  {meaning}" for name, meaning in RULES.items()]
        write("\n".join([*lines, "", "`dryfit rule NAME` explains one, with an example."]))
    elif words.name in RULES:
        write(page(words.name))
    else:
        raise UsageError(unknown_rule(words.name))
    return CLEAN
