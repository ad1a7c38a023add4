"""Run the new samples of some tables on the real frameworks, and list where dryfit disagrees."""

import argparse
import sys
from itertools import groupby

from tests.conformance.hidden import hideable, with_hidden
from tests.conformance.judge import disagreement, record
from tests.conformance.tables import read_table, table_names


def disagreement_when_hidden(sample, answer):
    """With one value of a valid call unknown, dryfit may know less, but may not be wrong."""
    for node in hideable(sample.text) if "gives" in answer else ():
        text = with_hidden(sample.text, node)
        if problem := disagreement(sample._replace(text=text, gap=True), answer):
            return f"{text}\n    {problem}"
    return None


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.conformance", description=__doc__)
    parser.add_argument("tables", nargs="*", help="names or prefixes of tables; default: all")
    parser.add_argument("--again", action="store_true", help="run samples that were run before too")
    parser.add_argument("--only", help="one environment")
    parser.add_argument("--most", type=int, default=60, help="disagreements to print for a table")
    parser.add_argument("--hide", action="store_true", help="make each value unknown in turn")
    options = parser.parse_args()
    judge = disagreement_when_hidden if options.hide else disagreement
    total = wrong = 0
    for table in table_names():
        if options.tables and not table.startswith(tuple(options.tables)):
            continue
        samples = sorted(read_table(table), key=lambda sample: sample.environment)
        shown = 0
        for environment, group in groupby(samples, lambda sample: sample.environment):
            if options.only not in (None, environment):
                continue
            chosen = list(group)
            answers = record(table, environment, chosen, options.again)
            for sample in chosen:
                total += 1
                if problem := judge(sample, answers[sample.key]):
                    wrong, shown = wrong + 1, shown + 1
                    if shown <= options.most:
                        print(f"{table}:{sample.line} [{environment}] {sample.text}\n    {problem}")
    print(f"{total - wrong} of {total} samples agree")
    return int(wrong > 0)


sys.exit(main())
