"""`open`, and the object that it returns."""

import io

from dryfit.intrinsics import export, is_unknown, path_text, remember_written, unknown, written


def _bytes_of(path):
    """The unknown bytes that the program wrote there, or else ones that know their file."""
    content = None if path_text(path) is None else written(path)
    if not is_unknown(content):
        content = unknown()
        content._path = path
    return content


@export("builtins.open")
class File:
    def __init__(self, file, mode="r", *args, **kwargs):
        self.name = path_text(file) or file
        self._untouched_bytes = mode in ("rb", "wb")
        self._readable = mode in ("r", "rt", "rU")
        if path_text(file) is not None and not self._readable and mode != "rb":
            remember_written(file, unknown())

    def __enter__(self):
        return self

    def __exit__(self, *details):
        return False

    def read(self, *size):
        """The content is known only to a first read of the whole of a small text file."""
        untouched, self._untouched_bytes = self._untouched_bytes, False
        if untouched and not size:
            return _bytes_of(self.name)
        whole, self._readable = self._readable and not size, False
        return io.text_of(self.name) if whole else unknown()

    def readline(self):
        self._readable = False
        return unknown("str")

    __next__ = readline

    def readlines(self):
        return self.read().splitlines(True)

    def __iter__(self):
        return iter(self.readlines())

    def write(self, text):
        if path_text(self.name) is not None:
            whole, self._untouched_bytes = self._untouched_bytes and is_unknown(text), False
            remember_written(self.name, text if whole else unknown())
        return unknown()

    writelines = write

    def close(self):
        return None
