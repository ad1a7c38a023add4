"""Counting and listing the files in a folder that holds one subfolder for each class."""

from __future__ import annotations

import os

_MOST_FILES = 500_000


def count_by_class(folder: str, endings: tuple[str, ...]) -> dict[str, int] | None:
    """Each subfolder's number of files with these endings; `None` for none, or too many."""
    try:
        names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    except OSError:
        return None
    # Versions differ on whether a hidden folder is a class.
    if any(name.startswith(".") for name in names):
        return None
    counts, seen = dict.fromkeys(names, 0), 0
    for name in names:
        for _, _, files in os.walk(os.path.join(folder, name)):
            seen += len(files) + 1
            if seen > _MOST_FILES:
                return None
            counts[name] += sum(file.lower().endswith(endings) for file in files)
    return counts if any(counts.values()) else None


def files_by_class(folder: str, endings: tuple[str, ...]) -> dict[str, list[str]] | None:
    """Each subfolder's files with these endings, sorted, as paths within the folder."""
    counts = count_by_class(folder, endings)
    if counts is None or not all(counts.values()):
        return None
    found: dict[str, list[str]] = {name: [] for name in counts}
    for name, paths in found.items():
        for inside, folders, files in sorted(os.walk(os.path.join(folder, name))):
            if any(os.path.islink(os.path.join(inside, each)) for each in folders):
                return None  # loaders differ on whether they follow links
            start = os.path.relpath(inside, folder)
            paths += [os.path.join(start, f) for f in sorted(files) if f.lower().endswith(endings)]
    return found
