"""The mistakes that people make, as edits to a working program."""

import ast
import re

_SWAPS = {
    "loss": [
        ("categorical_crossentropy", "sparse_categorical_crossentropy"),
        ("binary_crossentropy", "categorical_crossentropy"),
        ("CategoricalCrossentropy", "SparseCategoricalCrossentropy"),
        ("softmax_cross_entropy_with_logits", "sparse_softmax_cross_entropy_with_logits"),
        ("CrossEntropyLoss", "BCEWithLogitsLoss"),
        ("cross_entropy", "binary_cross_entropy_with_logits"),
        ("softmax_cross_entropy", "softmax_cross_entropy_with_integer_labels"),
    ],
    "layer rank": [
        (f"{name}1D", f"{name}2D")
        for name in (
            "Conv",
            "MaxPooling",
            "AveragePooling",
            "GlobalAveragePooling",
            "GlobalMaxPooling",
        )
    ]
    + [(f"{name}1d", f"{name}2d") for name in ("Conv", "MaxPool", "BatchNorm", "AdaptiveAvgPool")],
    "padding": [("same", "valid"), ("SAME", "VALID")],
}
_TOGGLES = {
    "return_sequences": "layer rank",
    "one_hot": "label encoding",
    "keepdims": "axis",
    "keepdim": "axis",
    "batch_first": "axis",
}
_DROPPED = {
    "dropped reshape": (
        "reshape",
        "expand_dims",
        "squeeze",
        "flatten",
        "transpose",
        "ravel",
        "view",
        "unsqueeze",
        "permute",
    ),
    "label encoding": ("to_categorical", "one_hot", "argmax"),
}
_RESHAPING_LAYERS = ("Flatten", "Reshape", "GlobalAveragePooling1D", "GlobalAveragePooling2D")
_LIBRARIES = re.compile(r"(tf|np|K|ops|keras|layers|utils|torch|F|jnp|jax)(\.\w+)*")
# Numbers in these places are not sizes.
_NOT_SIZES = re.compile(
    r"epoch|seed|step|verbose|random_state|rng|RandomState|print|plt|range|iter", re.I
)


def _name(call):
    return (
        getattr(call.func, "attr", getattr(call.func, "id", ""))
        if isinstance(call, ast.Call)
        else ""
    )


def _edits(node, parent, text):
    """(kind, replacement) for each mistake that can be made at a node."""
    if isinstance(node, ast.Constant):
        yield from _constant_edits(node.value, getattr(parent, "arg", None))
    word = getattr(node, "attr", None) or getattr(node, "id", None) or getattr(node, "value", None)
    for kind, pairs in _SWAPS.items():
        if kind == "padding" and not isinstance(node, ast.Constant):
            continue
        for old, new in [*pairs, *[pair[::-1] for pair in pairs]]:
            if word == old and not isinstance(node, ast.Name | ast.keyword):
                yield kind, new.join(text(node).rsplit(old, 1))
    name = _name(node)
    for kind, names in _DROPPED.items():
        if name in names:
            owner = getattr(node.func, "value", None)
            if owner is not None and not _LIBRARIES.fullmatch(text(owner)):
                yield kind, text(owner)
            elif node.args:
                yield kind, text(node.args[0])
    if name in ("matmul", "dot") and len(node.args) == 2:
        yield "operand order", f"{text(node.func)}({text(node.args[1])}, {text(node.args[0])})"
    if name == "add" and node.args and _name(node.args[0]) in _RESHAPING_LAYERS:
        yield "dropped reshape", "None"
    if isinstance(node, ast.Call) and _name(node.func) in _RESHAPING_LAYERS and node.args:
        yield "dropped reshape", text(node.args[0])
    if name == "Sequential":
        for item in node.args:
            if _name(item) in _RESHAPING_LAYERS:
                kept = ", ".join(text(other) for other in node.args if other is not item)
                yield "dropped reshape", f"{text(node.func)}({kept})"
    if isinstance(node, ast.List):
        for item in node.elts:
            if _name(item) in _RESHAPING_LAYERS:
                yield (
                    "dropped reshape",
                    f"[{', '.join(text(e) for e in node.elts if e is not item)}]",
                )


def _constant_edits(value, keyword):
    if isinstance(value, bool):
        if keyword in _TOGGLES:
            yield _TOGGLES[keyword], repr(not value)
    elif isinstance(value, int) and keyword in ("axis", "dim", "in_axes"):
        yield from [("axis", str(other)) for other in (0, 1, 2) if other != value]
    elif isinstance(value, int) and 0 < value <= 4096 and not _NOT_SIZES.search(keyword or ""):
        yield from [("size", str(other)) for other in {value + 1, value * 2, value // 2} - {0}]


def mutants(code):
    """Every (kind, line, code) that one mistake makes of a normalised program."""
    lines = [line.encode() for line in code.split("\n")]

    def text(node):
        return lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()

    for parent in ast.walk(ast.parse(code)):
        for node in ast.iter_child_nodes(parent) if not isinstance(parent, ast.JoinedStr) else ():
            if isinstance(node, ast.expr) and node.lineno == node.end_lineno:
                line = lines[node.lineno - 1]
                for kind, replacement in _edits(node, parent, text):
                    start = line.decode().strip().partition("(")[0]
                    if kind != "size" or not _NOT_SIZES.search(start):
                        edited = (
                            line[: node.col_offset]
                            + replacement.encode()
                            + line[node.end_col_offset :]
                        )
                        whole = [*lines[: node.lineno - 1], edited, *lines[node.lineno :]]
                        yield kind, node.lineno, b"\n".join(whole).decode()
