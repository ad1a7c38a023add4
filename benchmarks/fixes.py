"""Apply `--fix --unsafe-fixes` to the crashing cases and to crashing mutants, and run the results.

    python -m benchmarks.fixes [--corpus FOLDER] [--count N] [--seed N]

A fix restores a mutant's original shapes if the checker meets the same set of shapes in both programs.
"""

import ast
import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from benchmarks.mutation import draw, drawing_parser, is_crash, working_subjects
from benchmarks.subjects import follow_code, run_for_real
from dryfit.analysis import check
from dryfit.analysis.settings import THOROUGH_FIXES, Settings
from dryfit.interpreter import natives
from dryfit.project.fixing import Mender
from dryfit.values.structures import tensors_in
from tests.oracle.environments import ENVIRONMENTS


def mended(subject, code):
    """The program after fixing, the other files that changed, and the titles of the fixes."""
    profile = ENVIRONMENTS[subject.environment].profile
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(check, "plausible_profiles", lambda *_: [profile()]),
    ):
        if subject.folder:
            shutil.copytree(subject.folder, scratch, dirs_exist_ok=True)
        path = Path(scratch, "main.py")
        path.write_text(code)
        mender = Mender(Settings(fix_steps=THOROUGH_FIXES), True, None)
        mender.mend([check.check_path(str(path), Settings())])
        report = mender.report().files[0]
        if report.status == "internal-error":
            print(f"internal error: {subject.name}: {report.reason}")
        files = {Path(name).name: mender.contents[name].decode() for name in mender.changed()}
    return files.pop("main.py", code), tuple(files.items()), [fix.title for fix in mender.applied]


def shapes_met(subject, code):
    found, stamp = set(), natives.stamp

    def noting(*arguments):
        result = stamp(*arguments)
        for tensor in tensors_in([result]):
            found.add(tuple(s if isinstance(s, int) else None for s in tensor.shape or ()))
        return result

    with patch.object(natives, "stamp", noting):
        outcome = follow_code(subject, code, fragments=False)
    if outcome.machine.bugs:
        raise outcome.machine.bugs[0]
    return found


def crashing_cases(working):
    for subject in working:
        if subject.folder and not json.loads((subject.folder / "case.json").read_text())["silent"]:
            yield subject, "", (subject.folder / "broken.py").read_text()


def crashing_mutants(working, count, seed):
    drawn = draw(working, count, seed)
    labels = run_for_real([(subject, code) for subject, *_, code in drawn])
    for (subject, kind, line, code), answer in zip(drawn, labels, strict=True):
        if is_crash(answer):
            yield subject, f":{line} [{kind}] {code.splitlines()[line - 1].strip()[:140]}", code


def score(title, faulty):
    totals, edited = Counter(), []
    for subject, where, code in faulty:
        totals["crashing"] += 1
        text, files, titles = mended(subject, code)
        if titles:
            # Like the mutants, it gets one statement a line.
            text = ast.unparse(ast.parse(text)) + "\n"
            edited.append((subject._replace(files=files), where, text, titles))
        else:
            print(f"no fix: {subject.name}{where}")
    answers = run_for_real([(subject, text) for subject, _, text, _ in edited])
    for (subject, where, text, titles), answer in zip(edited, answers, strict=True):
        if "fails" in answer:
            print(f"still fails: {subject.name}{where}\n    {titles}\n    {answer}")
            continue
        totals["run"] += 1
        same = text == subject.code or shapes_met(subject, text) == shapes_met(
            subject, subject.code
        )
        totals["restored"] += same
        if not same and where:
            print(f"other shapes: {subject.name}{where}\n    {titles}")
    crashing, run = totals["crashing"], totals["run"]
    print(
        f"{title}: {crashing} crash, {len(edited)} are edited, {run} then run "
        f"({run / max(crashing, 1):.1%} of all, {run / max(len(edited), 1):.1%} of the edited); "
        f"{totals['restored']} have the working program's shapes\n"
    )


def main():
    options = drawing_parser(__doc__).parse_args()
    working = working_subjects(options)
    score("Cases", crashing_cases(working))
    score("Mutants", crashing_mutants(working, options.count, options.seed))


if __name__ == "__main__":
    main()
