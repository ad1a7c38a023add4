"""The placeholders and variables that a TensorFlow `.meta` file declares."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.datafiles.protobuf import Message
from dryfit.datafiles.reading import Malformed, opened, read_whole
from dryfit.datafiles.tf_checkpoints import DTYPES

_MOST_BYTES = 64 << 20
# The tensor of a resource variable is only a handle, so that kind is left out.
_OPS = ("Placeholder", "PlaceholderWithDefault", "VariableV2")


class Declared(NamedTuple):
    is_variable: bool
    dtype: str | None
    shape: tuple[int | None, ...] | None


def read_meta_graph(path: str) -> dict[str, Declared]:
    """They are keyed by their tensors' names, such as "images:0"."""
    found = {}
    with opened(path) as file:
        nodes = Message(read_whole(file, _MOST_BYTES)).message(2).strings(1)
        if not nodes:
            raise Malformed("it holds no graph")
        # Most of a graph's many nodes are passed over without being parsed.
        for node in [Message(n) for n in nodes if b"Placeholder" in n or b"VariableV2" in n]:
            if node.text(2) in _OPS:
                found[node.text(1) + ":0"] = _declared(node)
    return found


def _declared(node: Message) -> Declared:
    settings = {entry.text(1): entry.message(2) for entry in node.messages(5)}
    absent = Message(b"")
    sizes = [axis.number(1) for axis in settings.get("shape", absent).message(7).messages(2)]
    # Early releases wrote no axes for any shape that was not fully known.
    shape = tuple([None if size < 0 else size for size in sizes]) or None
    dtype = DTYPES.get(settings.get("dtype", absent).number(6))
    return Declared(node.text(2) == "VariableV2", dtype, shape)
