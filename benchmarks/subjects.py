"""The working programs on which dryfit is measured, and running them for real."""

import ast
import hashlib
import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from dryfit.analysis.program import follow
from dryfit.analysis.settings import Settings
from dryfit.source.files import parse_source, read_source
from tests.oracle.environments import ENVIRONMENTS, ROOT, ask, load_answers, save_answers

_CORPUS_LIST = Path(__file__).with_name("corpus_programs.txt")
_ANSWERS = ROOT / ".cache" / "runs.json"
_PRELOAD = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
import stand_ins
stand_ins.install(globals().get("keras"))
# Each program runs in a fork, which would import these again.
import contextlib
slow = ["matplotlib.pyplot", "pandas", "sklearn.model_selection"]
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
    "backward",
)
# Real runs side by side.
_WORKERS = int(os.environ.get("JOBS", 2))
_SECONDS = 20


class Subject(NamedTuple):
    """`code` is normalised, one statement a line. `folder` holds a case's other files.

    `files` are (name, text) pairs that take the place of some of those.
    """

    name: str
    environment: str
    code: str
    folder: Path | None
    files: tuple = ()


def _normalised(path):
    return ast.unparse(read_source(str(path)).tree) + "\n"


def subjects(corpus):
    """The mended halves of the test cases, and the listed programs of a folder of checkouts."""
    found = []
    for record in sorted((ROOT / "tests" / "cases").rglob("case.json")):
        facts = json.loads(record.read_text())
        environment = next(
            e for k, e in _CASE_ENVIRONMENTS.items() if facts["framework"].startswith(k)
        )
        if facts["observed"]["versions"].get("keras") == "2.3.1":
            environment = "keras2.3"
        code = _normalised(record.with_name("fixed.py"))
        found.append(Subject(record.parent.name, environment, code, record.parent))
    for line in _CORPUS_LIST.read_text().splitlines() if corpus else ():
        if not line.startswith("#"):
            environment, name, *arguments = line.split()
            code = _normalised(corpus / name)
            if arguments:
                rest = code.replace("from __future__ import print_function\n", "")
                code = f"import sys\nsys.argv = {[name, *arguments]}\n{rest}"
            found.append(Subject(" ".join([name, *arguments]), environment, code, None))
    return found


def with_short_loops(code):
    """The code with its training loops cut to their first and last trips, line for line."""
    tree = ast.parse(code)
    for loop in ast.walk(tree):
        if isinstance(loop, ast.For):
            calls = [node.func for node in ast.walk(loop) if isinstance(node, ast.Call)]
            names = {getattr(call, "attr", getattr(call, "id", "")) for call in calls}
            if names & set(_TRAINING_CALLS) and "append" not in names:
                loop.iter = ast.Call(ast.Name("first_and_last"), [loop.iter], [])
    return ast.unparse(tree) + "\n"


def run_for_real(jobs):
    """For each (subject, code), the framework's answer, with the `shapes` that the run noted."""
    known = load_answers(_ANSWERS)
    keys = [
        hashlib.sha1(f"{s.name}{s.environment}{code}{s.files or ''}".encode()).hexdigest()
        for s, code in jobs
    ]
    new = {key: job for key, job in zip(keys, jobs, strict=True) if key not in known}
    groups = {}
    for index, (key, (subject, _)) in enumerate(new.items()):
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
        folders = [Path(scratch, key) for key in jobs]
        for folder, (subject, code) in zip(folders, jobs.values(), strict=True):
            if subject.folder:
                shutil.copytree(subject.folder, folder)
            folder.mkdir(exist_ok=True)
            for name, text in subject.files:
                (folder / name).write_text(text)
            (folder / "main.py").write_text(code if subject.folder else with_short_loops(code))
        requests = [{"folder": str(folder), "seconds": _SECONDS} for folder in folders]
        answers = ask(subject.environment, requests, _PRELOAD)
        for folder, answer in zip(folders, answers, strict=True):
            if (notes := folder / "shapes.jsonl").exists():
                answer["shapes"] = [
                    json.loads(line) for line in set(notes.read_text().splitlines())
                ]
        return dict(zip(jobs, answers, strict=True))


def follow_code(subject, code, fragments=True):
    source = parse_source(str((subject.folder or ROOT / ".cache") / "main.py"), code.encode())
    return follow(source, ENVIRONMENTS[subject.environment].profile(), Settings(), fragments)
