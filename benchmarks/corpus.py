"""Check a folder of checkouts of working code, and show what changed since the last run.

    python benchmarks/corpus.py FOLDER [--match REGEX]

An error in working code is a false alarm until a real run shows otherwise.
"""

import argparse
import json
import re
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from dryfit.analysis.check import check_path, gathered
from dryfit.analysis.discovery import discover
from dryfit.analysis.settings import Settings

LAST_RUN = Path(__file__).parents[1] / ".cache" / "corpus.json"


def check_one(path):
    start = time.process_time()
    checked = check_path(path, Settings())
    report = gathered([checked], Settings())
    file = report.files[0]
    return checked, {
        "status": file.status,
        "reason": file.reason,
        "operations": file.operations,
        "checked": file.checked,
        "unknown": sorted({name for name, _ in file.unknown}),
        "seconds": time.process_time() - start,
        "findings": [
            f"{f.severity}[{f.rule}] {f.path}:{f'cell {f.cell}:' if f.cell else ''}{f.line}: {f.message}"
            for f in report.findings
        ],
    }


def share(results):
    checked, operations = (sum(r[key] for r in results) for key in ("checked", "operations"))
    return f"{checked} of {operations} operations checked ({checked / max(operations, 1):.1%})"


def print_summary(results, together, folder, most):
    for finding in dict.fromkeys(f for result in results.values() for f in result["findings"]):
        print(finding)
    for path, result in results.items():
        if result["status"] not in ("checked", "skipped"):
            print(f"{result['status']}: {path}: {result['reason']}")
    unknown = Counter(name for result in results.values() for name in result["unknown"])
    print("\nNot followed, by files:", *[f"{name} {n}," for name, n in unknown.most_common(most)])
    slowest = sorted(results, key=lambda path: -results[path]["seconds"])[:5]
    print(
        "\nSlowest:", *[f"{Path(path).name} {results[path]['seconds']:.1f} s," for path in slowest]
    )
    checkouts = {}
    for file in together.files:
        checkouts.setdefault(Path(file.path).resolve().relative_to(folder).parts[0], []).append(
            file
        )
    print("\nAlone, a module counts again for each file that imports it; together, once.")
    for name, files in {**checkouts, "In all": together.files}.items():
        alone = share([results[file.path] for file in files])
        print(
            f"{name}: {len(files)} files; alone {alone}; together {share(list(map(vars, files)))}"
        )
    print(f"{sum(result['seconds'] for result in results.values()):.0f} CPU seconds")


def print_difference(results, earlier):
    both = [path for path in results if path in earlier]
    print(f"Last run, on {len(both)} of these files: {share([earlier[path] for path in both])}")
    now, then = ({f for path in both for f in run[path]["findings"]} for run in (results, earlier))
    for sign, findings in (("+", now - then), ("-", then - now)):
        for finding in sorted(findings):
            print(sign, finding)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--match", default="", help="only the files whose path matches")
    parser.add_argument("--most", type=int, default=40, help="how many unknown calls to list")
    options = parser.parse_args()
    paths = [path for path in discover([str(options.folder)]) if re.search(options.match, path)]
    with ProcessPoolExecutor() as pool:
        runs, records = zip(*pool.map(check_one, paths, chunksize=4), strict=True)
    results = dict(zip(paths, records, strict=True))
    print_summary(results, gathered(runs, Settings()), options.folder.resolve(), options.most)
    earlier = json.loads(LAST_RUN.read_text()) if LAST_RUN.exists() else {}
    if earlier:
        print_difference(results, earlier)
    LAST_RUN.parent.mkdir(exist_ok=True)
    LAST_RUN.write_text(json.dumps(earlier | results))


if __name__ == "__main__":
    main()
