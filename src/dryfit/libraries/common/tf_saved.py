"""TensorFlow's checkpoints as a program meets them: written by itself, or on the disk."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dryfit.datafiles.reading import UnreadableFile
from dryfit.datafiles.tf_checkpoints import ObjectNode, State, read_index, read_objects, read_state
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import path_text
from dryfit.libraries.common.saved import recall, remember
from dryfit.shapes.checks import Shape
from dryfit.values import Value

STATE_FILE = "checkpoint"


class Stored(NamedTuple):
    shape: Shape | None
    dtype: str | None


class Bundle(NamedTuple):
    """`objects` is `None` where variables are known only by name.

    Of a checkpoint that the program wrote, the objects numbered in `vague` may have more children.
    """

    variables: Mapping[str, Stored]
    objects: Sequence[ObjectNode] | None = None
    vague: frozenset[int] = frozenset()


def _read_bundle(prefix: str) -> Bundle:
    index = read_index(prefix)
    variables = {name: Stored(entry.shape, entry.dtype) for name, entry in index.entries.items()}
    return Bundle(variables, read_objects(index))


def find_bundle(cx: Machine, prefix: Value) -> Bundle | None:
    return recall(cx, prefix, Bundle, _read_bundle, ".index")


def any_step(prefix: str) -> str:
    """Which step is saved last is seldom known, so the state file names them all."""
    return re.sub(r"-\d+$", "-{step}", prefix)


def save_bundle(
    cx: Machine, prefix: Value, bundle: Bundle | None, state_file: Value = None
) -> None:
    """`state_file` names the file beside it that is to list it as the latest, if any."""
    identity = None
    if bundle is not None:
        links = [tuple(node.children.items()) for node in bundle.objects or ()]
        identity = (tuple(bundle.variables.items()), tuple(links), bundle.vague)
    remember(cx, prefix, bundle, identity)
    text = path_text(prefix)
    if text is not None and isinstance(state_file, str):
        every_step = any_step(text)
        remember(cx, every_step, bundle, identity)
        folder, name = os.path.split(every_step)
        state = State(name, ())
        remember(cx, os.path.join(folder, state_file), state, state)


def latest_prefix(cx: Machine, folder: Value, state_file: str = STATE_FILE) -> str | None:
    text = path_text(folder)
    if text is None:
        return None
    state = recall(cx, os.path.join(text, state_file), State, _read_state)
    return None if state is None else os.path.join(text, state.latest)


def _read_state(path: str) -> State:
    folder, name = os.path.split(path)
    state = read_state(folder, name)
    # TensorFlow then finds no checkpoint, and a program that resumes starts afresh.
    if not os.path.isfile(os.path.join(folder, state.latest) + ".index"):
        raise UnreadableFile(path, f"it names {state.latest}, which was not found")
    return state
