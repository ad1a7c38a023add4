"""The process that parses a Keras file for `keras_files`, and prints what it found as JSON."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Iterator
from itertools import count
from typing import IO, Any

import h5py

from dryfit.datafiles.keras_files import KerasFile, StoredLayer, Weight
from dryfit.datafiles.reading import Malformed, UnreadableFile, opened

_MOST_CONFIG_BYTES = 16 << 20
# A stored member is read in place. Only a compressed one, which Keras never writes, is unpacked.
_MOST_UNPACKED_BYTES = 64 << 20
_MOST_OBJECTS = 100_000
_DEEPEST = 64
_WEIGHTS_MEMBER = "model.weights.h5"
_TOP_LEVEL = "top_level_model_weights"


def _read(path: str) -> KerasFile:
    """The format is told from the content: Keras 2 writes HDF5 under any name, `.keras` too."""
    with opened(path) as file:
        is_archive = file.read(4) == b"PK\3\4"
        file.seek(0)
        try:
            return _read_archive(file) if is_archive else _read_hdf5(file)
        except Malformed:
            raise
        except Exception as error:
            # h5py, zipfile and the decompressors have no common exception for damage.
            raise Malformed(f"it is damaged, or is not a Keras file ({error})") from error


def _read_archive(file: IO[bytes]) -> KerasFile:
    import zipfile

    with zipfile.ZipFile(file) as archive:

        def unpacked(name: str, most: int) -> bytes:
            member = archive.getinfo(name)
            # zipfile does not bound the output of the other decompressors.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Malformed(f"its {name} is compressed in a way that dryfit does not read")
            if member.file_size > most:
                raise Malformed(f"its {name} unpacks to more than {most:,} bytes")
            with archive.open(member) as stream:
                return stream.read(most)

        config = _config(unpacked("config.json", _MOST_CONFIG_BYTES))
        version = json.loads(unpacked("metadata.json", _MOST_CONFIG_BYTES)).get("keras_version", "")
        member = archive.getinfo(_WEIGHTS_MEMBER)
        if member.compress_type == zipfile.ZIP_STORED:
            found = _read_hdf5(
                _Window(file, _data_offset(file, member.header_offset), member.file_size)
            )
        else:
            found = _read_hdf5(io.BytesIO(unpacked(_WEIGHTS_MEMBER, _MOST_UNPACKED_BYTES)))
    return found._replace(config=config, keras_version=str(version))


def _data_offset(file: IO[bytes], header: int) -> int:
    """Where a member's bytes start: after its local header, whose name and extra field vary."""
    file.seek(header + 26)
    return header + 30 + sum(int.from_bytes(file.read(2), "little") for _ in range(2))


class _Window:
    """A part of a file as a file. zipfile's own streams seek by reading all that lies between."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self.file, self.start, self.size = file, start, size
        self.position = 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def tell(self) -> int:
        return self.position

    def read(self, size: int) -> bytes:
        self.file.seek(self.start + self.position)
        data = self.file.read(max(min(size, self.size - self.position), 0))
        self.position += len(data)
        return data


def _read_hdf5(file: IO[bytes] | _Window) -> KerasFile:
    with h5py.File(file, "r") as root:
        version = _text(root.attrs.get("keras_version", ""))
        config = _config(root.attrs["model_config"]) if "model_config" in root.attrs else None
        if config is not None and "training_config" in root.attrs:
            config["compile_config"] = _config(root.attrs["training_config"])
        group = root
        if _names(root, "layer_names") is None and "model_weights" in list(root):
            group = _member(root, "model_weights")
        names = _names(group, "layer_names")
        if names is None:
            layers = dict(_layers_by_path(root, (), count()))
            if not layers:
                raise Malformed("it holds no Keras weights")
            return KerasFile(False, layers, config, version)
        layers = {name: _legacy_layer(group, name) for name in names}
        if len(layers) < len(names):
            raise Malformed("two of its layers have one name")
        if _TOP_LEVEL in list(group):
            layers[""] = _legacy_layer(group, _TOP_LEVEL)
        return KerasFile(True, layers, config, _text(group.attrs.get("keras_version", version)))


def _config(text: str | bytes) -> dict[str, Any]:
    config = json.loads(text)
    if not isinstance(config, dict):
        raise Malformed("its model's configuration is damaged")
    return config


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _names(group: Any, attribute: str) -> list[str] | None:
    """A list of names, which Keras splits over numbered attributes when it is long."""
    parts = [attribute] if attribute in group.attrs else []
    if not parts:
        while f"{attribute}{len(parts)}" in group.attrs:
            parts.append(f"{attribute}{len(parts)}")
    return [_text(name) for part in parts for name in group.attrs[part]] if parts else None


def _member(group: Any, path: str) -> Any:
    """Walk by hard links alone: any other kind could lead to another file."""
    for name in filter(None, path.split("/")):
        link = group.get(name, getlink=True)
        if link is None:
            raise Malformed(f"it lists {path} but does not hold it")
        if not isinstance(link, h5py.HardLink):
            raise Malformed(f"its {path} is a link, which dryfit does not follow")
        group = group[name]
    return group


def _weight(group: Any, path: str) -> Weight:
    dataset = _member(group, path)
    # Even asking for the shape of a virtual dataset may open its sources.
    if dataset.is_virtual or dataset.external:
        raise Malformed(f"its {path} is kept in another file")
    return Weight(dataset.name, tuple(dataset.shape), dataset.dtype.name)


def _legacy_layer(parent: Any, name: str) -> StoredLayer:
    group = _member(parent, name)
    paths = _names(group, "weight_names") or ()
    return StoredLayer(name, tuple([_weight(group, path) for path in paths]))


def _layers_by_path(
    group: Any, path: tuple[str, ...], seen: Iterator[int]
) -> Iterator[tuple[str, StoredLayer]]:
    for name in group:
        # Hard links can form cycles.
        if next(seen) > _MOST_OBJECTS or len(path) > _DEEPEST:
            raise Malformed("it holds too many groups")
        member = _member(group, name)
        if not isinstance(member, h5py.Group):
            continue
        if name == "vars":
            keys = sorted(member, key=lambda key: (len(key), key))
            weights = tuple([_weight(member, key) for key in keys])
            yield "/".join(path), StoredLayer(_text(member.attrs.get("name", "")), weights)
        else:
            yield from _layers_by_path(member, (*path, name), seen)


if __name__ == "__main__":
    try:
        print(json.dumps(_read(sys.argv[1])))
    except UnreadableFile as error:
        print(json.dumps(error.reason))
    sys.stdout.flush()
    os._exit(0)  # unloading NumPy takes longer than the reading did
