"""The files that a program names: those on the disk, and those that it wrote itself."""

from __future__ import annotations

import os

from dryfit.interpreter import Machine
from dryfit.values import MISSING, Instance, Unknown, Value
from dryfit.values.containers import read

_ANYWHERE = "<unknown path>"


def path_text(path: Value) -> str | None:
    """The text of a string or a `pathlib.Path`, if it is known."""
    if isinstance(path, Instance):
        path = read(path.cells.get("_path"))
    return path if isinstance(path, str) and "\0" not in path else None


def locate(cx: Machine, path: Value, suffix: str = "") -> str | None:
    """Where `path + suffix` is on the disk: beside the script, or else under the working folder.

    `None` if it is absent or not known, or if data files are not to be opened.
    """
    text = path_text(path)
    if text is None or cx.options.get("no_data"):
        return None
    text = os.path.expanduser(text + suffix)
    found = (os.path.join(folder, text) for folder in (cx.importer.script_folder, ""))
    return next((candidate for candidate in found if os.path.exists(candidate)), None)


def remember_written(cx: Machine, path: Value, content: Value) -> None:
    """The program writes `content` to a file. If the path is not known, any file may have changed."""
    files, text = cx.state("files"), path_text(path)
    if text is not None:
        files.put(os.path.normpath(text), content)
    elif isinstance(path, Unknown):
        for key in list(files):
            files.put(key, Unknown())
        files.put(_ANYWHERE, Unknown())
        files.put(path, content)


def written(cx: Machine, path: Value) -> Value:
    """What the program wrote to a file: its content, an unknown value, or `MISSING` for nothing.

    An unknown path matches a write through the very same unknown value.
    """
    files, text = cx.state("files"), path_text(path)
    key = path if text is None else os.path.normpath(text)
    if isinstance(key, (str, Unknown)) and key in files:
        return read(files[key])
    return Unknown() if _ANYWHERE in files or text is None else MISSING
