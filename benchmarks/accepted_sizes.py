"""Compare the sizes that `dryfit shapes` says a model accepts with real runs on sizes 1 to 130.

    python benchmarks/accepted_sizes.py [--record] [NAME...]

Each program in tests/data/architectures defines a `model` and an `example` input that works. All its
spatial axes are varied together, and then each alone. A size works if the call returns a row for each
example. `--record` runs the real frameworks; otherwise their recorded verdicts are used.
"""

import argparse
import json
import runpy
import sys
from pathlib import Path

from dryfit.analysis.settings import Settings
from dryfit.analysis.survey import survey
from dryfit.source.files import read_source

FOLDER = Path(__file__).parents[1] / "tests" / "data" / "architectures"
RECORD = FOLDER / "verdicts.json"
SIZES = range(1, 131)


def names():
    return sorted(path.stem for path in FOLDER.glob("*.py"))


def lines_through(example):
    """The inputs to try, as lists of spatial sizes."""
    axes = range(len(example))
    for varied in dict.fromkeys([tuple(axes), *[(axis,) for axis in axes]]):
        yield [[size if axis in varied else example[axis] for axis in axes] for size in SIZES]


def real_verdicts(name):
    """The example's spatial sizes, and for each line a string with "+" where the model runs."""
    program = runpy.run_path(str(FOLDER / f"{name}.py"))
    model, shape = program["model"], [int(size) for size in program["example"].shape]
    is_torch = "torch" in program
    zeros = program["torch"].zeros if is_torch else program["keras"].ops.zeros

    def works(sizes):
        given = zeros([*shape[:2], *sizes] if is_torch else [shape[0], *sizes, shape[-1]])
        try:
            return model(given).shape[0] == shape[0]
        except Exception:
            return False

    example = shape[2:] if is_torch else shape[1:-1]
    lines = ["".join("-+"[works(sizes)] for sizes in line) for line in lines_through(example)]
    return {"example": example, "lines": lines}


def compare(name, real):
    """What dryfit says, and the sizes on which the real runs disagree with it."""
    (model,) = survey(read_source(str(FOLDER / f"{name}.py")), Settings()).models
    constraints = model.accepted.constraints if model.accepted else ()
    sets = [each.sizes for each in constraints for _ in each.axes]

    def is_claimed(sizes):
        if not sets or (constraints[0].tied and len(set(sizes)) > 1):
            return False
        return all(found.has(size) for found, size in zip(sets, sizes, strict=True))

    wrong = [
        sizes
        for line, verdicts in zip(lines_through(real["example"]), real["lines"], strict=True)
        for sizes, verdict in zip(line, verdicts, strict=True)
        if is_claimed(sizes) != (verdict == "+")
    ]
    return "; ".join(each.text for each in constraints) or model.reason, wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--record", action="store_true", help="run the real frameworks")
    options = parser.parse_args()
    recorded = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    total = missed = 0
    for name in options.names or names():
        if options.record:
            recorded[name] = real_verdicts(name)
            RECORD.write_text(json.dumps(recorded, indent=1, sort_keys=True) + "\n")
        claim, wrong = compare(name, recorded[name])
        total, missed = total + sum(map(len, recorded[name]["lines"])), missed + len(wrong)
        print(f"{name:22} {claim}" + (f"   WRONG for {wrong[:8]}" if wrong else ""), flush=True)
    print(f"{total - missed} of {total} real runs agree")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
