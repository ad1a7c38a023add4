"""Reading a data file that the program names, and saying where its sizes came from."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TypeVar

from dryfit.datafiles.arrays import StoredArray
from dryfit.datafiles.reading import Malformed, UnreadableFile
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import locate, path_text, written
from dryfit.shapes.checks import show
from dryfit.sizes import Origin, Size, origins_of, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import MISSING, Tensor, Value
from dryfit.values.dtypes import dtype_named

Content = TypeVar("Content")


def read_data(cx: Machine, path: Value, reader: Callable[[str], Content]) -> Content | None:
    """What a reader makes of a file on the disk. `None`, with a note, if it cannot be read."""
    text = path_text(path)
    if text is None or written(cx, path) is not MISSING or cx.options.get("no_data"):
        return None
    found = locate(cx, path)
    reason = "it was not found"
    try:
        if found is not None:
            return reader(found)
    except UnreadableFile as error:
        reason = error.reason
    except Malformed as error:
        reason = str(error)
    cx.note(f"the sizes in {text} are unknown: {reason}")
    return None


def file_name(path: Value) -> str:
    return os.path.basename(path_text(path) or "the file")


def noted(cx: Machine, size: Size, text: str, *causes: Value) -> Size:
    """A size whose origin is this sentence."""
    return traced(size, Origin(NOTE, cx.here, origins_of(causes), text))


def stored_tensor(cx: Machine, stored: StoredArray, where: str) -> Tensor:
    text = f"{where} holds an array of shape {show(stored.shape)}"
    return noted_array(cx, stored.shape, dtype_named(stored.dtype), text)


def noted_array(cx: Machine, shape: tuple[Size, ...], dtype: str | None, text: str) -> Tensor:
    """An array whose rank and sizes are all explained by one sentence."""
    origin = Origin(NOTE, cx.here, (), text)
    result = Tensor([traced(size, origin) for size in shape], dtype, kind="np.ndarray")
    result.origin = origin
    return result
