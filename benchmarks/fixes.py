"""Apply `--fix --unsafe-fixes` to the crashing cases and to crashing mutants, and run the results.

    python -m benchmarks.fixes [--corpus FOLDER] [--count N] [--seed N]

A fix restores a mutant's original shapes if the checker meets the same set of shapes in both programs.
"""

import ast
import json
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from benchmarks.mutation import draw, drawing_parser, is_crash, working_subjects
from benchmarks.subjects import ENTRY, follow_code, run_for_real
from dryfit.analysis import check
from dryfit.analysis.settings import THOROUGH_FIXES, Settings
from dryfit.interpreter import natives
from dryfit.project.fixing import Mender
from dryfit.values.structures import tensors_in
from tests.oracle.environments import ENVIRONMENTS


def mended(subject):
    """The texts of the files that fixing changed, and the titles of the fixes."""
    profile = ENVIRONMENTS[subject.environment].profile
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(check, "plausible_profiles", lambda *_: [profile()]),
    ):
        subject.write(Path(scratch))
        path = Path(scratch, ENTRY)
        mender = Mender(Settings(fix_steps=THOROUGH_FIXES), True, None)
        mender.mend([check.check_path(str(path), Settings())])
        report = mender.report().files[0]
        if report.status == "internal-error":
            print(f"internal error: {subject.name}: {report.reason}")
        files = {Path(name).name: mender.contents[name].decode() for name in mender.changed()}
    return files, [fix.title for fix in mender.applied]


def shapes_met(subject):
    found, stamp = set(), natives.stamp

    def noting(*arguments):
        result = stamp(*arguments)
        for tensor in tensors_in([result]):
            found.add(tuple(s if isinstance(s, int) else None for s in tensor.shape or ()))
        return result

    with patch.object(natives, "stamp", noting):
        outcome = follow_code(subject, fragments=False)
    if outcome.machine.bugs:
        raise outcome.machine.bugs[0]
    return found


def crashing_cases(working):
    for subject in working:
        record = subject.folder / "case.json"
        if not subject.from_corpus and not json.loads(record.read_text())["silent"]:
            yield subject, "", subject._replace(code=record.with_name("broken.py").read_text())


def crashing_mutants(working, count, seed):
    originals = {subject.name: subject for subject in working}
    drawn = draw(working, count, seed)
    labels = run_for_real([mutant.program for mutant in drawn])
    for mutant, answer in zip(drawn, labels, strict=True):
        if is_crash(answer):
            yield originals[mutant.program.name], str(mutant), mutant.program


def score(title, faulty):
    totals, edited = Counter(), []
    for subject, where, program in faulty:
        totals["crashing"] += 1
        files, titles = mended(program)
        if titles:
            # Like the mutants, it gets one statement a line.
            for name in files.keys() & program.texts().keys():
                files[name] = ast.unparse(ast.parse(files[name])) + "\n"
            edited.append((subject, where, program.edited(files), titles))
        else:
            print(f"no fix: {where or subject.name}")
    answers = run_for_real([fixed for _, _, fixed, _ in edited])
    for (subject, where, fixed, titles), answer in zip(edited, answers, strict=True):
        if "fails" in answer:
            print(f"still fails: {where or subject.name}\n    {titles}\n    {answer}")
            continue
        totals["run"] += 1
        same = fixed == subject or shapes_met(fixed) == shapes_met(subject)
        totals["restored"] += same
        if not same and where:
            print(f"other shapes: {where}\n    {titles}")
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
