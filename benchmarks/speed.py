"""Time a cold check from an installed wheel, beside pyrefly, a real run and Python's own start.

    python -m benchmarks.speed [--corpus FOLDER] [--real N]

Every command is a new process, and the commands take turns, so that they meet the same load.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.subjects import subjects
from tests.oracle.environments import ENVIRONMENTS, ROOT

FLOOR = "import ast, argparse, json, dataclasses"
_VARIABLES = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
# A process inherits its parent's peak memory, so each command is started from a small one.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)[2]
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def install(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    command = [folder / "bin" / "pip", "install", "-q", ROOT, "pyrefly"]
    subprocess.run(command, check=True, capture_output=True, env=_VARIABLES)
    return folder / "bin"


def cost(command, folder):
    """Seconds, processor seconds and megabytes."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    done = subprocess.run(launcher, cwd=folder, env=_VARIABLES, capture_output=True, check=True)
    return tuple(map(float, done.stdout.split()))


def time_cases(tools, scratch, real):
    commands = {
        "floor": [tools / "python", "-c", FLOOR],
        "dryfit": [tools / "dryfit", "check", "main.py"],
        "dryfit, concise": [tools / "dryfit", "check", "--output-format", "concise", "main.py"],
        # It is shown the frameworks, without which it checks nothing.
        "pyrefly": [
            tools / "pyrefly",
            "check",
            "--python-interpreter-path",
            sys.executable,
            "main.py",
        ],
    }
    costs = {name: [] for name in (*commands, "a real run")}
    cases = subjects(None)
    current = [case for case in cases if not ENVIRONMENTS[case.environment].folder]
    runs = current[:: -(-len(current) // real)] if real else []
    for case in cases:
        folder = shutil.copytree(case.folder, scratch / case.name)
        (folder / "broken.py").rename(folder / "main.py")
        versions = json.loads((folder / "case.json").read_text())["observed"]["versions"]
        (folder / "requirements.txt").write_text(
            "".join(f"{n}=={v}\n" for n, v in versions.items())
        )
        for name, command in commands.items():
            costs[name].append(cost(command, folder))
        if case in runs:
            costs["a real run"].append(cost([sys.executable, "main.py"], folder))
    floor = median(seconds for seconds, *_ in costs["floor"])
    print("| Command | Cases | Median | Slowest | Times the floor | Processor | Memory |")
    for name, found in costs.items():
        if found:
            seconds, processor, memory = map(median, zip(*found, strict=True))
            print(
                f"| {name} | {len(found)} | {seconds:.3f} s | {max(found)[0]:.2f} s "
                f"| {seconds / floor:.1f} | {processor:.3f} s | {memory:.0f} MB |"
            )


def _model(layers):
    return (
        "import torch\nfrom torch import nn\n"
        f"net = nn.Sequential(*[nn.Conv2d(4, 4, 3, padding=1) for _ in range({layers})])\n"
        "net(torch.zeros(2, 4, 8, 8))\n"
    )


def _training(scale):
    return (
        f"{_model(3)}rows = torch.zeros({100 * scale + 3}, 4, 8, 8)\n"
        f"for epoch in range({100 * scale}):\n"
        "    for x in torch.utils.data.DataLoader(rows, 4):\n        net(x).sum().backward()\n"
    )


SCALINGS = {
    "layers": lambda scale: [_model(25 * scale)],
    "lines": lambda scale: [_model(1) + "y = net(torch.ones(2, 4, 8, 8)) + 1\n" * 200 * scale],
    "files": lambda scale: [_model(10)] * 10 * scale,
    "epochs and rows": lambda scale: [_training(scale)],
}


def time_scaling(tools, scratch):
    for name, programs in SCALINGS.items():
        costs = []
        for scale in (1, 10):
            (folder := scratch / f"{name} {scale}").mkdir()
            for index, code in enumerate(programs(scale)):
                (folder / f"main{index}.py").write_text(code)
            costs.append(
                min(cost([tools / "dryfit", "check", "--jobs", "1"], folder) for _ in "123")
            )
        seconds, _, memory = (large / small for small, large in zip(*costs, strict=True))
        print(f"Ten times the {name}: {seconds:.1f} times the time, {memory:.1f} times the memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, help="a folder of checkouts to time as a whole")
    parser.add_argument("--real", type=int, default=12, help="how many cases to run for real")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tools = install(Path(scratch, "tools"))
        time_cases(tools, Path(scratch), options.real)
        time_scaling(tools, Path(scratch))
        if options.corpus:
            seconds, processor, memory = cost([tools / "dryfit", "check"], options.corpus)
            print(
                f"The corpus: {seconds:.0f} s, {processor:.0f} processor seconds, {memory:.0f} MB"
            )


if __name__ == "__main__":
    main()
