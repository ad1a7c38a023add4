"""Matplotlib's functions that read, write and show images, and that pair x with y."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.pictures import picture, require_channels, store_image, stored_image
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_rank, show
from dryfit.sizes import Size, differ, product
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor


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


def _plotted(value: Value) -> Shape | None:
    """The shape of some data. A list that is still empty is filled by code that was left out."""
    try:
        shape = as_tensor(value).shape
    except Undecided:
        return None
    return None if not shape or 0 in shape else shape


def _unpaired(x: Value, y: Value, *sizes: Size) -> Mismatch:
    shapes = f"{show(_plotted(x))} and {show(_plotted(y))}"
    return Mismatch("sample-count", f"a plot needs one y for each x, but has {shapes}", *sizes)


@function("{matplotlib.pyplot,matplotlib.pylab,pylab}.{plot,semilogx,semilogy,loglog}")
def draw_lines(*args: Value, **named: Value) -> Value:
    shapes = [_plotted(data) for data in args[:2]]
    for shape in shapes:
        require_rank(shape or (), 0, 2, "a plot")
    if len(shapes) == 2 and shapes[0] and shapes[1] and differ(shapes[0][0], shapes[1][0]):
        raise _unpaired(args[0], args[1], shapes[0][0], shapes[1][0])
    return Unknown()


@function("{matplotlib.pyplot,matplotlib.pylab,pylab}.scatter")
def draw_points(x: Value, y: Value, *settings: Value, **named: Value) -> Value:
    across, up = _plotted(x), _plotted(y)
    if across and up and differ(product(across), product(up)):
        raise _unpaired(x, y, *across, *up)
    return Unknown()
