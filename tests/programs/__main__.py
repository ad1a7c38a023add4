"""Run the new programs of some pages on the real frameworks, and list what is not as expected."""

import sys
import tempfile
from pathlib import Path

from tests.oracle.environments import ask, load_answers, save_answers
from tests.programs.pages import answers_path, page_names, problems, read_page


def record(page, programs, scratch):
    known = load_answers(answers_path(page))
    runnable = [program for program in programs if not program.unrun]
    for environment in {program.environment for program in runnable}:
        new = [p for p in runnable if p.environment == environment and p.key not in known]
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in new]
        for program, folder in zip(new, folders, strict=True):
            program.write(folder)
        answers = ask(environment, [{"folder": str(folder)} for folder in folders])
        known |= zip([program.key for program in new], answers, strict=True)
    if runnable:
        save_answers(answers_path(page), {program.key: known[program.key] for program in runnable})
    return known


def main(prefixes):
    total = wrong = 0
    for page in page_names():
        if page.startswith(tuple(prefixes) or ""):
            with tempfile.TemporaryDirectory() as scratch:
                programs = read_page(page)
                answers = record(page, programs, scratch)
                for program in programs:
                    folder = Path(tempfile.mkdtemp(dir=scratch))
                    found = problems(program, folder, answers.get(program.key))
                    total, wrong = total + 1, wrong + bool(found)
                    if found:
                        print(
                            f"{page}: {program.title} [{program.environment}]", *found, sep="\n    "
                        )
    print(f"{total - wrong} of {total} programs are judged as expected")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
