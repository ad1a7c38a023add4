"""Which releases a program may be meant for.

`--target` decides; else the project's pins; else its virtual environment, unless the code cannot be
meant for that; else the names that the code uses.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from dryfit.profiles.evidence import Clues
from dryfit.profiles.pins import NEWEST, Range, installed_versions, parse_target, project_pins
from dryfit.profiles.profile import Profile
from dryfit.profiles.releases import profile_of


class _Stack(NamedTuple):
    """Releases that are used together, with the versions of each package that they stand for."""

    tensorflow: str
    keras: str
    tensorflow_versions: Range
    keras_versions: Range

    @property
    def standalone(self) -> bool:
        """Whether `import keras` gives something other than `tf.keras`."""
        return self.keras in ("keras1", "keras1-theano", "keras2.3")


_TF_1_0, _TF_1 = Range((0,), (1, 4)), Range((1, 4), (2,))
_KERAS_1, _KERAS_2 = Range((0,), (2,)), Range((2,), (2, 4))
# Newest first, which is the order of likelihood when nothing else is known.
_STACKS = (
    _Stack("tf2.21", "keras3", Range((2, 16), NEWEST), Range((3,), NEWEST)),
    _Stack("tf2.21", "tfkeras2.21", Range((2, 4), (2, 16)), Range((2, 5), (3,))),
    _Stack("tf2.3", "tfkeras2.3", Range((2,), (2, 4)), Range((2, 4), (2, 5))),
    _Stack("tf1.15", "tfkeras1.15", _TF_1, Range(NEWEST, NEWEST)),
    _Stack("tf1.15", "keras2.3", _TF_1, _KERAS_2),
    _Stack("tf2.3", "keras2.3", Range((2,), (2, 4)), _KERAS_2),
    _Stack("tf1.0", "keras2.3", _TF_1_0, _KERAS_2),
    _Stack("tf1.0", "keras1", Range((0,), (2,)), _KERAS_1),
    _Stack("tf1.0", "keras1-theano", Range(), _KERAS_1),
)
_LEGACY_KERAS = _STACKS[1]

Filter = Callable[[_Stack], bool]


def plausible_profiles(path: str, tree: ast.Module, targets: Sequence[str]) -> list[Profile]:
    """The profiles to check against, the likeliest first."""
    found = Clues(tree)
    pins = dict(map(parse_target, targets))
    project = project_pins(path)
    on_theano = any("theano" in names for names in (found, pins, project))
    stacks = [stack for stack in _STACKS if on_theano or stack.keras != "keras1-theano"]
    stacks = _narrowed(stacks, [_by_import(found), *_by_versions(pins, found)])
    if len(stacks) > 1 and "tensorflow-1" in found and "compat-1" not in found:
        # A script left over from version 1 cannot run on what its project has pinned since.
        stacks = _narrowed(stacks, _by_names({"tensorflow-1"}))
    stacks = _narrowed(stacks, _by_versions(project, found))
    if len(stacks) > 1:
        stacks = _narrowed(stacks, _by_names(found))
        stacks = _narrowed(stacks, _by_versions(installed_versions(path), found))
        stacks = _narrowed(stacks, _by_likelihood(found))
    if "tf-keras" in found and stacks[0].keras == "keras3":
        stacks = [_LEGACY_KERAS]
    numpy = pins.get("numpy") or project.get("numpy") or Range()
    return [profile_of(stack.tensorflow, stack.keras, _numpy(stack, numpy)) for stack in stacks]


def _narrowed(stacks: Sequence[_Stack], filters: Sequence[Filter]) -> list[_Stack]:
    """Apply each filter in turn, unless it would leave nothing."""
    for keep in filters:
        stacks = list(filter(keep, stacks)) or stacks
    return list(stacks)


def _numpy(stack: _Stack, versions: Range) -> str:
    old, new = versions.meets(Range((0,), (1, 24))), versions.meets(Range((1, 24)))
    return "numpy1" if old and not (new and stack.tensorflow == "tf2.21") else "numpy2"


def _by_import(found: Container[str]) -> Filter:
    if "standalone-keras" in found and "inner-keras" not in found:
        return lambda stack: stack.keras != "tfkeras1.15"
    return lambda stack: (
        not stack.standalone or ("inner-keras" not in found and stack.keras != "keras2.3")
    )


def _by_versions(pins: dict[str, Range], found: Container[str]) -> list[Filter]:
    filters: list[Filter] = []
    if "keras" in pins and ("standalone-keras" in found or "tensorflow" not in pins):
        filters.append(lambda stack: stack.keras_versions.meets(pins["keras"]))
    if "tensorflow" in pins:
        filters.append(lambda stack: stack.tensorflow_versions.meets(pins["tensorflow"]))
        filters.append(lambda stack: stack.keras != "keras1-theano" or "theano" in found)
    elif "theano" in pins:
        filters.append(lambda stack: stack.keras == "keras1-theano")
    return filters


def _by_names(found: Container[str]) -> list[Filter]:
    """What rules a stack out, the strongest evidence first."""
    rules: dict[str, Filter] = {
        "keras-3": lambda stack: stack.keras == "keras3",
        "tensorflow-1": lambda stack: stack.tensorflow.startswith("tf1"),
        "tensorflow-1.0": lambda stack: stack.tensorflow == "tf1.0",
        "keras-1": lambda stack: stack.standalone,
        "theano": lambda stack: stack.keras == "keras1-theano",
        "keras-2.3": lambda stack: stack.standalone,
        "keras-2": lambda stack: stack.keras != "keras3",
        "tf-keras": lambda stack: stack.tensorflow == "tf2.21",
        "compat-1": lambda stack: stack.tensorflow != "tf1.0",
    }
    return [keep for clue, keep in rules.items() if clue in found]


def _by_likelihood(found: Container[str]) -> list[Filter]:
    """Old releases stay plausible only where something points to them."""
    filters: list[Filter] = [lambda stack: stack.keras != "keras1-theano"]
    if "keras-1" not in found:
        filters.append(lambda stack: stack.tensorflow != "tf1.0")
    elif "keras-2-spelling" not in found:
        filters.append(lambda stack: stack.keras == "keras1")
    if "tensorflow" in found:
        filters.append(lambda stack: stack.tensorflow.startswith("tf2"))
    filters.append(lambda stack: stack.keras != "keras2.3" or stack.tensorflow == "tf1.15")
    if "tensorflow" not in found and "standalone-keras" not in found:
        filters.append(lambda stack: stack.keras == "keras3")
    return filters
