"""What one keystroke costs `dryfit server`: python -m benchmarks.server [--edits N] [FILE...]

Each edit goes over the protocol, and is followed by a request for the file's inlay hints. The time is
the CPU time of the whole server, so it holds on a busy machine. It is read from Linux's /proc.
Medians are given for an edit that needs a whole re-check, and for one in a half-typed statement.
"""

import argparse
import ast
import os
import statistics
import time
import timeit
from pathlib import Path

from tests.frontends.editor import WHOLE, Editor

LINES = 500
# What is typed at the end of the file, again and again. Only the first of these parses.
TYPED = ("extra = [{}]", "extra = [{},", "extra = [{}, 1", "extra = [{}, 12")
BLOCK = """

class Block{n}(nn.Module):
    def __init__(self, channels=16, width={n}):
        super().__init__()
        self.widen = nn.Conv2d(channels, width, 3, padding=1)
        self.norm = nn.BatchNorm2d(width)
        self.narrow = nn.Conv2d(width, channels, 1)
        self.gate = nn.Linear(channels, channels)

    def forward(self, x):
        y = torch.relu(self.norm(self.widen(x)))
        y = self.narrow(y)
        weights = self.gate(y.mean(dim=(2, 3))).sigmoid()
        return x + y * weights[:, :, None, None]


x = Block{n}()(x)
"""


def made_up():
    """A program of 500 lines whose models are all built and called, with a shape on most lines."""
    text = "import torch\nfrom torch import nn\n\nx = torch.randn(8, 16, 32, 32)\n"
    while text.count("\n") < LINES:
        text += BLOCK.format(n=text.count("\n"))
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
        editor.change(name, TYPED[edit % len(TYPED)].format(edit) + "\n", (end, 0), (end + 1, 0))
        editor.ask("inlayHint", name, range=WHOLE)
        costs.append(cpu_milliseconds(pid) - spent)
        spent += costs[-1]
        memory.append(megabytes(pid))
    editor.quit()
    floor = statistics.median(timeit.repeat(lambda: ast.parse(text), "", time.process_time, 9, 1))
    tenth = max(edits // 10, 1)
    early, late = max(memory[: 2 * tenth]), max(memory[-tenth:])
    whole, half_typed = statistics.median(costs[::4]), statistics.median(costs[3::4])
    times = f"{floor * 1e3:12.1f} {whole:11.0f} {half_typed:13.0f}"
    print(
        f"{Path(name).name:32.32} {end:5} {len(hints):5} {times} {early:9.1f} {late:8.1f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--edits", type=int, default=1000)
    options = parser.parse_args()
    programs = {str(path): path.read_text().rstrip() + "\n" for path in options.files}
    print(f"{'file':32} lines hints ast.parse ms re-check ms half-typed ms  MB early  MB late")
    for name, text in (programs or {"made_up.py": made_up()}).items():
        measure(name, text, options.edits)


if __name__ == "__main__":
    main()
