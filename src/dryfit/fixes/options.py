"""Templates that set a call's option: an axis, padding, a stride, `return_sequences`, a label mode."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dryfit.fixes.numbers import rewrite
from dryfit.fixes.scene import (
    EVIDENT,
    LAST_RESORT,
    LIKELY,
    POSSIBLE,
    Candidate,
    Scene,
    arguments,
    candidate,
)
from dryfit.fixes.spelling import keyword, last_name, quoted, replace, set_keyword
from dryfit.sizes import Place, origin_of
from dryfit.sizes.origins import DEFAULT
from dryfit.values import Tensor

_RECURRENT = ("LSTM", "GRU", "SimpleRNN", "RNN", "ConvLSTM2D", "CuDNNLSTM", "CuDNNGRU")
_BATCH_FIRST = (
    "LSTM",
    "GRU",
    "RNN",
    "MultiheadAttention",
    "TransformerEncoderLayer",
    "Transformer",
)
_JOINS = ("cat", "concat", "concatenate", "Concatenate", "stack")
_REDUCTION = re.compile(r"(reduce_)?(sum|mean|max|min|std|var|norm|prod|logsumexp|amax)")
_RANK_RULES = ("layer-input", "rank", "loss-target", "silent-broadcast", "concat-size", "broadcast")
_MODES = {
    "class_mode": ("categorical", "binary", "sparse"),
    "label_mode": ("categorical", "binary", "int"),
    "color_mode": ("rgb", "grayscale"),
}
_LOADERS = (
    "flow_from_directory",
    "flow_from_dataframe",
    "image_dataset_from_directory",
    "load_img",
)
_NEAREST = 10


def propose(scene: Scene) -> Iterator[Candidate]:
    if scene.rule in ("last-batch", "checkpoint-name", "checkpoint-shape"):
        return
    if scene.rule in ("axis", "index"):
        yield from _out_of_range(scene)
    if scene.rule == "transposed-conv-size":
        yield from _stride(scene)
    for place, call in scene.calls[:_NEAREST]:
        yield from _axis(scene, place, call)
    if scene.rule not in ("variable-sharing", "rank", "axis", "index"):
        yield from _padding(scene)
    if scene.rule in (*_RANK_RULES, "feed-shape", "shape-mismatch", "conv-channels"):
        yield from _switches(scene)
        yield from _modes(scene)


def with_option(
    scene: Scene, rank: int, place: Place, call: ast.Call, name: str, text: str
) -> Candidate:
    edit = set_keyword(scene.source(place), call, name, text)
    return candidate(rank, f"pass `{name}={text}` to `{last_name(call)}`", edit)


def _out_of_range(scene: Scene) -> Iterator[Candidate]:
    """The last axis or position that exists, or the one that an order of axes lacks."""
    place = scene.entries[0]
    source, node = scene.source(place), place.node
    if isinstance(node, ast.Subscript):
        for index in getattr(node.slice, "elts", [node.slice]):
            if isinstance(index, ast.Constant) and type(index.value) is int and index.value > 0:
                title = f"use the last one, `-1`, in `{source.snippet(node)}`"
                yield candidate(POSSIBLE, title, replace(source, index, "-1"))
    elif last_name(node) in ("permute", "transpose", "Permute"):
        order = [found for found in arguments(place) if isinstance(found.value, int)]
        axes = [found.value for found in order]
        lacking = [axis for axis in range(len(axes)) if axis not in axes]
        for found in order if len(lacking) == 1 and len(axes) > 2 else ():
            if found.value not in range(len(axes)) or axes.count(found.value) > 1:
                title = f"use axis {lacking[0]}, which the order lacks"
                yield candidate(EVIDENT, title, replace(source, found.node, str(lacking[0])))


def _stride(scene: Scene) -> Iterator[Candidate]:
    if len(scene.sizes) == 3:
        requested, stride, size = scene.sizes
        yield from rewrite(scene, size, -(-requested // max(stride, 1)), rank=POSSIBLE)
        yield from rewrite(scene, requested, size * stride, rank=POSSIBLE)
    for size, wanted in scene.fault.mismatch.cures:
        origin = origin_of(size)
        for step in origin.lineage() if origin else ():
            if step.kind == DEFAULT and step.text.isidentifier():
                for place in scene.editable([scene.fault.place.caller]):
                    if isinstance(place.node, ast.Call):
                        yield with_option(scene, EVIDENT, place, place.node, step.text, str(wanted))
        # The height's and the width's strides are usually written side by side.
        for place in scene.entries[:2]:
            for found in arguments(place):
                if isinstance(found.node, (ast.List, ast.Tuple)) and len(found.node.elts) in (2, 4):
                    pair = found.node.elts[1:3] if len(found.node.elts) == 4 else found.node.elts
                    if all(isinstance(node, ast.Constant) and node.value == size for node in pair):
                        edits = [replace(scene.source(place), node, str(wanted)) for node in pair]
                        yield candidate(EVIDENT, f"use a stride of {wanted}", *edits)


def _axis(scene: Scene, place: Place, call: ast.Call) -> Iterator[Candidate]:
    name, source = last_name(call), scene.source(place)
    tensors = [a.value for a in arguments(place) if isinstance(a.value, Tensor)]
    torch = any(t.kind.startswith("torch") for t in tensors) or keyword(call, "dim") is not None
    reduces = bool(_REDUCTION.fullmatch(name))
    # A layer's `dim` is its width.
    written = keyword(call, "axis", *["dim"] * (name[:1].islower() or "max" in name))
    if written is None and call.args and (reduces or name in (*_JOINS, "argmax", "expand_dims")):
        written = call.args[-1]
    axis = next((a.value for a in arguments(place) if a.node is written), None)
    here = place is scene.fault.place or place in scene.layers
    if not isinstance(axis, int) or written is None:
        if name in _JOINS and scene.rule == "concat-size":
            yield with_option(scene, LIKELY + 1, place, call, "dim" if torch else "axis", "-1")
        elif name == "stack" and not torch and len(call.args) == 1:
            yield with_option(scene, LIKELY + 1, place, call, "axis", "-1")
        return
    if reduces and keyword(call, "keepdims", "keepdim", "keep_dims") is None:
        if scene.rule in ("broadcast", "silent-broadcast", "concat-size", "rank"):
            yield with_option(
                scene, EVIDENT, place, call, "keepdim" if torch else "keepdims", "True"
            )
    rank = max([len(t.shape) for t in tensors if t.shape], default=3) + (name == "expand_dims")
    blamed = here and scene.rule in ("axis", "concat-size")
    for other in sorted(range(rank), key=lambda other: (other == 0, -other)):
        if other != axis % rank or not -rank <= axis < rank:
            title = f"use axis {other} in `{name}`"
            level = EVIDENT + (other == 0) if blamed else POSSIBLE + (other == 0)
            yield candidate(level, title, replace(source, written, str(other)))


def _padding(scene: Scene) -> Iterator[Candidate]:
    spatial = scene.rule in ("window-size", "transposed-conv-size", "skip-connection-size")
    rank = LIKELY + 1 if spatial else POSSIBLE + 1
    for place, call in scene.calls[: _NEAREST if spatial else _NEAREST * 2]:
        source = scene.source(place)
        texts = [a for a in arguments(place) if isinstance(a.value, str)]
        modes = [a for a in texts if str(a.value).lower() in ("same", "valid")]
        for found in modes:
            other = {"same": "valid", "valid": "same", "SAME": "VALID", "VALID": "SAME"}.get(
                str(found.value)
            )
            if other and (other.lower() == "same" or scene.rule != "window-size"):
                text = quoted(source, other, found.node)
                title = f"use {text} padding in `{last_name(call)}`"
                yield candidate(
                    rank + (other.lower() == "valid"), title, replace(source, found.node, text)
                )
        yield from _centred(scene, place, call, rank)
        keras_window = re.fullmatch(r"(\w*Conv|\w+Pool)\w*[123]D\w*", last_name(call))
        if keras_window and not modes and spatial and not last_name(call).startswith("Global"):
            yield with_option(scene, rank, place, call, "padding", quoted(source, "same"))


def _centred(scene: Scene, place: Place, call: ast.Call, rank: int) -> Iterator[Candidate]:
    """The padding with which a PyTorch convolution keeps its input's size."""
    if re.fullmatch(r"Conv[123]d", last_name(call)) and len(call.args) < 5:
        named = {
            a.keyword or ("kernel_size" * (a.node in call.args[2:3])): a.value
            for a in arguments(place)
        }
        kernel, padding = named.get("kernel_size"), named.get("padding", 0)
        if isinstance(kernel, int) and kernel % 2 and padding != kernel // 2:
            yield with_option(scene, rank, place, call, "padding", str(int(kernel) // 2))


def _is_true(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True


def _switches(scene: Scene) -> Iterator[Candidate]:
    rank = LIKELY if len(scene.sizes) < 2 or scene.rule.endswith(("target", "cast")) else POSSIBLE
    torch = any(last_name(place.node) == "Linear" for place in scene.program.calls)
    for place, call in scene.all_calls(*(_BATCH_FIRST if torch else _RECURRENT))[:4]:
        name = "batch_first" if torch else "return_sequences"
        if not (present := _is_true(keyword(call, name))) or not torch:
            yield with_option(scene, rank, place, call, name, str(not present))
    for place, call in scene.all_calls("read_data_sets")[:1]:
        yield with_option(
            scene, LIKELY, place, call, "one_hot", str(not _is_true(keyword(call, "one_hot")))
        )
    for place, call in scene.calls[:_NEAREST]:
        for name in ("keepdims", "keepdim", "batch_first"):
            if (written := keyword(call, name)) is not None:
                yield with_option(scene, POSSIBLE, place, call, name, str(not _is_true(written)))


def _modes(scene: Scene) -> Iterator[Candidate]:
    """Every loader gets the same mode, since training and validation data must agree."""
    loaders = scene.all_calls(*_LOADERS)
    for name, modes in _MODES.items():
        own = (
            "label_mode"
            if any("dataset" in last_name(call) for _, call in loaders)
            else "class_mode"
        )
        if name != ("color_mode" if scene.rule != "loss-target" else own):
            continue
        for mode in modes if loaders else ():
            edits = [
                set_keyword(source := scene.source(place), call, name, quoted(source, mode))
                for place, call in loaders
            ]
            rank = LIKELY + 1 if name == "color_mode" else LAST_RESORT - 2
            yield candidate(rank, f"load with `{name}={mode!r}`", *edits)
