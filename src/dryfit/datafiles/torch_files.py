"""The names, shapes and dtypes in files that `torch.save` wrote, and in safetensors files."""

from __future__ import annotations

import io
import json
from typing import Any, BinaryIO

from dryfit.datafiles.arrays import StoredArray
from dryfit.datafiles.pickles import Opaque, fill, outline
from dryfit.datafiles.reading import Malformed, UnreadableFile, opened, read_span

_MOST_BYTES = 32 << 20
_MOST_NODES = 200_000
_MOST_AXES = 64
_DEEPEST = 100
_LONGEST_NAME = 4096
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {
    "Float": "float32", "Double": "float64", "Half": "float16", "BFloat16": "bfloat16", "Bool": "bool",
    "Long": "int64", "Int": "int32", "Short": "int16", "Char": "int8", "Byte": "uint8",
    "ComplexFloat": "complex64", "ComplexDouble": "complex128", "QInt8": "qint8", "QUInt8": "quint8",
}  # fmt: skip
_TENSOR_MAKERS = ("_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_tensor_v3", "_rebuild_qtensor")
_SAFE_FAMILIES = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}
# The attributes in which a whole pickled module keeps its members, whose names leave them out.
_MODULE_TABLES = ("_parameters", "_buffers", "_modules")


def read_torch_file(path: str) -> object:
    """What was saved: containers, numbers and strings, with a `StoredArray` for each tensor.

    Any other object is an `Opaque`. Containers may be shared or hold themselves.
    """
    with opened(path) as file:
        is_archive = file.read(2) == b"PK"
        file.seek(0)
        if is_archive:
            return outline(io.BytesIO(_archived_pickle(file)), _built)
        stream = io.BytesIO(file.read(_MOST_BYTES))
        if outline(stream, _built) != _LEGACY_MAGIC:
            raise Malformed("it was not written by torch.save")
        # The format's version and the writer's byte order come before the object.
        return [outline(stream, _built) for _ in range(3)][-1]


def _archived_pickle(file: BinaryIO) -> bytes:
    import zipfile

    try:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                if member.filename.partition("/")[2] == "data.pkl":
                    # zipfile does not bound the output of the other decompressors.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise Malformed("it is compressed in an unusual way")
                    with archive.open(member) as content:
                        return content.read(_MOST_BYTES)
    except Malformed:
        raise
    except Exception as error:
        # zipfile and zlib have no common exception for damage.
        raise Malformed("it is damaged") from error
    raise Malformed("it was not written by torch.save")


def _shape(sizes: object) -> tuple[int, ...]:
    if not isinstance(sizes, (tuple, list)) or len(sizes) > _MOST_AXES:
        raise Malformed("a tensor's shape is damaged")
    if any(type(size) is not int or not 0 <= size < 1 << 63 for size in sizes):
        raise Malformed("a tensor's shape is damaged")
    return tuple(sizes)


def _last_word(thing: object) -> str:
    return thing.name.rpartition(".")[2] if isinstance(thing, Opaque) else ""


def _built(name: str, arguments: tuple[Any, ...]) -> object:
    module, _, word = name.rpartition(".")
    if name == "torch._tensor._rebuild_from_type_v2" and isinstance(arguments[0], Opaque):
        module, _, word = arguments[0].name.rpartition(".")
        arguments = arguments[2]
    if name == "collections.OrderedDict":
        found: dict[object, object] = {}
        # Python 2 gave the items as an argument. They are used up, so that sharing them costs nothing.
        while arguments and isinstance(arguments[0], list) and arguments[0]:
            fill(found, list(arguments[0].pop()[:2]))
        return dict(reversed(found.items()))
    if name == "torch.Size":
        return _shape(arguments[0])
    if module != "torch._utils":
        return None
    if word in _TENSOR_MAKERS:
        storage = _last_word(arguments[0][1]).removesuffix("Storage")
        dtype = _last_word(arguments[6]) if word.endswith("v3") else _STORAGES.get(storage, "")
        return StoredArray(_shape(arguments[2]), dtype)
    return arguments[0] if word.startswith("_rebuild_parameter") else None


def pickled_array(thing: object) -> StoredArray | None:
    """The NumPy array that a part of a saved object stands for, if it is one."""
    if not isinstance(thing, Opaque) or not thing.name.endswith("core.multiarray._reconstruct"):
        return None
    try:
        return StoredArray(_shape(thing.state[1]), "") if isinstance(thing.state, tuple) else None
    except (Malformed, IndexError):
        return None


def read_torch_tensors(path: str) -> dict[str, StoredArray]:
    """Every tensor of a file that `torch.save` wrote, by the keys that lead to it, joined with dots."""
    found: dict[str, StoredArray] = {}
    pending: list[tuple[str, object, tuple[int, ...]]] = [("", read_torch_file(path), ())]
    left = _MOST_NODES
    while pending:
        name, thing, above = pending.pop()
        if isinstance(thing, StoredArray):
            found[name] = thing
        elif id(thing) not in above and (parts := _parts(thing)):
            left -= len(parts)
            if left < 0 or len(above) > _DEEPEST:
                raise UnreadableFile(path, "it holds too many objects")
            inside = (*above, id(thing))
            for key, part in reversed(parts):
                inner = f"{name}.{key[:_LONGEST_NAME]}".strip(".")
                pending.append((inner[:_LONGEST_NAME], part, inside))
    return found


def _parts(thing: object) -> list[tuple[str, object]]:
    if isinstance(thing, Opaque):
        return [("", thing.state)]
    if isinstance(thing, dict):
        names = [
            "?" if isinstance(k, Opaque) else "" if k in _MODULE_TABLES else str(k) for k in thing
        ]
        return list(zip(names, thing.values(), strict=True))
    return (
        [(str(i), part) for i, part in enumerate(thing)] if isinstance(thing, (list, tuple)) else []
    )


def read_safetensors(path: str) -> dict[str, StoredArray]:
    with opened(path) as file:
        length = int.from_bytes(read_span(file, 0, 8, 8), "little")
        text = read_span(file, 8, length, _MOST_BYTES)
        try:
            return {
                name: StoredArray(_shape(entry["shape"]), _safe_dtype(entry["dtype"]))
                for name, entry in json.loads(text).items()
                if name != "__metadata__"
            }
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Malformed("its header is damaged") from error


def _safe_dtype(code: str) -> str:
    family = code.rstrip("0123456789")
    return (
        _SAFE_FAMILIES[family] + code[len(family) :] if family in _SAFE_FAMILIES else code.lower()
    )
