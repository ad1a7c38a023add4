"""Plant mistakes in working programs, label each by really running it, and score dryfit.

    python -m benchmarks.mutation [--corpus FOLDER] [--count N] [--seed N]

A crashing mutant is found if an error shows the edited line, or a line of the real traceback.
"""

import argparse
import random
import re
import shutil
import zlib
from collections import Counter
from pathlib import Path

from benchmarks.mutants import mutants
from benchmarks.subjects import follow_code, run_for_real, subjects


def draw(working, count, seed):
    """Equally many mutants of each program. Sizes, which outnumber the rest, make half of them."""
    drawn = []
    for subject in working:
        chance = random.Random(f"{seed} {subject.name}")
        found = list(dict.fromkeys(mutants(subject.code)))
        found.sort(key=lambda mutant: mutant[1:])
        chance.shuffle(found)
        each = -(-count // len(working))
        others = [mutant for mutant in found if mutant[0] != "size"][: each // 2]
        sizes = [mutant for mutant in found if mutant[0] == "size"][: each - len(others)]
        drawn += [(subject, *mutant) for mutant in others + sizes]
    return drawn


def checked_lines(subject):
    operations = follow_code(subject, subject.code).machine.tally.operations
    return {
        node.lineno for found in operations.values() for node, checked in found.items() if checked
    }


def is_crash(answer):
    return answer.get("fails") not in (None, "killed", "MemoryError", "ResourceExhaustedError")


def is_executed(subject, code, line):
    """Whether the run gets to a line: its loops are cut short, so it may skip every 100th step's."""
    lines = code.split("\n")
    text = lines[line - 1]
    if text.endswith(":") or text.lstrip().startswith("@"):
        return True
    lines[line - 1] = text[: -len(text.lstrip())] + "__import__('os')._exit(1)"
    return "fails" in run_for_real([(subject, "\n".join(lines))])[0]


def judge(subject, line, code, answer):
    """The verdict's name, and what to show a person about it."""
    outcome = follow_code(subject, code)
    errors = [finding for finding in outcome.findings if finding.severity == "error"]
    if outcome.machine.bugs:
        return "internal error", repr(outcome.machine.bugs[0])
    if "fails" in answer and not is_crash(answer):
        return "too slow to label", ""
    if "fails" not in answer:
        if not errors:
            return "runs, quiet", ""
        reached = [error for error in errors if is_executed(subject, code, error.line)]
        first = (reached or errors)[0]
        verdict = "false error" if reached else "error where the run did not go"
        return verdict, f"line {first.line}: {first.message}"
    shown = {place.line for finding in errors for place in (finding, *finding.related)}
    if shown & {line, *answer["lines"]}:
        return "found", ""
    said = "".join(f" (said: {f.severity} on line {f.line})" for f in outcome.findings[:1])
    return "missed", f"line {answer['lines'][-1:]}: {answer['fails']}: {answer['message']}{said}"


def keep(folder, subject, code):
    """Write a mutant beside the other files of its program."""
    folder /= f"{Path(subject.name).stem}-{zlib.crc32(code.encode()):08x}"
    if subject.folder:
        shutil.copytree(subject.folder, folder, dirs_exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.py").write_text(code)
    return folder / "main.py"


def drawing_parser(description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--corpus", type=Path, help="a folder of checkouts")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--match", default="", help="only the programs whose name or environment matches"
    )
    return parser


def working_subjects(options):
    chosen = [
        s for s in subjects(options.corpus) if re.search(options.match, f"{s.environment} {s.name}")
    ]
    answers = run_for_real([(subject, subject.code) for subject in chosen])
    for subject, answer in zip(chosen, answers, strict=True):
        if "fails" in answer:
            print(f"left out: {subject.name} does not run: {answer['fails']}: {answer['message']}")
    return [s for s, answer in zip(chosen, answers, strict=True) if "fails" not in answer]


def main():
    parser = drawing_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the mutants that were misjudged")
    options = parser.parse_args()
    working = working_subjects(options)
    drawn = draw(working, options.count, options.seed)
    checked = {subject.name: checked_lines(subject) for subject in working}
    verdicts, where_checked = Counter(), Counter()
    labels = run_for_real([(subject, code) for subject, *_, code in drawn])
    for (subject, kind, line, code), answer in zip(drawn, labels, strict=True):
        verdict, detail = judge(subject, line, code, answer)
        verdicts[verdict] += 1
        where_checked[verdict] += line in checked[subject.name]
        if detail:
            edited = code.split("\n")[line - 1].strip()[:160]
            print(
                f"{verdict}: {subject.name}:{line} [{subject.environment}, {kind}] {edited}\n    {detail}"
            )
            if options.keep:
                print(f"    {keep(options.keep, subject, code)}")
    from_corpus = sum(subject.folder is None for subject in working)
    print(
        f"\n{len(drawn)} mutants of {len(working)} programs, {from_corpus} of them from the corpus"
    )
    print(", ".join(f"{verdict}: {number}" for verdict, number in verdicts.most_common()))
    for title, counts in (
        ("all", verdicts),
        ("planted on a line counted as checked", where_checked),
    ):
        crashing = counts["found"] + counts["missed"] + counts["internal error"]
        print(
            f"Found, of {title}: {counts['found']} of {crashing} ({counts['found'] / max(crashing, 1):.1%})"
        )


if __name__ == "__main__":
    main()
