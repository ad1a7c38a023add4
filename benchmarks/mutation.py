"""Plant mistakes in working programs, label each by really running it, and score dryfit.

    python -m benchmarks.mutation [--corpus FOLDER] [--count N] [--seed N]

A crashing mutant is found if an error shows the edited line, or a line of the real traceback.
"""

import argparse
import random
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.mutants import mutants
from benchmarks.subjects import ENTRY, Subject, follow_code, run_for_real, subjects


class Mutant(NamedTuple):
    """`program` has the mistake, on a line of one of its files."""

    program: Subject
    kind: str
    file: str
    line: int

    def __str__(self):
        edited = self.program.texts()[self.file].split("\n")[self.line - 1].strip()[:160]
        script, environment = self.program.name.split()[0], self.program.environment
        return f"{script} {self.file}:{self.line} [{environment}, {self.kind}] {edited}"


def draw(working, count, seed):
    """Equally many mutants of each program. Sizes, which outnumber the rest, make half of them."""
    drawn = []
    for subject in working:
        chance = random.Random(f"{seed} {subject.name}")
        found = [
            (kind, file, line, code)
            for file, text in subject.texts().items()
            for kind, line, code in dict.fromkeys(mutants(text))
        ]
        found.sort(key=lambda mutant: mutant[1:])
        chance.shuffle(found)
        each = -(-count // len(working))
        others = [mutant for mutant in found if mutant[0] != "size"][: each // 2]
        sizes = [mutant for mutant in found if mutant[0] == "size"][: each - len(others)]
        drawn += [
            Mutant(subject.edited({file: code}), kind, file, line)
            for kind, file, line, code in others + sizes
        ]
    return drawn


def checked_lines(subject):
    operations = follow_code(subject).machine.tally.operations
    return {
        (Path(path).name, node.lineno)
        for path, found in operations.items()
        for node, checked in found.items()
        if checked
    }


def is_crash(answer):
    return answer.get("fails") not in (None, "killed", "MemoryError", "ResourceExhaustedError")


def is_executed(program, file, line):
    """Whether the run gets to a line: its loops are cut short, so it may skip every 100th step's."""
    lines = (program.texts().get(file) or (program.folder / file).read_text()).split("\n")
    text = lines[line - 1]
    if text.endswith(":") or text.lstrip().startswith("@"):
        return True
    lines[line - 1] = text[: -len(text.lstrip())] + "__import__('os')._exit(1)"
    return "fails" in run_for_real([program.edited({file: "\n".join(lines)})])[0]


def _place(record):
    return Path(record.path).name, record.line


def judge(mutant, answer):
    """The verdict's name, and what to show a person about it."""
    outcome = follow_code(mutant.program)
    errors = [finding for finding in outcome.findings if finding.severity == "error"]
    if outcome.machine.bugs:
        return "internal error", repr(outcome.machine.bugs[0])
    if "fails" in answer and not is_crash(answer):
        return "too slow to label", ""
    if "fails" not in answer:
        if not errors:
            return "runs, quiet", ""
        reached = [error for error in errors if is_executed(mutant.program, *_place(error))]
        first = (reached or errors)[0]
        verdict = "false error" if reached else "error where the run did not go"
        return verdict, f"{_place(first)}: {first.message}"
    traceback = [*[(ENTRY, line) for line in answer["lines"]], *answer.get("places", [])]
    shown = {_place(record) for finding in errors for record in (finding, *finding.related)}
    if shown & {(mutant.file, mutant.line), *map(tuple, traceback)}:
        return "found", ""
    said = "".join(f" (said: {f.severity} at {_place(f)})" for f in outcome.findings[:1])
    return "missed", f"{traceback[-1:]}: {answer['fails']}: {answer['message']}{said}"


def keep(folder, program):
    """Write a mutant beside the other files of its program."""
    mark = zlib.crc32("".join(program.texts().values()).encode())
    folder /= f"{Path(program.name.split()[0]).stem}-{mark:08x}"
    program.write(folder)
    return folder / ENTRY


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
    chosen = subjects(options.corpus, options.match)
    answers = run_for_real(chosen)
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
    verdicts, where_checked, in_corpus = Counter(), Counter(), Counter()
    labels = run_for_real([mutant.program for mutant in drawn])
    for mutant, answer in zip(drawn, labels, strict=True):
        verdict, detail = judge(mutant, answer)
        on_checked_line = (mutant.file, mutant.line) in checked[mutant.program.name]
        verdicts[verdict] += 1
        where_checked[verdict] += on_checked_line
        in_corpus[verdict] += mutant.program.from_corpus
        if detail:
            print(f"{verdict}{', on a checked line' * on_checked_line}: {mutant}\n    {detail}")
            if options.keep:
                print(f"    {keep(options.keep, mutant.program)}")
    # A script that is listed with two sets of arguments is one program.
    scripts = {m.program.name.split()[0]: m.program.from_corpus for m in drawn}
    print(
        f"\n{len(drawn)} mutants of {len(scripts)} programs; "
        f"{in_corpus.total()} of {sum(scripts.values())} from the corpus"
    )
    print(", ".join(f"{verdict}: {number}" for verdict, number in verdicts.most_common()))
    for title, counts in (
        ("all", verdicts),
        ("those planted on a line counted as checked", where_checked),
        ("those from the corpus", in_corpus),
    ):
        crashing = counts["found"] + counts["missed"] + counts["internal error"]
        print(
            f"Found, of {title}: {counts['found']} of {crashing} ({counts['found'] / max(crashing, 1):.1%})"
        )


if __name__ == "__main__":
    main()
