"""Matplotlib's functions that read, write and show images."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.pictures import picture, require_channels, store_image, stored_image
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, show
from dryfit.values import Tensor, Unknown, Value


@function("{matplotlib.pyplot,matplotlib.image,matplotlib.pylab,pylab}.imread")
def read(cx: Machine, fname: Value, format: Value = None) -> Tensor:
    stored = stored_image(cx, fname)
    return picture(stored.height, stored.width, stored.channels(), None)


@function("{matplotlib.pyplot,matplotlib.image,matplotlib.pylab,pylab}.imsave")
def write(cx: Machine, fname: Value, arr: Tensor, *settings: Value, **named: Value) -> None:
    store_image(cx, fname, arr, False)


@function("{matplotlib.pyplot,matplotlib.pylab,pylab}.savefig")
def write_figure(cx: Machine, fname: Value, *settings: Value, **named: Value) -> None:
    store_image(cx, fname, None, False)


@function("{matplotlib.pyplot,matplotlib.pylab,pylab}.imshow")
def show_image(X: Value, *settings: Value, **named: Value) -> Value:
    if isinstance(X, Tensor) and (shape := X.shape) is not None:
        if len(shape) not in (2, 3):
            message = f"an image to show needs 2 or 3 axes, but {show(shape)} has {len(shape)}"
            advice = "take one image of the batch" if shape[3:] else "reshape it to (rows, columns)"
            raise Mismatch("rank", message, advice=advice, raises="TypeError")
        require_channels(X, (1, 3, 4), "an image to show", raises="TypeError")
    return Unknown()
