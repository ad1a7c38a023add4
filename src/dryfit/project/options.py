"""The options of a check, from `[tool.dryfit]` and from the caller."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from dryfit.analysis.settings import Settings
from dryfit.findings.rules import RULES, unknown_rule
from dryfit.profiles.pins import parse_target
from dryfit.project.errors import UsageError

_LARGEST_FILE = 1 << 22
_MOST = 4096


class Options(NamedTuple):
    settings: Settings
    baseline: str | None
    jobs: int | None
    error_on_warning: bool


def _texts(value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, (list, tuple)) or not all(isinstance(item, str) for item in items):
        raise ValueError(f"{value!r} is not a list of strings")
    return tuple(items)


def _rules(value: Any) -> tuple[str, ...]:
    for name in _texts(value):
        if name not in RULES:
            raise ValueError(unknown_rule(name))
    return _texts(value)


def _targets(value: Any) -> tuple[str, ...]:
    for target in _texts(value):
        parse_target(target)
    return _texts(value)


def _calls(value: Any) -> tuple[str, ...]:
    for text in _texts(value):
        try:
            ast.parse(text.strip(), mode="eval")
        except (SyntaxError, RecursionError, MemoryError):
            raise ValueError(f"{text!r} is not a Python expression") from None
    return _texts(value)


def _count(value: Any) -> int:
    if type(value) is not int or not 0 < value <= _MOST:
        raise ValueError(f"{value!r} is not a whole number from 1 to {_MOST}")
    return value


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{value!r} is neither true nor false")
    return value


def _path(value: Any) -> str:
    if not isinstance(value, (str, os.PathLike)) or not os.fspath(value):
        raise ValueError(f"{value!r} is not a file's name")
    return str(os.fspath(value))


READERS: dict[str, Callable[[Any], Any]] = {
    "baseline": _path,
    "call": _calls,
    "devices": _count,
    "error-on-warning": _switch,
    "exclude": _texts,
    "ignore": _rules,
    "jobs": _count,
    "no-data": _switch,
    "script-arguments": _texts,
    "select": _rules,
    "target": _targets,
}
# The caller's values for these are added to the file's. Others replace them.
_ADDED = ("exclude", "ignore", "target")


def _validated(table: Mapping[str, Any], where: str) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in READERS:
            from difflib import get_close_matches

            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(key, READERS, 1))
            raise UsageError(f"{where}there is no setting {key!r}{hint}")
        try:
            values[key] = READERS[key](value)
        except ValueError as error:
            raise UsageError(f"{where}{key}: {error}") from None
    return values


def _table_in(folder: str) -> dict[str, Any] | None:
    path = os.path.join(folder, "pyproject.toml")
    if not os.path.isfile(path):
        return None
    where = f"{os.path.relpath(path)}: "
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LARGEST_FILE)
    except OSError as error:
        raise UsageError(f"{where}{error.strerror}") from None
    if "dryfit" not in text:
        return None
    import tomllib

    try:
        table = tomllib.loads(text).get("tool", {}).get("dryfit")
    except (tomllib.TOMLDecodeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{where}it is not valid TOML: {error}") from None
    if table is None:
        return None
    if not isinstance(table, dict):
        raise UsageError(f"{where}tool.dryfit is not a table")
    values = _validated(table, where)
    # Paths in a file are relative to that file. A pattern without a slash matches names anywhere.
    if "baseline" in values:
        values["baseline"] = os.path.join(folder, values["baseline"])
    patterns, escaped = values.get("exclude", ()), re.sub(r"[*?[]", r"[\g<0>]", folder)
    values["exclude"] = tuple(
        [os.path.join(escaped, p.lstrip("/")) if "/" in p.rstrip("/") else p for p in patterns]
    )
    return values


def _nearest_table(paths: Sequence[str]) -> dict[str, Any]:
    try:
        folder = os.path.commonpath([os.path.abspath(path) for path in paths or ["."]])
    except ValueError:  # they are on different drives
        folder = os.getcwd()
    while (table := _table_in(folder)) is None:
        if folder == os.path.dirname(folder):
            return {}
        folder = os.path.dirname(folder)
    return table


def resolve(paths: Sequence[str], given: Mapping[str, Any], fix_steps: int = 0) -> Options:
    """The nearest `[tool.dryfit]` at or above the paths, under what is given and is not `None`."""
    values = _nearest_table(paths)
    if given.get("select") is not None:
        values.pop("ignore", None)
    for key, value in _validated({k: v for k, v in given.items() if v is not None}, "").items():
        values[key] = (*values.get(key, ()), *value) if key in _ADDED else value
    settings = Settings(
        values.get("target", ()),
        values.get("devices"),
        values.get("no-data", False),
        values.get("script-arguments", ()),
        values.get("select", ()),
        values.get("ignore", ()),
        values.get("exclude", ()),
        values.get("call", ()),
        fix_steps,
    )
    strict = values.get("error-on-warning", False)
    return Options(settings, values.get("baseline"), values.get("jobs"), strict)
