"""Reading the Markdown pages of this folder, and judging their programs.

A program is a fenced block under a heading. Its info string is `python`, then environments, then
perhaps `unrun` (a fragment, or code that needs what is not here) and `data=FOLDER` (copied from
tests/data). A block before it with `file=NAME` is written beside it. Comments state what is expected:

    # error: RULE "part of the text"     also `warning:`; any other finding fails the test
    # cause                              a finding must show this line
    # shape: (2, 3)                      of the module's variable assigned here, at the program's end
    # value: [1, 2]                      likewise, its repr
"""

import ast
import hashlib
import re
import shutil
import traceback
from pathlib import Path
from typing import NamedTuple

from dryfit.analysis.program import follow
from dryfit.analysis.settings import Settings
from dryfit.shapes.checks import show
from dryfit.source.files import read_source
from dryfit.values import Tensor
from dryfit.values.containers import read
from tests.oracle.environments import ENVIRONMENTS, ROOT

FOLDER = Path(__file__).parent
_BLOCK = re.compile(r"^#+ (?P<title>[^\n]*)$|^```(?P<info>[^\n]*)\n(?P<text>.*?)^```$", re.M | re.S)
_FINDING = re.compile(r'# (error|warning): ([\w-]+)(?: "([^"]*)")?')
_VALUE = re.compile(r"# (shape|value): (.*)$")


class Program(NamedTuple):
    page: str
    title: str
    environment: str
    code: str
    files: tuple
    data: str
    unrun: bool

    @property
    def key(self):
        """Comments are left out, so that changing an expectation needs no new run."""
        code = re.sub(r"  # .*", "", self.code)
        return hashlib.sha1(repr((self.environment, code, self.files)).encode()).hexdigest()[:12]

    def write(self, folder):
        if self.data:
            shutil.copytree(ROOT / "tests" / "data" / self.data, folder, dirs_exist_ok=True)
        for name, text in (*self.files, ("main.py", self.code)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


def page_names():
    return sorted(path.stem for path in FOLDER.glob("*.md"))


def answers_path(page):
    return FOLDER / "recorded" / f"{page}.json"


def read_page(page):
    programs, files, title = [], [], ""
    for match in _BLOCK.finditer((FOLDER / f"{page}.md").read_text()):
        if match["title"]:
            title, files = match["title"], []
            continue
        words = match["info"].split()[1:]
        settings = dict(word.split("=") for word in words if "=" in word)
        if "file" in settings:
            files.append((settings["file"], match["text"]))
            continue
        for name in [word for word in words if word != "unrun" and "=" not in word]:
            rest = (match["text"], tuple(files), settings.get("data", ""), "unrun" in words)
            programs.append(Program(page, title, name, *rest))
    return programs


def problems(program, folder, answer, used=None):
    """How dryfit's verdict differs from the program's comments, and those from the real run."""
    program.write(folder)
    source = read_source(str(folder / "main.py"))
    outcome = follow(source, ENVIRONMENTS[program.environment].profile(), Settings())
    if used is not None:
        used |= outcome.machine.world.used
    found = [
        "BUG " + "".join(traceback.format_exception(b, limit=-3)) for b in outcome.machine.bugs[:1]
    ]
    found += [outcome.cut_short] if outcome.cut_short else []
    unexpected = list(outcome.findings)
    for name, text in (*program.files, ("main.py", program.code)):
        for number, line in enumerate(text.splitlines(), 1):
            found += _line_problems(outcome, unexpected, (str(folder / name), number), line)
    found += _value_problems(outcome, source)
    found += [
        f"unexpected on line {f.line}: {f.severity}[{f.rule}] {f.message}" for f in unexpected
    ]
    expects_error = any("# error:" in text for _, text in (*program.files, ("", program.code)))
    if not program.unrun and answer is None:
        found.append(f"never run: use `python -m tests.programs {program.page}`")
    elif not program.unrun and expects_error != ("fails" in answer):
        found.append(f"the real run disagrees: {answer}")
    return found


def _line_problems(outcome, unexpected, place, line):
    for severity, rule, part in _FINDING.findall(line):
        here = [
            f
            for f in unexpected
            if ((f.path, f.line), f.severity, f.rule) == (place, severity, rule)
        ]
        if not here:
            yield f"expected {severity}[{rule}] on line {place[1]}"
            continue
        finding = here[0]
        unexpected.remove(finding)
        told = [
            finding.message,
            *finding.notes,
            finding.advice,
            *[r.message for r in finding.related],
        ]
        if part not in " | ".join(told):
            yield f"line {place[1]} should say {part!r}: {told}"
    shown = {(p.path, p.line) for f in outcome.findings for p in (f, *f.related[:6])}
    if "# cause" in line and place not in shown:
        yield f"no finding shows the cause on line {place[1]}: only {sorted(n for _, n in shown)}"


def _value_problems(outcome, source):
    for node in ast.walk(source.tree):
        match = isinstance(node, ast.Assign) and _VALUE.search(source.lines[node.end_lineno - 1])
        if match:
            value = read(outcome.module.cells.get(node.targets[0].id))
            actual = (
                show(value.shape)
                if match[1] == "shape" and isinstance(value, Tensor)
                else repr(value)
            )
            if actual != match[2]:
                yield f"line {node.lineno}: expected {match[2]}, inferred {actual}"
