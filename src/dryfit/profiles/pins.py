"""The versions that a project asks for, or has installed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

Version = tuple[int, ...]

NEWEST: Version = (1 << 30,)
FRAMEWORKS = ("tensorflow", "keras", "tf-keras", "numpy", "theano", "torch", "jax", "flax")
_PIN_FILES = (
    "requirements.txt",
    "pyproject.toml",
    "environment.yml",
    "environment.yaml",
    "Pipfile",
    "setup.py",
    "setup.cfg",
)
_PROJECT_MARKS = (".git", ".hg", "pyproject.toml")
_CLAUSE = r"(===?|~=|[<>]=?|!=|=|\^|~)\s*(\d+(?:\.\d+)*)(\.\*)?[\w.+]*"
_REQUIREMENT = (
    r"(?<![\w.-])(tensorflow(?:[-_](?:cpu|gpu|macos|intel))?|tf[-_]keras|keras|numpy|theano)"
    r"(?:\[[\w ,-]*\])?[ \t]*(?:=[ \t]*[\"'])?((?:[ \t,]*[=<>~^!]*[ \t]*\d[\w.*+]*)+)"
)
_INSTALLED = r"(tensorflow(?:_cpu|_gpu)?|tf_keras|keras|numpy|theano)-(\d+(?:\.\d+)*).*\.dist-info"
_LARGEST_FILE = 1 << 20


class Range(NamedTuple):
    """From `low` up to, but not including, `high`."""

    low: Version = (0,)
    high: Version = NEWEST

    def meets(self, other: Range) -> bool:
        return max(self.low, other.low) < min(self.high, other.high)


def _package(name: str) -> str:
    name = name.lower().replace("_", "-")
    return "tensorflow" if name.startswith("tensorflow") else name


def _trimmed(version: Version) -> Version:
    """Without trailing zeros, so that 2 and 2.0 compare as equal."""
    return _trimmed(version[:-1]) if len(version) > 1 and version[-1] == 0 else version


def _after(version: Version) -> Version:
    return (*version[:-1], version[-1] + 1)


def parse_range(specifiers: str) -> Range:
    """What specifiers such as `>=1.4,<2` allow. An exact version stands for all that begin with it."""
    low, high = Range()
    text = specifiers.strip()
    for operator, number, _ in re.findall(_CLAUSE, "==" + text if text[:1].isdigit() else text):
        version = tuple(map(int, number.split(".")))
        if operator[0] in "=>~^":
            low = max(low, _trimmed(version))
        if operator == "<":
            high = min(high, _trimmed(version))
        elif operator in ("=", "==", "===", "<="):
            high = min(high, _after(version))
        elif operator in ("~=", "~", "^"):
            high = min(
                high, _after(version[: {"~=": max(len(version) - 1, 1), "~": 2, "^": 1}[operator]])
            )
    return Range(low, high)


def parse_target(target: str) -> tuple[str, Range]:
    """A `--target`, such as `keras==3.16`. Raises ValueError with a message for the user."""
    match = re.fullmatch(r"\s*([A-Za-z][\w-]*?)\s*((?:[=<>~!]=?\s*\d[\w.*+]*[ ,]*)+)", target)
    if match is None:
        raise ValueError(f"{target!r} is not a framework and a version, such as keras==3.16")
    if _package(match[1]) not in FRAMEWORKS:
        raise ValueError(f"{match[1]!r} is not one of {', '.join(FRAMEWORKS)}")
    return _package(match[1]), parse_range(match[2])


def _folders(path: str) -> Iterator[str]:
    """The folders that hold a file, up to the root of its project."""
    folder = os.path.dirname(os.path.abspath(path))
    while True:
        yield folder
        at_root = any(os.path.exists(os.path.join(folder, mark)) for mark in _PROJECT_MARKS)
        if at_root or folder == os.path.dirname(folder):
            return
        folder = os.path.dirname(folder)


def _pins_in(folder: str) -> dict[str, Range]:
    pins: dict[str, Range] = {}
    for name in _PIN_FILES:
        path = os.path.join(folder, name)
        try:
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    content = file.read(_LARGEST_FILE)
                # Windows' shells write `pip freeze` as UTF-16.
                wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
                text = re.sub(r"#.*", "", content.decode("utf-16" if wide else "utf-8", "replace"))
                for package, specifiers in re.findall(_REQUIREMENT, text, re.IGNORECASE):
                    pins.setdefault(_package(package), parse_range(specifiers))
        except OSError:
            continue
    return pins


def project_pins(path: str) -> dict[str, Range]:
    """The pins of the nearest folder that has any."""
    return next((pins for folder in _folders(path) if (pins := _pins_in(folder))), {})


def installed_versions(path: str) -> dict[str, Range]:
    """What is in the project's virtual environment, or else in the active one."""
    homes = [os.path.join(folder, name) for folder in _folders(path) for name in (".venv", "venv")]
    homes += [os.environ.get("VIRTUAL_ENV", ""), os.environ.get("CONDA_PREFIX", "")]
    return next((found for home in homes if home and (found := _installed_in(home))), {})


@cache
def _installed_in(home: str) -> dict[str, Range]:
    try:
        library = os.path.join(home, "lib")
        sites = [
            os.path.join(library, name, "site-packages") for name in ("", *os.listdir(library))
        ]
        names = [name for site in sites if os.path.isdir(site) for name in os.listdir(site)]
    except OSError:
        return {}
    matches = [re.fullmatch(_INSTALLED, name, re.IGNORECASE) for name in names]
    return {_package(match[1]): parse_range(match[2]) for match in matches if match}
