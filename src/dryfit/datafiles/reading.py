"""Opening files that nobody vouches for: only regular ones, and only as much as is needed."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO


class UnreadableFile(Exception):
    """A file is absent, damaged, or of a form that dryfit does not read."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"cannot read {path}: {reason}")
        self.path = path
        self.reason = reason


class Malformed(Exception):
    """Raised inside `opened`, which adds the path. The message completes "cannot read PATH: "."""


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """A regular file. Whatever goes wrong with reading it is raised as `UnreadableFile`."""
    try:
        # Opening a pipe would block, and opening a device may have effects.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Malformed("it is not a regular file")
        with open(path, "rb") as file:
            yield file
    except FileNotFoundError:
        raise UnreadableFile(path, "it does not exist") from None
    except (Malformed, OSError, ValueError) as error:
        raise UnreadableFile(path, getattr(error, "strerror", None) or str(error)) from error


def read_span(file: BinaryIO, offset: int, size: int, most: int) -> bytes:
    """Exactly these bytes, where a header that may be wrong has given their place."""
    if min(offset, size) < 0 or offset + size > file.seek(0, os.SEEK_END):
        raise Malformed("it is cut short")
    if size > most:
        raise Malformed(f"it needs more than {most:,} bytes read")
    file.seek(offset)
    return file.read(size)


def read_whole(file: BinaryIO, most: int) -> bytes:
    return read_span(file, 0, file.seek(0, os.SEEK_END), most)
