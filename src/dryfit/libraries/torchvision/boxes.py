"""`torchvision.ops`: boxes, and the regions that they cut from feature maps."""

from __future__ import annotations

from dryfit.libraries.registry import op
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_equal, require_rank, show
from dryfit.sizes import DATA, Size, symbol
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_sizes, as_tensors


def _count(boxes: Tensor, columns: int = 4) -> Size:
    shape = boxes.with_rank(2)
    require_rank(shape, 2, what="a table of boxes")

    def fault(has: Size, _: Size) -> Mismatch:
        message = f"each box needs {columns} numbers, but {show(shape)} has {has}"
        return Mismatch("shape-mismatch", message, has, raises="AssertionError")

    require_equal(shape[1], columns, fault)
    return shape[0]


def _leading(boxes: Tensor) -> Shape:
    """Releases differ on boxes with other ranks or widths."""
    if len(boxes.dims) != 2 or boxes.dims[1] != 4:
        raise Undecided
    return boxes.dims[:1]


@op("torchvision.ops.nms")
def nms(boxes: Tensor, scores: Tensor, iou_threshold: Value) -> Tensor:
    count, shape = _count(boxes), scores.with_rank(1)
    require_rank(shape, 1, what="the scores")

    def fault(*sizes: Size) -> Mismatch:
        return Mismatch("shape-mismatch", f"{sizes[0]} boxes have {sizes[1]} scores", *sizes)

    return Tensor((symbol("kept", DATA, 0, require_equal(count, shape[0], fault)),), "int64")


@op("torchvision.ops.{box_iou,generalized_box_iou}")
def box_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    return Tensor((*_leading(boxes1), *_leading(boxes2)), "float32")


@op("torchvision.ops.box_area")
def box_area(boxes: Tensor) -> Tensor:
    return Tensor(_leading(boxes), boxes.dtype)


@op("torchvision.ops.box_convert")
def box_convert(boxes: Tensor, in_fmt: Value, out_fmt: Value) -> Tensor:
    return Tensor((*_leading(boxes), 4))


@op("torchvision.ops.{roi_align,roi_pool}")
def roi_align(
    input: Tensor, boxes: Value, output_size: Value, *settings: Value, **named: Value
) -> Tensor:
    """A table of boxes has each one's image in a first column."""
    shape = input.with_rank(4)
    if len(shape) != 4:
        raise Undecided
    count = _count(boxes, 5) if isinstance(boxes, Tensor) else sum(map(_count, as_tensors(boxes)))
    return Tensor((count, shape[1], *as_sizes(output_size, 2)), input.dtype)
