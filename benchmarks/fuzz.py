"""Fuzz one of the project's own readers. It needs `pip install atheris`.

    python -m benchmarks.fuzz READER [SECONDS]

A reader may refuse its input. Any other exception, a hang or 2 GiB of memory is a crash, and its input
is saved in the working folder.
"""

import argparse
import io
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import ANY

import atheris

with atheris.instrument_imports(include=["dryfit.datafiles", "dryfit.source"]):
    from dryfit.datafiles import (
        arrays,
        flax_files,
        meta_graphs,
        tables,
        tf_checkpoints,
        torch_files,
    )
    from dryfit.datafiles.reading import UnreadableFile
    from dryfit.source import files, magics, newer, notebooks, pastes, python2  # noqa: F401

TESTS = Path(__file__).parents[1] / "tests"
_SOURCES = [
    b"# coding: latin-1\nprint 'a', `x`, 0777L\nexec 'a' in b\ntry: x <> y\nexcept A, e: raise B, 'b'\n",
    b"%matplotlib inline\n!ls \\\n a\nif x:\n\t%time y = 1\n        z = !pwd\nf?\n",
    b"type A[T] = list[T]\ndef f[T: int](x): return f'{x['a']!r:{w}}' + t'{x}'\n",
    b"    >>> x = 1  # dryfit: shape(N, 3)\n    ... y: Float[Array, 'a *b'] = 2\n",
    b'{"cells": [{"cell_type": "code", "source": ["%%time\\n", "x = (1"]}], "nbformat": 4}',
]


def _stored(*patterns):
    return [path.read_bytes() for pattern in patterns for path in TESTS.rglob(pattern)]


def _checkpoint(path):
    """The table and its data shard, which are stored one after the other."""
    table, end, data = Path(path).read_bytes().partition(tf_checkpoints.MAGIC)
    Path(f"{path}.index").write_bytes(table + end)
    Path(f"{path}.data-00000-of-00001").write_bytes(data)
    tf_checkpoints.read_objects(tf_checkpoints.read_index(path))


def _checkpoints():
    pairs = [
        (path, path.with_suffix(".data-00000-of-00001")) for path in TESTS.glob("data/**/*.index")
    ]
    return [table.read_bytes() + data.read_bytes() for table, data in pairs]


def _torch(path):
    """A bare pickle is put into an archive, whose checksums would stop most changes."""
    content = Path(path).read_bytes()
    if content.startswith(b"+"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a/data.pkl", content[1:])
    torch_files.read_torch_tensors(path)


def _torch_files():
    archives = [zipfile.ZipFile(io.BytesIO(content)) for content in _stored("archive.pt")]
    inner = [
        b"+" + a.read(name) for a in archives for name in a.namelist() if name.endswith(".pkl")
    ]
    return _stored("*.pt", "*.pth") + inner


def _table(path):
    for record in tables.records(tables.read_lines(path)[0]):
        tables.contents_of(record)


def _source(path):
    content = Path(path).read_bytes()
    files.parse_source("a.ipynb" if content.startswith(b"{") else "a.py", content)


READERS = {
    "checkpoint": (_checkpoint, _checkpoints),
    "graph": (meta_graphs.read_meta_graph, lambda: _stored("*.meta")),
    "torch": (_torch, _torch_files),
    "safetensors": (torch_files.read_safetensors, lambda: _stored("*.safetensors")),
    "flax": (flax_files.read_flax_tensors, lambda: _stored("*.msgpack")),
    "numpy": (arrays.read_numpy_file, lambda: _stored("*.npy", "several.npz")),
    "table": (_table, lambda: _stored("*.csv")),
    "source": (_source, lambda: _SOURCES),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("seconds", type=int, nargs="?", default=600)
    options = parser.parse_args()
    read, seeds = READERS[options.reader]
    warnings.simplefilter("ignore")
    tf_checkpoints.masked_checksum = lambda data: ANY
    with tempfile.TemporaryDirectory() as scratch:
        (corpus := Path(scratch, "corpus")).mkdir()
        for index, content in enumerate(seeds()):
            (corpus / str(index)).write_bytes(content)

        def attempt(content):
            Path(scratch, "input").write_bytes(content)
            with suppress(UnreadableFile, files.Unreadable):
                read(str(Path(scratch, "input")))

        limits = [f"-max_total_time={options.seconds}", "-timeout=30", "-rss_limit_mb=2048"]
        atheris.Setup([sys.argv[0], str(corpus), *limits], attempt)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
