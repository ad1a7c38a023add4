"""What one keystroke costs `dryfit server`: python -m benchmarks.server [--edits N] [FILE...]

Each edit goes over the protocol, and is followed by a request for the file's inlay hints. The time is
the CPU time of the whole server, so it holds on a busy machine. It is read from Linux's /proc.
Without files, programs from tests/cases are joined into one of 500 lines for each framework.
"""

import argparse
import os
import statistics
from pathlib import Path

from tests.frontends.editor import WHOLE, Editor

CASES = Path(__file__).parent.parent / "tests" / "cases"
LINES = 500
# Typed again and again at the end of the file. Most of its beginnings do not parse.
TYPED = "extra_{} = max([1, 2], default=(3, 4))\n"


def joined(framework):
    text = ""
    for path in sorted(CASES.glob(f"*/{framework}-*/fixed.py")):
        if text.count("\n") < LINES and len(list(path.parent.iterdir())) == 3:
            text += path.read_text()
    return text


def cpu_milliseconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e6


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def measure(name, text, edits):
    editor = Editor()
    pid, costs, memory = editor.process.pid, [], []
    editor.open(name, text)
    hints = editor.ask("inlayHint", name, range=WHOLE)
    spent, end = cpu_milliseconds(pid), text.count("\n")
    for edit in range(edits):
        line, length = divmod(edit, len(TYPED))
        editor.change(name, TYPED.format(line)[: length + 1], (end, 0), (end + 1, 0))
        editor.ask("inlayHint", name, range=WHOLE)
        costs.append(cpu_milliseconds(pid) - spent)
        spent += costs[-1]
        memory.append(megabytes(pid))
    editor.quit()
    tenth = max(edits // 10, 1)
    early, late = max(memory[: 2 * tenth]), max(memory[-tenth:])
    print(
        f"{Path(name).name:32.32} {end:5} {len(hints):5} {statistics.median(costs):9.0f}"
        f" {statistics.quantiles(costs, n=10)[-1]:7.0f} {early:9.1f} {late:8.1f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--edits", type=int, default=1000)
    options = parser.parse_args()
    programs = {str(path): path.read_text() for path in options.files}
    print(f"{'file':32} lines hints median ms  90% ms  MB early  MB late")
    for name, text in (
        programs or {f"{f}.py": joined(f) for f in ("keras", "torch", "jax")}
    ).items():
        measure(name, text, options.edits)


if __name__ == "__main__":
    main()
