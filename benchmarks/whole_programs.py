"""Run working programs for real, note the shape of every variable assigned, and compare with dryfit's.

    python -m benchmarks.whole_programs [--corpus FOLDER]

A real shape that no inferred one allows is wrong. One that only a partly unknown shape allows is a gap.
"""

import argparse
import ast
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

from benchmarks.subjects import follow_code, run_for_real, subjects
from dryfit.interpreter import statements
from dryfit.interpreter.names import load_name
from dryfit.sizes import DATA, DYNAMIC, Sym, differ, kinds
from dryfit.values import Tensor, Unknown
from dryfit.values.conversions import as_tensor


def _names(target):
    nodes = [target] if isinstance(target, ast.Name) else getattr(target, "elts", [])
    return [node.id for node in nodes if isinstance(node, ast.Name) and node.id != "_"]


class _Noting(ast.NodeTransformer):
    def __init__(self, file):
        self.file = file

    def visit_Assign(self, node):
        calls = [
            f"note_shape({self.file!r}, {node.lineno}, {name!r}, {name})"
            for name in _names(node.targets[0])
        ]
        return [node, *[ast.parse(call).body[0] for call in calls]]


def with_notes(subject):
    trees = {file: _Noting(file).visit(ast.parse(text)) for file, text in subject.texts().items()}
    return subject.edited({file: ast.unparse(tree) for file, tree in trees.items()})


def inferred_shapes(subject):
    """The values that each (file, line, name) took, as shapes; `None` for an unknown one."""
    found = defaultdict(list)
    assign = statements.assign

    def noting(cx, target, value):
        assign(cx, target, value)
        if not cx.frame.library:
            file = Path(cx.frame.module.path).name
            for name in _names(target):
                given = load_name(cx, name)
                if isinstance(given, Tensor | Unknown) or "__tensor__" in getattr(
                    given, "cells", ()
                ):
                    found[file, target.lineno, name].append(as_tensor(given).shape)

    with patch.object(statements, "assign", noting):
        follow_code(subject, fragments=False)
    return found


def verdict(real, shapes):
    def allows(shape):
        if shape is None or len(shape) != len(real):
            return shape is None
        return not any(
            r is not None and differ(size, r) for size, r in zip(shape, real, strict=True)
        )

    def is_exact(shape):
        open_sizes = [size for size in shape or () if isinstance(size, Sym)]
        return shape is not None and all(kinds(size) <= {DYNAMIC, DATA} for size in open_sizes)

    allowing = [shape for shape in shapes if allows(shape)]
    if shapes and not allowing:
        return "wrong"
    return "exact" if any(map(is_exact, allowing)) else "gap"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, help="a folder of checkouts")
    parser.add_argument(
        "--match", default="", help="only the programs whose name or environment matches"
    )
    options = parser.parse_args()
    chosen = subjects(options.corpus, options.match)
    answers = run_for_real([with_notes(subject) for subject in chosen])
    totals, programs = Counter(), 0
    for subject, answer in zip(chosen, answers, strict=True):
        if "fails" in answer:
            print(f"left out: {subject.name} does not run: {answer['fails']}: {answer['message']}")
            continue
        programs += 1
        inferred, gaps = inferred_shapes(subject), []
        for file, line, name, real in sorted(answer.get("shapes", []), key=lambda note: note[:3]):
            result = verdict(real, inferred[file, line, name])
            totals[result] += 1
            code = subject.texts()[file].split("\n")[line - 1].strip()[:110]
            if result == "wrong":
                print(f"wrong: {subject.name} {file}:{line} {code}")
                print(f"    {name} is {real}, not {set(inferred[file, line, name])}")
            elif result == "gap":
                gaps.append(f"{file}:{line} {code}")
        if gaps:
            print(f"{len(gaps)} gaps, from {subject.name} {gaps[0]}")
    print(
        f"\n{programs} programs; shapes:",
        ", ".join(f"{totals[k]} {k}" for k in ("exact", "gap", "wrong")),
    )


if __name__ == "__main__":
    main()
