"""Finding the files to check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch

_SUFFIXES = (".py", ".ipynb")
_SKIPPED = frozenset({"__pycache__", "node_modules", "site-packages", "build", "dist"})


def discover(paths: Sequence[str], exclude: Sequence[str] = ()) -> list[str]:
    """Each file once, relative to the working folder. One that is named is checked whatever its name."""
    found = [
        file for path in paths for file in (_walk(path, exclude) if os.path.isdir(path) else [path])
    ]
    return list(
        dict.fromkeys([path if path == "-" else os.path.relpath(path or ".") for path in found])
    )


def _walk(root: str, exclude: Sequence[str]) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [
            name
            for name in sorted(folders)
            if not _is_environment(folder, name)
            and not _is_excluded(os.path.join(folder, name), exclude)
        ]
        for name in sorted(files):
            if name.endswith(_SUFFIXES) and not _is_excluded(
                path := os.path.join(folder, name), exclude
            ):
                yield path


def _is_environment(folder: str, name: str) -> bool:
    marks = (os.path.join(folder, name, mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return name.startswith(".") or name in _SKIPPED or any(map(os.path.exists, marks))


def _is_excluded(path: str, patterns: Sequence[str]) -> bool:
    names = (os.path.relpath(path), os.path.basename(path)) if patterns else ()
    return any(fnmatch(name, os.path.normpath(pattern)) for name in names for pattern in patterns)
