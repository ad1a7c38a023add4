"""`pathlib`, temporary folders, and objects that are pickled and read back."""

import io
import os
import tempfile

from dryfit.intrinsics import export, is_unknown, path_text, remember_written, unknown, written


@export("pathlib.{Path,PurePath,PosixPath}")
class Path:
    def __init__(self, *parts):
        self._path = os.path.join(*parts) if parts else "."

    def __truediv__(self, other):
        return Path(self._path, other)

    def __rtruediv__(self, other):
        return Path(other, self._path)

    def joinpath(self, *parts):
        return Path(self._path, *parts)

    def __str__(self):
        return self._path

    as_posix = __fspath__ = __str__

    @property
    def parent(self):
        return Path(os.path.dirname(self._path) or ".")

    @property
    def name(self):
        return os.path.basename(self._path)

    @property
    def stem(self):
        return os.path.splitext(self.name)[0]

    @property
    def suffix(self):
        return os.path.splitext(self.name)[1]

    def with_suffix(self, suffix):
        return Path(os.path.splitext(self._path)[0] + suffix)

    def with_name(self, name):
        return self.parent / name

    def resolve(self, strict=False):
        return Path(os.path.abspath(self._path))

    absolute = resolve

    def expanduser(self):
        return self

    def exists(self):
        return os.path.exists(self._path)

    is_file = is_dir = exists

    def glob(self, pattern="*"):
        return [Path(name) for name in os.listdir(self._path)]

    rglob = iterdir = glob

    def open(self, mode="r", *args, **kwargs):
        return open(self._path, mode)

    def read_text(self, *args, **kwargs):
        return io.text_of(self._path)

    def read_bytes(self):
        return open(self._path, "rb").read()

    def write_bytes(self, data):
        return open(self._path, "wb").write(data)

    def write_text(self, *args, **kwargs):
        remember_written(self._path, unknown())


@export("tempfile.TemporaryDirectory")
class TemporaryDirectory:
    def __init__(self, *args, **kwargs):
        self.name = tempfile.mkdtemp()

    def __enter__(self):
        return self.name

    def __exit__(self, *details):
        return False


@export("pickle.dump", "cPickle.dump")
def dump(obj, file, *args, **kwargs):
    if not is_unknown(file) and path_text(file.name) is not None:
        remember_written(file.name, (dump, obj))


@export("pickle.load", "cPickle.load")
def load(file, **kwargs):
    """Only what the program itself pickled is known. A file on the disk is never unpickled."""
    content = None if is_unknown(file) else written(file.name)
    if not is_unknown(content) and isinstance(content, tuple) and content[0] is dump:
        remember_written(file.name, unknown())  # a second load would read a second object
        return content[1]
    return unknown()
