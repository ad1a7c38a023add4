"""`os`, `os.path` and `sys`. Whether a file exists is left undecided: it may by the time of the run."""

from __future__ import annotations

import os
import posixpath

from dryfit.interpreter import Machine
from dryfit.libraries.common.files import path_text
from dryfit.libraries.registry import constant, function
from dryfit.shapes.checks import Undecided
from dryfit.sizes.origins import derived
from dryfit.values import ListValue, Unknown, Value, unknown_text
from dryfit.values.containers import unknown_runs
from dryfit.values.host import from_host

constant("os.{sep,path.sep}", "/")
constant("os.{curdir,path.curdir}", ".")
constant("os.{pardir,path.pardir}", "..")
constant("sys.{maxsize,maxint}", 2**63 - 1)


def _register_text_function(name: str, parts: int = 1) -> None:
    @function(f"os.path.{name}")
    def transform(*paths: Value) -> Value:
        texts = [path_text(path) for path in paths]
        if not texts or None in texts or (len(texts) > 1 and name != "join"):
            return unknown_text() if parts == 1 else tuple([unknown_text() for _ in range(parts)])
        return from_host(getattr(posixpath, name)(*texts), derived(texts[-1], texts[0]))


for _name in ("join", "dirname", "basename", "normpath"):
    _register_text_function(_name)
for _name in ("split", "splitext"):
    _register_text_function(_name, 2)


@function("os.path.{abspath,realpath}")
def absolute(cx: Machine, path: Value) -> Value:
    text = path_text(path)
    if text is None:
        return unknown_text()
    # A module's `__file__` is relative to dryfit's working folder, the program's own paths to its own.
    start = "" if os.path.exists(text) and text.endswith(".py") else cx.importer.script_folder
    return os.path.abspath(os.path.join(start, text))


@function("os.path.expanduser", "os.fspath")
def unchanged(path: Value) -> Value:
    return path_text(path) or path


@function("os.getcwd")
def working_folder(cx: Machine) -> Value:
    return absolute(cx, ".")


@function("os.path.{exists,isfile,isdir}")
def exists(cx: Machine, path: Value) -> Value:
    """A run may find the file or not, so a fault behind this test is a real one."""
    key = ("exists", path_text(path) or str(id(path)))
    return cx.unknown_attributes.setdefault(key, Unknown(kind="bool", data=True))


@function("os.listdir", "glob.{glob,iglob}")
def listing(*args: Value, **kwargs: Value) -> Value:
    return ListValue(unknown_runs(Unknown(kind="str", data=True)))


@function("tempfile.{mkdtemp,mktemp,gettempdir}")
def temporary_name(cx: Machine, *args: Value, **kwargs: Value) -> Value:
    """A name that no real file has, so that what is saved under it can be followed."""
    return f"/<temporary folder of line {cx.here.node.lineno}>"


@function("sys.path.{append,insert}")
def extend_import_path(cx: Machine, *args: Value) -> None:
    text = path_text(args[-1]) if args else None
    if text is None:
        raise Undecided
    folder = os.path.join(cx.importer.script_folder, text)
    # A module is known by its path, so all paths take the form of the script's.
    like_script = os.path.abspath if os.path.isabs(cx.importer.script_folder) else os.path.relpath
    cx.importer.roots.append(like_script(folder if os.path.isdir(folder) else text or "."))
