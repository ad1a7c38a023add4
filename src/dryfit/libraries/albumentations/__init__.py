"""Albumentations: transforms of arrays that have their channels last."""

from __future__ import annotations

from dryfit.interpreter import Machine


def spellings(cx: Machine, path: str) -> list[str]:
    """The top of the package offers the classes of all its modules."""
    return [path, "albumentations." + path.rpartition(".")[2]]
