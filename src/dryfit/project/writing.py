"""Replacing a file so that it is whole at every moment."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress


class ChangedMeanwhile(OSError):
    pass


def replace_file(path: str, content: bytes, expected: bytes | None = None) -> None:
    """Keeps permissions and symbolic links. With `expected`, a file that holds anything else stays."""
    path = os.path.realpath(path)
    exists = os.path.exists(path)
    if exists and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        raise PermissionError(0, "it is not a writable file")
    handle, temporary = tempfile.mkstemp(prefix=".dryfit-", dir=os.path.dirname(path))
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        if exists:
            status = os.stat(path)
            with suppress(OSError, AttributeError):
                os.chown(temporary, status.st_uid, status.st_gid)
            shutil.copymode(path, temporary)
        else:
            os.umask(mask := os.umask(0))
            os.chmod(temporary, 0o666 & ~mask)
        if expected is not None:
            with open(path, "rb") as current:
                if current.read(len(expected) + 1) != expected:
                    raise ChangedMeanwhile(0, "it changed while it was being checked")
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
