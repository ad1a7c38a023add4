"""The working programs on which dryfit is measured, and running them for real."""

import ast
import hashlib
import json
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks import synthetic_data
from dryfit.analysis.program import follow
from dryfit.analysis.settings import Settings
from dryfit.source.files import parse_source, read_source
from tests.oracle.environments import ENVIRONMENTS, ROOT, ask, load_answers, save_answers

_CORPUS_LIST = Path(__file__).with_name("corpus_programs.txt")
_ANSWERS = ROOT / ".cache" / "runs.json"
_PROGRAMS = ROOT / ".cache" / "programs"
ENTRY = "main.py"
_PRELOAD = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
import stand_ins
stand_ins.install(globals().get("keras"))
# Each program runs in a fork, which would import these again.
import contextlib
slow = ["matplotlib.pyplot", "pandas", "sklearn.model_selection", "gymnasium"]
for name in slow + ["torch._dynamo"] * ("torch" in globals()):
    with contextlib.suppress(ImportError):
        __import__(name)
"""
_CASE_ENVIRONMENTS = {
    "keras-3": "current",
    "tensorflow-2.21": "current",
    "tensorflow-2.3": "tf2.3",
    "tensorflow-1": "tf1.15",
    "keras-1": "keras1.2",
    "numpy": "python",
    "torch": "torch",
    "jax": "flax",
}
_TRAINING_CALLS = (
    "run",
    "fit",
    "train_on_batch",
    "apply_gradients",
    "run_optimization",
    "train",
    "train_step",
    "backward",
)
# Real runs side by side.
_WORKERS = int(os.environ.get("JOBS", 2))
_SECONDS = 20


class Subject(NamedTuple):
    """`code` is normalised, one statement a line. `folder` holds the program's other files.

    `files` are (name, text) pairs that take the place of some of those, such as its own modules.
    """

    name: str
    environment: str
    code: str
    folder: Path
    files: tuple = ()
    from_corpus: bool = False

    def texts(self):
        return {ENTRY: self.code, **dict(self.files)}

    def edited(self, texts):
        """The program with other texts for some of its files."""
        files = self.texts() | texts
        return self._replace(code=files.pop(ENTRY), files=tuple(files.items()))

    def write(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        for name, text in self.texts().items():
            (folder / name).write_text(text)


def _normalised(path, settings=()):
    """`settings` give other values to variables and keyword arguments, as `NAME:=VALUE`."""
    tree, values = read_source(str(path)).tree, dict(word.split(":=") for word in settings)
    for node in ast.walk(tree) if values else ():
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.keyword):
            name = re.match(r"\w*", ast.unparse(node))[0]
            if name in values:
                node.value = ast.parse(values.pop(name), mode="eval").body
    if values:
        raise SystemExit(f"{path} does not set {', '.join(values)}")
    return ast.unparse(tree) + "\n"


def _own_modules(code, folder, found):
    """Add to `found` the files beside a script that it imports, or names in order to run them."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module] if isinstance(node, ast.ImportFrom) else []
            names = [f"{name}.py" for name in modules or [alias.name for alias in node.names]]
        else:
            names = [str(node.value)] if isinstance(node, ast.Constant) else []
        for name in names:
            if re.fullmatch(r"\w+\.py", name) and name not in found and (folder / name).exists():
                found[name] = _normalised(folder / name)
                _own_modules(found[name], folder, found)
    return found


def _listed(corpus, line):
    environment, name, *words = line.split()
    settings = [word for word in words if ":=" in word]
    arguments = [word for word in words if word not in settings and not word.startswith("+")]
    code = _normalised(corpus / name, settings)
    files = _own_modules(code, (corpus / name).parent, {})
    if arguments:
        rest = code.replace("from __future__ import print_function\n", "")
        code = f"import sys\nsys.argv = {[name, *arguments]}\n{rest}"
    folder = _PROGRAMS / hashlib.sha1(line.encode()).hexdigest()[:12]
    return Subject(" ".join([name, *words]), environment, code, folder, tuple(files.items()), True)


def _prepared(corpus, lines, index):
    """A listed program, once its folder holds the data that it reads."""
    subject = _listed(corpus, lines[index])
    if not subject.folder.exists():
        _PROGRAMS.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=_PROGRAMS))
        for recipe in re.findall(r" \+(\w+)", lines[index]):
            if recipe == "previous":
                _run_in([draft], [_prepared(corpus, lines, index - 1)])
            else:
                getattr(synthetic_data, recipe)(draft)
        for name, text in subject.texts().items():
            (draft / name).write_text(text)
        draft.rename(subject.folder)
    return subject


def subjects(corpus, match=""):
    """The mended halves of the test cases, and the listed programs of a folder of checkouts.

    `match` is searched for in the environment and the name.
    """
    found = []
    for record in sorted((ROOT / "tests" / "cases").rglob("case.json")):
        facts = json.loads(record.read_text())
        environment = next(
            e for k, e in _CASE_ENVIRONMENTS.items() if facts["framework"].startswith(k)
        )
        if facts["observed"]["versions"].get("keras") == "2.3.1":
            environment = "keras2.3"
        if re.search(match, f"{environment} {record.parent.name}"):
            code = _normalised(record.with_name("fixed.py"))
            found.append(Subject(record.parent.name, environment, code, record.parent))
    lines = [line for line in _CORPUS_LIST.read_text().splitlines() if not line.startswith("#")]
    for index, line in enumerate(lines if corpus else ()):
        if re.search(match, line):
            found.append(_prepared(corpus, lines, index))
    return found


def with_short_loops(code):
    """The code with its training loops cut to their first and last trips, line for line."""
    tree = ast.parse(code)
    for loop in ast.walk(tree):
        if isinstance(loop, ast.For):
            calls = [node.func for node in ast.walk(loop) if isinstance(node, ast.Call)]
            names = {getattr(call, "attr", getattr(call, "id", "")) for call in calls}
            endless = ast.unparse(loop.iter).startswith("count(")
            if endless or (names & set(_TRAINING_CALLS) and "append" not in names):
                loop.iter = ast.Call(ast.Name("first_and_last"), [loop.iter], [])
    return ast.unparse(tree) + "\n"


def run_for_real(programs):
    """For each subject, the framework's answer, with the `shapes` that the run noted."""
    known = load_answers(_ANSWERS)
    keys = [
        hashlib.sha1(f"{s.name}{s.environment}{s.code}{s.files or ''}".encode()).hexdigest()
        for s in programs
    ]
    new = {key: subject for key, subject in zip(keys, programs, strict=True) if key not in known}
    groups = {}
    for index, (key, subject) in enumerate(new.items()):
        groups.setdefault((subject.environment, index // 40), []).append(key)
    with ThreadPoolExecutor(_WORKERS) as pool:
        for answers in pool.map(
            lambda group: _run_group({key: new[key] for key in group}), groups.values()
        ):
            known = load_answers(_ANSWERS) | known | answers
            save_answers(_ANSWERS, known)
    return [known[key] for key in keys]


def _run_group(jobs):
    with tempfile.TemporaryDirectory() as scratch:
        answers = _run_in([Path(scratch, key) for key in jobs], list(jobs.values()))
        return dict(zip(jobs, answers, strict=True))


def _run_in(folders, programs):
    """Run programs of one environment, each in its folder."""
    requests = []
    for folder, subject in zip(folders, programs, strict=True):
        texts = subject.texts()
        if subject.from_corpus:
            subject = subject.edited({name: with_short_loops(text) for name, text in texts.items()})
        subject.write(folder)
        requests.append({"folder": str(folder), "seconds": _SECONDS, "modules": list(texts)})
    answers = ask(programs[0].environment, requests, _PRELOAD)
    for folder, answer in zip(folders, answers, strict=True):
        if (notes := folder / "shapes.jsonl").exists():
            answer["shapes"] = [json.loads(line) for line in set(notes.read_text().splitlines())]
    return answers


def follow_code(subject, fragments=True):
    sources = [
        parse_source(str(subject.folder / name), text.encode())
        for name, text in subject.texts().items()
    ]
    profile = ENVIRONMENTS[subject.environment].profile()
    return follow(sources[0], profile, Settings(), fragments, {s.path: s for s in sources})
