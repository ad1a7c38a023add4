"""Removing a folder, after which the checkpoints that it held say nothing."""

from __future__ import annotations

import os

from dryfit.interpreter import Machine
from dryfit.libraries.common.files import path_text, remember_written
from dryfit.libraries.registry import function
from dryfit.values import Unknown, Value

# The file in which TensorFlow names a folder's latest checkpoint.
_STATE_FILE = "checkpoint"


@function("shutil.rmtree", renamed={"dirname": "path"})
def remove_folder(cx: Machine, path: Value, *settings: Value, **named: Value) -> None:
    folder = path_text(path)
    if folder is None:
        remember_written(cx, Unknown(), Unknown())
        return
    start = os.path.join(os.path.normpath(folder), "")
    inside = [key for key in cx.state("files") if isinstance(key, str) and key.startswith(start)]
    for file in (*inside, start + _STATE_FILE):
        remember_written(cx, file, Unknown())
