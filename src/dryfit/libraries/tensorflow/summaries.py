"""The summaries of version 1 that need a certain shape."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import op
from dryfit.shapes.checks import Mismatch, require_rank, show
from dryfit.sizes import differ, product
from dryfit.values import Tensor


@op("tf.internal.scalar_summary")
def scalar_summary(cx: Machine, value: Tensor) -> Tensor:
    """Many summaries are built and never fetched, so only a run is refused."""
    if cx.replay is not None and value.shape and differ(product(value.shape), 1):
        message = f"a scalar summary takes one number, but is given {show(value.shape)}"
        advice = "reduce it with `tf.reduce_mean`, or write a histogram"
        raise Mismatch("rank", message, value, advice=advice)
    return Tensor((), "string")


@op("tf.internal.image_summary")
def image_summary(cx: Machine, images: Tensor) -> Tensor:
    shape = images.shape
    if cx.replay is not None and shape is not None:
        require_rank(shape, 4, what="an image summary")
        if all(differ(shape[-1], channels) for channels in (1, 3, 4)):
            message = (
                f"an image summary takes 1, 3 or 4 channels, but {show(shape)} has {shape[-1]}"
            )
            raise Mismatch(
                "shape-mismatch", message, shape[-1], advice="show one channel at a time"
            )
    return Tensor((), "string")
