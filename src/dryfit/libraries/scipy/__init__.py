"""SciPy: its functions on images and signals, and its solvers. Models are named "scipy.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

_OLD_HOMES = tuple(f"scipy.ndimage.{name}." for name in ("filters", "interpolation", "morphology"))


def spellings(cx: Machine, path: str) -> list[str]:
    if path.startswith(_OLD_HOMES):
        return ["scipy.ndimage." + path.rpartition(".")[2]]
    return [path]
