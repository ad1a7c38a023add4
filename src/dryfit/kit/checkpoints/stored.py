"""A tensor in a file, whatever the file's format, and how names are spelt."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Segments = tuple[str, ...]

_DECORATION = re.compile(r"(/\.ATTRIBUTES/VARIABLE_VALUE|:\d+)$")


@dataclass(frozen=True, eq=False)
class Stored:
    """`names` are all that the tensor goes by. The first is the one to show.

    Keras 3 files number a layer's weights instead of naming them: `position` is then the tensor's
    number and their count. `portable` formats are written by any framework, in any layout.
    """

    names: tuple[str, ...]
    shape: tuple[int, ...]
    read: Callable[[], Array]
    position: tuple[int, int] | None = None
    portable: bool = False

    @property
    def name(self) -> str:
        return self.names[0]


def plain(name: str) -> str:
    """A name without the endings that TensorFlow adds."""
    return _DECORATION.sub("", name)


def segments(name: str) -> Segments:
    """TensorFlow parts a name with slashes and PyTorch with dots."""
    return tuple(filter(None, re.split(r"[/.]", name)))


def nearest(name: str, others: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(name, list(others), n=3, cutoff=0.0)


def dtype_named(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))
