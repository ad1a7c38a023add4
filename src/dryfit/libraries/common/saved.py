"""Finding the checkpoint that a path stands for, and saying how it differs from a model."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from dryfit.datafiles.reading import UnreadableFile
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import locate, path_text, remember_written, written
from dryfit.shapes.checks import Mismatch, Shape, show
from dryfit.sizes import Size, differ, origin_of, origins_of
from dryfit.values import MISSING, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.scalars import text_from

Content = TypeVar("Content")

# A path that holds a field, as "weights.{epoch:02d}.h5" does, stands for every file that fits it.
_FIELD = re.compile(r"\{[^{}]*\}")
_FILLED = rf"(?: *-?[\d.]+(?:e[-+]\d+)?|nan|inf|{_FIELD.pattern})"


class _Written:
    """Keeps a checkpoint apart from the program's values, so that merging never looks into it."""

    def __init__(self, content: object) -> None:
        self.content = content


def remember(cx: Machine, path: Value, content: object, identity: Hashable = None) -> None:
    """The program saves `content`, or something unknown if that is `None`.

    Saves of equal `identity` count as the same, so that they survive a loop or a branch.
    """
    value: Value = Unknown()
    if content is not None:
        value = cx.state("checkpoints").setdefault(identity, _Written(content))
    known = path_text(path) is not None or isinstance(path, Unknown)
    remember_written(cx, path if known else Unknown(), value)


def recall(
    cx: Machine, path: Value, kind: type[Content], load: Callable[[str], Content], suffix: str = ""
) -> Content | None:
    """What the program saved there, or else what `load` reads from the disk; `None` if unknown."""
    found, text = written(cx, path), path_text(path)
    if text is not None:
        on_disk = locate(cx, text, suffix)
        for candidate in _fitting(cx, text):
            if found is MISSING and on_disk is None and not cx.options.get("no_data"):
                found = candidate
            elif candidate is not found:
                return None
        if found is MISSING and not cx.options.get("no_data"):
            return _load(cx, text + suffix, on_disk, lambda file: load(file.removesuffix(suffix)))
    return (
        found.content if isinstance(found, _Written) and isinstance(found.content, kind) else None
    )


def _fitting(cx: Machine, text: str) -> list[Value]:
    """What was saved under paths with fields that this path fits."""
    found = []
    for key, content in cx.state("files").items():
        if isinstance(key, str) and len(parts := _FIELD.split(key)) > 1:
            if re.fullmatch(_FILLED.join(map(re.escape, parts)), os.path.normpath(text)):
                found.append(read(content))
    return found


def _load(
    cx: Machine, name: str, file: str | None, load: Callable[[str], Content]
) -> Content | None:
    reason = "it was not found"
    if file is not None:
        cache = cx.state("checkpoints")
        try:
            if (name, file) not in cache:
                cache[name, file] = load(file)
            content: Content = cache[name, file]
            return content
        except UnreadableFile as error:
            reason = error.reason
    cx.note(f"what is restored from {name} was not checked: {reason}")
    return None


def label_of(path: Value) -> str:
    return path_text(path) or "the checkpoint"


def clash(mine: Shape, stored: Shape) -> tuple[Size, ...] | None:
    """The sizes to blame if two shapes certainly differ, the model's first; else `None`."""
    if len(mine) != len(stored):
        return mine
    pairs = [pair for pair in zip(mine, stored, strict=True) if differ(*pair)]
    return (*[pair[0] for pair in pairs], pairs[0][1]) if pairs else None


def both_shapes(subject: str, mine: Shape, source: str, stored: Shape) -> str:
    return f"{subject} has shape {show(mine)}, but {source} holds {show(stored)}"


def nearest(name: str, *choices: Iterable[str]) -> str | None:
    """The most similar name in the first of the `choices` that has one."""
    from difflib import get_close_matches

    matches = (get_close_matches(name, list(names), 1, 0.5) for names in choices)
    return next((found[0] for found in matches if found), None)


def renamed_parts(name: str, stored: str) -> tuple[str, str]:
    """What is left of two names without the scopes at their starts and ends that agree."""
    mine, theirs = name.split("/"), stored.split("/")
    for end in (0, -1):
        while mine and theirs and mine[end] == theirs[end]:
            del mine[end], theirs[end]
    return "/".join(mine), "/".join(theirs)


def written_as(part: str, *sources: Value) -> list[str]:
    """The strings behind some names that spell a part of them, each with its own origin."""
    words = part.split("/")
    return [
        text_from(origin.value, origin)
        for start in origins_of(sources)
        for origin in start.ancestry(200)
        if isinstance(origin.value, str) and not origin.parents and origin.place is not None
        if any(word in words for word in origin.value.split("/") if word)
    ]


def is_written_down(name: Value) -> bool:
    """Whether the program chose this name. The framework numbers the others as it goes."""
    return isinstance(name, str) and origin_of(name) is not None


def first_of(cx: Machine, mismatches: Sequence[Mismatch], noun: str) -> None:
    """Make one finding of a whole load: the first, which counts the rest.

    It is a warning if all are `late`: the load lets them pass, and a later use may or may not fail.
    """
    if not mismatches:
        return
    first, more = min(mismatches, key=lambda mismatch: mismatch.late), len(mismatches) - 1
    if more:
        counted = f"1 more {noun} differs" if more == 1 else f"{more} more {noun}s differ"
        first.notes = [*first.notes, counted]
    if first.late:
        first.notes = [*first.notes, "the variable silently takes the stored shape"]
        cx.warn(first)
    else:
        # Raising it would blame every tensor among the call's arguments.
        cx.fail(first, (), "tf.Tensor")


def was_saved_as(cx: Machine, path: str, kind: type) -> bool:
    found = [written(cx, path), *_fitting(cx, path)]
    return any(isinstance(item, _Written) and isinstance(item.content, kind) for item in found)
