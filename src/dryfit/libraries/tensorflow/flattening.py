"""Flattening images to a wrong length. It can run, since the -1 changes the number of rows instead."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.shapes.checks import Mismatch, Shape, Undecided, show, warn
from dryfit.sizes import DATA, Origin, Size, below, product, symbol, traced
from dryfit.sizes.origins import ASSUMED
from dryfit.values import Node, Tensor, Value
from dryfit.values.conversions import as_tensor, static_size

_ALIKE = "a run is fed several examples, and as many labels"


def _noted(cx: Machine, what: str) -> set[object]:
    found: set[object] = cx.state("flattening").setdefault(what, set())
    return found


def check_flattening(cx: Machine, shape: Shape, target: Shape) -> None:
    if len(shape) != 4 or len(target) != 2 or target[0] != -1:
        return
    image, length = shape[1:], target[1]
    if not all(isinstance(size, int) and size > 0 for size in (*image, length)):
        return
    held = product(image)
    # Rows that are no longer than a line of the image are pixels or patches, not whole images.
    if length in (product(shape), held) or not below(product(image[1:]), length):
        return
    message = (
        f"each image of {show(shape)} holds {held} values, so rows of {length} "
        "change the batch size"
    )
    advice = f"flatten to {' * '.join(map(str, image))} values, and size the next weights for that"
    mismatch = Mismatch("reshape-size", message, length, *image, shape[0], advice=advice)
    if shape[0] in _noted(cx, "batches") and held % length != 0:
        raise mismatch
    # Rows that hold several whole images may be the frames of a film.
    if length % held != 0:
        _noted(cx, "places").add(cx.here.node)
    warn(mismatch)


def _has_open_rows(key: Tensor, value: Value) -> bool:
    try:
        shape = as_tensor(value).shape
    except Undecided:
        shape = None
    declared_open = bool(key.shape) and static_size(key.dims[0]) is None
    return declared_open and not (shape and isinstance(shape[0], int))


def with_common_rows(
    cx: Machine, nodes: Sequence[Node], feeds: Sequence[tuple[Tensor, Value]]
) -> Sequence[tuple[Tensor, Value]]:
    """Where a run cuts images apart, its feeds of unknown length are taken to be one batch."""
    places = _noted(cx, "places")
    if not places or not any(node.place and node.place.node in places for node in nodes):
        return feeds
    vague = [key for key, value in feeds if _has_open_rows(key, value)]
    if len(vague) < 2:
        return feeds
    rows: Size = traced(symbol("batch", DATA, 2), Origin(ASSUMED, cx.here, (), _ALIKE))
    _noted(cx, "batches").add(rows)
    return [
        (key, key.rearranged((rows, *key.dims[1:])) if key in vague else value)
        for key, value in feeds
    ]
