"""Finding the files to check."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from typing import Any

_SUFFIXES = (".py", ".ipynb")
_SKIPPED = frozenset({"__pycache__", "node_modules", "site-packages", "build", "dist"})
_LARGEST_GITIGNORE = 1 << 20

# The folder of an ignore file, and its verdict on a path below that folder; `None` if it has none.
_IgnoreFile = tuple[str, Callable[[str], bool | None]]


def discover(paths: Sequence[str], exclude: Sequence[str] = (), force: bool = False) -> list[str]:
    """Each file once, relative to the working folder.

    One that is named is checked whatever its name, unless it is excluded and `force` is set.
    """
    found: list[str] = []
    for path in paths:
        if not (force and is_excluded(path, exclude)):
            found += _walk(path, exclude) if os.path.isdir(path) and path != "-" else [path]
    return list(dict.fromkeys([p if p == "-" else _relative(p) for p in found]))


def programs_in(folder: str, exclude: Sequence[str]) -> list[str]:
    """The files directly in a folder, relative to the working folder."""
    try:
        names = sorted(name for name in os.listdir(folder) if _is_program(folder, name))
    except OSError:
        return []
    paths = [_relative(os.path.join(folder, name)) for name in names]
    return [path for path in paths if not (exclude and is_excluded(path, exclude))]


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches a path, or one of its folders that does not hold the working folder."""
    path = os.path.abspath(path)
    while not (os.getcwd() + os.sep).startswith(path + os.sep) and path != os.path.dirname(path):
        if _matches(path, patterns):
            return True
        path = os.path.dirname(path)
    return False


def _relative(path: str) -> str:
    try:
        return os.path.relpath(path or ".")
    except ValueError:  # it is on another drive
        return os.path.abspath(path)


def _walk(root: str, exclude: Sequence[str]) -> Iterator[str]:
    root = os.path.abspath(root)
    inherited = {root: _ignore_files_above(root)}
    for folder, folders, files in os.walk(root):
        ignoring = inherited.pop(folder) + _ignore_file(folder, ".gitignore")
        entries = [(name, "/") for name in folders if not _is_environment(folder, name)]
        entries += [(name, "") for name in files if _is_program(folder, name)]
        folders.clear()
        for name, slash in sorted(entries):
            path = os.path.join(folder, name)
            if _matches(path, exclude) or _is_ignored(path, slash, ignoring):
                continue
            if slash:
                folders.append(name)
                inherited[path] = ignoring
            else:
                yield path


def _is_program(folder: str, name: str) -> bool:
    """Editors and macOS leave hidden files with a program's suffix, and some are dead links."""
    named = name.lower().endswith(_SUFFIXES) and not name.startswith(".")
    return named and os.path.isfile(os.path.join(folder, name))


def _is_environment(folder: str, name: str) -> bool:
    marks = (os.path.join(folder, name, mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return name.startswith(".") or name in _SKIPPED or any(map(os.path.exists, marks))


def _matches(path: str, patterns: Sequence[str]) -> bool:
    # `**/` also stands for no folder at all.
    forms = [os.path.normpath(form) for p in patterns for form in (p, p.replace("**/", ""))]
    names = (_relative(path), os.path.basename(path)) if patterns else ()
    return any(
        fnmatch(name, form) for form in forms for name in ([path] if os.path.isabs(form) else names)
    )


def _ignore_file(folder: str, name: str) -> list[_IgnoreFile]:
    path = os.path.join(folder, name)
    if not os.path.isfile(path):
        return []
    from pathspec import GitIgnoreSpec

    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = file.read(_LARGEST_GITIGNORE).splitlines()
    except OSError:
        return []
    patterns: list[Any] = []
    for line in lines:
        try:
            # `a/**` ignores what is in the folder. pathspec would match the folder itself too.
            patterns += GitIgnoreSpec.from_lines([line + "/*" * line.endswith("/**")]).patterns
        except ValueError:
            continue  # git passes over a pattern that it cannot read, too
    spec = GitIgnoreSpec(patterns)
    return [(folder, lambda relative: spec.check_file(relative).include)]


def _ignore_files_above(root: str) -> list[_IgnoreFile]:
    """Those of the repository that holds a folder, the outermost first."""
    above: list[str] = []
    folder = root
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return []
        folder = os.path.dirname(folder)
        above.insert(0, folder)
    found = _ignore_file(folder, os.path.join(".git", "info", "exclude"))
    found += [file for each in above for file in _ignore_file(each, ".gitignore")]
    # A folder that is named is checked, even if it is ignored.
    return [] if _is_ignored(root, "/", found) else found


def _is_ignored(path: str, slash: str, files: Sequence[_IgnoreFile]) -> bool:
    verdicts = (judge(os.path.relpath(path, folder) + slash) for folder, judge in files[::-1])
    return next((verdict for verdict in verdicts if verdict is not None), False)
