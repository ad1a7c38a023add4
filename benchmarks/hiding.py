"""Hide one value at a time in working programs, and list the errors that dryfit then reports.

    python -m benchmarks.hiding [--corpus FOLDER] [--each N] [--seed N] [--match REGEX]

The value is passed through a function that dryfit cannot see, as if it came from absent data or from a
library that is not modelled. The program works as before, so every error is false.
"""

import argparse
import ast
import random
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from dryfit.analysis.check import check_source
from dryfit.analysis.discovery import discover
from dryfit.analysis.settings import Settings
from dryfit.source.files import Unreadable, parse_source, read_source
from tests.conformance.hidden import hideable, with_hidden
from tests.oracle.environments import ROOT
from tests.programs.pages import page_names, read_page


def _errors(path, content, python2):
    try:
        source = parse_source(path, content + b"print 1\n" * python2)
    except Unreadable:
        return []
    checked = check_source(source, Settings())
    bugs = [checked.report.reason] * (checked.report.status == "internal-error")
    return bugs + [f"{f.line}: {f.message}" for f in checked.findings if f.severity == "error"]


def judge(options, path):
    """How many variants of a file were tried, and what to say of those that got an error."""
    try:
        source = read_source(path)
    except Unreadable:
        return 0, []
    code = ast.unparse(source.tree) + "\n"
    script = str(Path(path).with_suffix(".py"))
    if _errors(script, code.encode(), source.python2):
        return 0, []  # it works only on a release that nothing in it names
    chance = random.Random(f"{options.seed} {code}")
    found, reports = hideable(code), []
    drawn = chance.sample(found, min(options.each, len(found)))
    for node in drawn:
        line, content = node.lineno, with_hidden(code, node).encode()
        if errors := _errors(script, content, source.python2):
            edited = content.decode().split("\n")[line - 1].strip()
            reports.append(f"{path}:{line}: {edited[:200]}\n    {errors[0]}")
            if options.keep:
                name = f"{Path(path).parent.name}-{Path(path).stem}-{line}.py"
                (options.keep / name).write_bytes(content)
    return len(drawn), reports


def working_programs(scratch, corpus):
    yield from map(str, sorted((ROOT / "tests" / "cases").rglob("fixed.py")))
    for page in page_names():
        for index, program in enumerate({p.code: p for p in read_page(page)}.values()):
            texts = [program.code, *dict(program.files).values()]
            if not program.unrun and not any("# error:" in text for text in texts):
                program.write(scratch / f"{page}-{index}")
                yield str(scratch / f"{page}-{index}" / "main.py")
    yield from discover([str(corpus)]) if corpus else ()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, help="a folder of checkouts")
    parser.add_argument("--each", type=int, default=10, help="variants of each program")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--match", default="", help="only the programs whose path matches")
    parser.add_argument("--keep", type=Path, help="a folder for the variants that got an error")
    options = parser.parse_args()
    tried = wrong = 0
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        found = working_programs(Path(scratch), options.corpus)
        paths = [path for path in found if re.search(options.match, path)]
        for count, reports in pool.map(partial(judge, options), paths):
            tried, wrong = tried + count, wrong + len(reports)
            print(*reports, sep="\n", end="\n" * bool(reports), flush=True)
    print(f"{wrong} of {tried} variants of {len(paths)} programs get an error")


if __name__ == "__main__":
    main()
