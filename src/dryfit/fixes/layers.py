"""Templates that exchange or add a part of the model: the loss, a Flatten, a layer of another rank."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dryfit.fixes.scene import (
    EVIDENT,
    LAST_RESORT,
    LIKELY,
    POSSIBLE,
    Candidate,
    Scene,
    candidate,
)
from dryfit.fixes.spelling import before, indentation, keyword, last_name, quoted, replace, sibling
from dryfit.sizes import Place
from dryfit.source.files import Source

_LOSSES = (
    ("sparse_categorical_crossentropy", "categorical_crossentropy", "binary_crossentropy"),
    ("SparseCategoricalCrossentropy", "CategoricalCrossentropy", "BinaryCrossentropy"),
    ("sparse_categorical_accuracy", "categorical_accuracy", "binary_accuracy"),
    ("SparseCategoricalAccuracy", "CategoricalAccuracy", "BinaryAccuracy"),
    ("sparse_softmax_cross_entropy_with_logits", "softmax_cross_entropy_with_logits"),
    ("sparse_softmax_cross_entropy", "softmax_cross_entropy"),
)
# The first of each pair takes class numbers, and the second refuses them.
_TYPED_LOSSES = (
    ("CrossEntropyLoss", "BCEWithLogitsLoss"),
    ("cross_entropy", "binary_cross_entropy_with_logits"),
    ("softmax_cross_entropy_with_integer_labels", "softmax_cross_entropy"),
)
_FAMILIES = {name: family for family in _LOSSES for name in family}
_FLATTEN_RULES = (
    "loss-target",
    "layer-input",
    "matmul-size",
    "rank",
    "concat-size",
    "silent-broadcast",
)
_KEEPS_SHAPE = (
    "Dropout",
    "BatchNormalization",
    "Activation",
    "ReLU",
    "LeakyReLU",
    "add",
    "Sequential",
)


def propose(scene: Scene) -> Iterator[Candidate]:
    if scene.rule in (
        "loss-target",
        "label-range",
        "rank",
        "shape-mismatch",
    ):
        yield from _losses(scene)
        yield from _losses_by_dtype(scene)
    if scene.rule == "single-unit-softmax":
        yield from _replaced(scene, "softmax", "sigmoid")
    if scene.rule == "ragged-batch":
        yield from _replaced(scene, "batch", "padded_batch")
    if scene.rule == "pinned-input-size":
        for place, call in scene.all_calls("Flatten")[:2]:
            name = "GlobalAveragePooling2D"
            title = f"use `{name}`, whose width is the same at any size"
            yield from _renamed(scene.source(place), call.func, name, LAST_RESORT, title)
    if scene.rule in ("layer-input", "variable-sharing", "matmul-size"):
        yield from _separate_cells(scene)
    if scene.rule in _FLATTEN_RULES:
        yield from _flattens(scene)
    if scene.rule in ("layer-input", "rank", "invalid-size"):
        yield from _layer_ranks(scene)


def _separate_cells(scene: Scene) -> Iterator[Candidate]:
    """`[cell()] * n` holds one cell n times."""
    for place in scene.program.calls:
        listed = scene.program.parents.get(place.node)
        if last_name(place.node).endswith("Cell") and isinstance(listed, ast.List):
            product = scene.program.parents[listed]
            if isinstance(product, ast.BinOp) and isinstance(product.op, ast.Mult):
                if product.left is listed and len(listed.elts) == 1:
                    source = scene.source(place)
                    cell, count = source.text_of(place.node), source.text_of(product.right)
                    edit = replace(source, product, f"[{cell} for _ in range({count})]")
                    yield candidate(EVIDENT, "make a new cell for each layer", edit)


def _word(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    return last_name(node) if isinstance(node, (ast.Name, ast.Attribute)) else ""


def _renamed(
    source: Source, node: ast.expr, name: str, rank: int, title: str
) -> Iterator[Candidate]:
    if isinstance(node, ast.Constant):
        yield candidate(rank, title, replace(source, node, quoted(source, name, node)))
    elif (spelled := sibling(source, node, name)) is not None:
        yield candidate(rank, title, replace(source, node, spelled[0]), *spelled[1])


def _replaced(scene: Scene, old: str, new: str) -> Iterator[Candidate]:
    source = scene.source(scene.entries[0])
    named = [n for n in ast.walk(source.tree) if isinstance(n, (ast.Constant, ast.Attribute))]
    for node in [node for node in named if _word(node) == old][:4]:
        yield from _renamed(source, node, new, LIKELY, f"use `{new}`")


def _losses(scene: Scene) -> Iterator[Candidate]:
    """The loss that suits the labels, alone and with the metrics that go with it."""
    # Two widths above 1 disagree about the classes, not about how labels are written.
    rank = POSSIBLE if len(scene.sizes) > 1 and min(scene.sizes[:2]) > 1 else EVIDENT
    rank = POSSIBLE if scene.ends_in_sigmoid else rank
    for source in {scene.source(place) for place in scene.entries}:
        named = [
            n for n in ast.walk(source.tree) if _word(n) in _FAMILIES and isinstance(n, ast.expr)
        ]
        # One output unit is no choice among classes.
        single = all(tensor.dims[-1:] == (1,) for tensor in scene.tensors if len(tensor.dims) > 1)
        for index in range(2 * (single and bool(scene.tensors)), 3):
            options = [
                option
                for node in named[:6]
                for name in _FAMILIES[_word(node)][index : index + 1]
                if name != _word(node)
                for option in _renamed(source, node, name, rank + (index == 2), f"use `{name}`")
            ]
            yield from options
            if len(options) > 1:
                edits = dict.fromkeys(edit for option in options for edit in option.fix.edits)
                yield candidate(options[0].rank, f"{options[0].fix.title} throughout", *edits)


def _losses_by_dtype(scene: Scene) -> Iterator[Candidate]:
    numbered = any((tensor.dtype or "").startswith("int") for tensor in scene.tensors)
    for pair in _TYPED_LOSSES:
        old, new = pair[::-1] if numbered else pair
        for place, call in scene.all_calls(old)[:2]:
            rank = LIKELY if numbered and len(scene.sizes) < 2 else POSSIBLE
            yield from _renamed(scene.source(place), call.func, new, rank, f"use `{new}`")


def _flattens(scene: Scene) -> Iterator[Candidate]:
    """A Flatten before each dense layer that follows a layer of another kind."""
    previous = ""
    rank = LIKELY if len(scene.sizes) < 2 or scene.rule != "layer-input" else POSSIBLE
    for place in scene.program.calls:
        name = last_name(place.node)
        if name in ("Dense", "Linear") and isinstance(place.node, ast.Call):
            if re.search(r"Conv|^(?!Global)\w*Pool|Embedding|Input|Rescaling|^$", previous):
                yield from _flatten_before(scene, place, place.node, rank + (not previous))
        if name[:1].isupper() and name not in _KEEPS_SHAPE:
            previous = name


def _flatten_before(scene: Scene, place: Place, layer: ast.Call, rank: int) -> Iterator[Candidate]:
    source, parents = scene.source(place), scene.program.parents
    spelled = sibling(source, layer.func, "Flatten")
    if spelled is None or keyword(layer, "input_shape", "input_dim") is not None:
        return
    flatten, imports = f"{spelled[0]}()", spelled[1]
    parent, title = parents[layer], f"add `Flatten()` before `{source.snippet(layer.func)}`"
    if isinstance(parent, ast.Call) and parent.func is layer and parent.args:
        given = parent.args[0]
        edit = replace(source, given, f"{flatten}({source.text_of(given)})")
    elif isinstance(parent, ast.Call) and last_name(parent) == "add":
        indent = indentation(source, parent)
        gap = "; " if indent is None else f"\n{indent}"
        edit = before(source, parent, f"{source.text_of(parent.func)}({flatten}){gap}")
    elif isinstance(parent, ast.List) or last_name(parent) == "Sequential":
        indent = indentation(source, layer)
        edit = before(source, layer, f"{flatten}, " if indent is None else f"{flatten},\n{indent}")
    else:
        return
    yield candidate(rank, title, edit, *imports)


def _layer_ranks(scene: Scene) -> Iterator[Candidate]:
    for place in [*scene.layers, *scene.entries[:1]]:
        call = place.node
        while isinstance(call, ast.Call) and isinstance(call.func, ast.Call):
            call = call.func
        if isinstance(call, ast.Call) and (
            match := re.fullmatch(r"(\w+)([123])([dD])", last_name(call))
        ):
            for other in "213".replace(match[2], ""):
                name = f"{match[1]}{other}{match[3]}"
                rank = LIKELY + (other == "3") + ("Conv" in name)
                yield from _renamed(scene.source(place), call.func, name, rank, f"use `{name}`")
