"""A checkpoint's tensors, and the difference between two checkpoints, as text or JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from math import prod

from dryfit.analysis.checkpoints import Checkpoint, Difference, Tensors
from dryfit.datafiles.arrays import StoredArray
from dryfit.findings.records import ERROR, WARNING
from dryfit.report.json import VERSION
from dryfit.report.text import Painter, safe
from dryfit.shapes.checks import show

_WIDEST_COLUMN = 80
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB")


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    columns = [[safe(cell) for cell in column] for column in zip(*rows, strict=True)]
    padded = [
        [cell.ljust(width) for cell in column]
        for column in columns
        for width in [min(max(map(len, column)), _WIDEST_COLUMN)]
    ]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _amount(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    whole, tenths = divmod(size * 10 >> 10 * power, 10)
    return f"{whole:,}.{tenths} {_UNITS[power]}" if power else f"{size} bytes"


def _totals(checkpoint: Checkpoint) -> str:
    count, values = len(checkpoint.tensors), checkpoint.values
    return (
        f"{checkpoint.path} ({checkpoint.format}): {count:,} tensor{'s' * (count != 1)}, "
        f"{values:,} value{'s' * (values != 1)}, {_amount(checkpoint.size)}"
    )


def listing_text(checkpoint: Checkpoint, paint: Painter) -> str:
    counts = [f"{prod(array.shape):,}" for array in checkpoint.tensors.values()]
    width = max(map(len, [*counts, "values"]))
    rows = [("name", "shape", "dtype", "values".rjust(width))]
    for (name, array), count in zip(checkpoint.tensors.items(), counts, strict=True):
        rows.append((name, show(array.shape), array.dtype or "?", count.rjust(width)))
    heading, *lines = _aligned(rows)
    table = [paint("bold", heading), *lines, ""] if lines else []
    return "\n".join([*table, safe(_totals(checkpoint))])


def _brief(array: StoredArray) -> str:
    return f"{show(array.shape)} {array.dtype}"


def difference_text(
    first: Checkpoint, second: Checkpoint, found: Difference, paint: Painter
) -> str:
    rows = [("~", name, f"{_brief(a)} -> {_brief(b)}") for name, (a, b) in found.changed.items()]
    rows += [("-", name, _brief(array)) for name, array in found.only_first.items()]
    rows += [("+", name, _brief(array)) for name, array in found.only_second.items()]
    styles = {"~": WARNING, "-": ERROR, "+": "advice"}
    lines = [paint("bold", f"- {_totals(first)}"), paint("bold", f"+ {_totals(second)}"), ""]
    lines += [paint(styles[line[0]], line) for line in _aligned(rows)] + [""] * bool(rows)
    for checkpoint, prefix in zip((first, second), found.prefixes, strict=True):
        if prefix:
            lines.append(
                safe(f"No name is in both, so `{prefix}` was taken off those of {checkpoint.path}.")
            )
    verdict = (
        f"{len(found.changed):,} changed, {len(found.only_first):,} only in the first, "
        f"{len(found.only_second):,} only in the second, {found.same:,} alike."
        if rows
        else "Names, shapes and dtypes are the same."
    )
    return "\n".join([*lines, f"{verdict} Values are not compared."])


def _records(tensors: Tensors) -> list[dict[str, object]]:
    return [{"name": name, **array._asdict()} for name, array in tensors.items()]


def _summary(checkpoint: Checkpoint) -> dict[str, object]:
    return {
        "path": checkpoint.path,
        "format": checkpoint.format,
        "values": checkpoint.values,
        "bytes": checkpoint.size,
    }


def listing_json(checkpoint: Checkpoint) -> str:
    whole = {"version": VERSION, **_summary(checkpoint), "tensors": _records(checkpoint.tensors)}
    return json.dumps(whole, indent=2)


def difference_json(first: Checkpoint, second: Checkpoint, found: Difference) -> str:
    whole = {
        "version": VERSION,
        "first": {**_summary(first), "prefix": found.prefixes[0]},
        "second": {**_summary(second), "prefix": found.prefixes[1]},
        "changed": [
            {"name": name, "first": a._asdict(), "second": b._asdict()}
            for name, (a, b) in found.changed.items()
        ],
        "only_first": _records(found.only_first),
        "only_second": _records(found.only_second),
        "same": found.same,
    }
    return json.dumps(whole, indent=2)
