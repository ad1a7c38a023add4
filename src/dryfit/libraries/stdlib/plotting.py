"""Matplotlib's functions that read, write and show images, and that pair x with y, and its grids of axes."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.pictures import picture, require_channels, store_image, stored_image
from dryfit.libraries.numpy.pairs import array_of_objects
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_rank, show
from dryfit.sizes import Size, below, differ, product, same
from dryfit.values import DictValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor

_PYPLOT = "{matplotlib.pyplot,matplotlib.pylab,pylab}"
# One value stands for all flat axes, and one for all figures: they hold nothing that is followed.
_AXES = "matplotlib.axes.Axes"
_FIGURE = "matplotlib.figure.Figure"
_DRAWS = f"{{matplotlib.pyplot,matplotlib.pylab,pylab,{_AXES}}}"


@function("{matplotlib.pyplot,matplotlib.image,matplotlib.pylab,pylab}.imread")
def read(cx: Machine, fname: Value, format: Value = None) -> Tensor:
    stored = stored_image(cx, fname)
    return picture(stored.height, stored.width, stored.channels(), None)


@function("{matplotlib.pyplot,matplotlib.image,matplotlib.pylab,pylab}.imsave")
def write(cx: Machine, fname: Value, arr: Tensor, *settings: Value, **named: Value) -> None:
    store_image(cx, fname, arr, False)


@function(_PYPLOT + ".savefig", _FIGURE + ".savefig")
def write_figure(cx: Machine, fname: Value, *settings: Value, **named: Value) -> None:
    store_image(cx, fname, None, False)


@function(_DRAWS + ".imshow")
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


@function(_DRAWS + ".{plot,semilogx,semilogy,loglog}")
def draw_lines(*args: Value, **named: Value) -> Value:
    shapes = [_plotted(data) for data in args[:2]]
    for shape in shapes:
        require_rank(shape or (), 0, 2, "a plot")
    if len(shapes) == 2 and shapes[0] and shapes[1] and differ(shapes[0][0], shapes[1][0]):
        raise _unpaired(args[0], args[1], shapes[0][0], shapes[1][0])
    return Unknown()


@function(_DRAWS + ".scatter")
def draw_points(x: Value, y: Value, *settings: Value, **named: Value) -> Value:
    across, up = _plotted(x), _plotted(y)
    if across and up and differ(product(across), product(up)):
        raise _unpaired(x, y, *across, *up)
    colours = _plotted(named.get("c"))
    # Three or four numbers may be one colour for all.
    if across and colours and len(colours) == 1 and below(4, colours[0]):
        if differ(colours[0], points := product(across)):
            message = f"a plot needs one colour for each point, but has {colours[0]} for {points}"
            raise Mismatch("sample-count", message, colours[0], points)
    return Unknown()


@function(_DRAWS + ".{bar,barh,fill_between,errorbar}")
def draw_paired(x: Value, y: Value, *settings: Value, **named: Value) -> Value:
    across, up = _plotted(x), _plotted(y)
    if across and up and len(across) == len(up) == 1:
        if differ(across[0], up[0]) and differ(across[0], 1) and differ(up[0], 1):
            raise _unpaired(x, y, *across, *up)
    return Unknown()


@function(_DRAWS + ".{contour,contourf}")
def draw_heights(*args: Value, **named: Value) -> Value:
    *grid, heights = [_plotted(data) for data in args[: 3 if len(args) > 2 else 1]] or [None]
    if heights:
        if len(heights) != 2:
            message = f"heights to draw need 2 axes, but {show(heights)} has {len(heights)}"
            advice = "reshape them to the grid's shape"
            raise Mismatch("rank", message, advice=advice, raises="TypeError")
        for shape, length in zip(grid, heights[::-1], strict=False):
            wanted = (length,) if len(shape or ()) == 1 else heights
            for size, other in zip(shape or (), wanted, strict=False):
                if differ(size, other):
                    message = (
                        f"the coordinates {show(shape)} do not fit the heights {show(heights)}"
                    )
                    raise Mismatch("shape-mismatch", message, size, other, raises="TypeError")
    return Unknown()


@function(_PYPLOT + ".figure")
def new_figure(cx: Machine, *settings: Value, **named: Value) -> Value:
    return cx.world.resolve(_FIGURE)


@function(_PYPLOT + ".{subplot,subplot2grid,axes}", _FIGURE + ".{add_subplot,add_axes}")
def new_axes(cx: Machine, *place: Value, **named: Value) -> Value:
    """Axes of another projection take other arguments."""
    return Unknown() if "projection" in named else cx.world.resolve(_AXES)


@function(_PYPLOT + ".subplots")
def new_grid(
    cx: Machine, nrows: Size = 1, ncols: Size = 1, *, squeeze: bool = True, **named: Value
) -> Value:
    settings = named.get("subplot_kw", DictValue())
    flat = (
        isinstance(settings, DictValue) and not settings.open and "projection" not in settings.cells
    )
    axes = cx.world.resolve(_AXES) if flat else Unknown()
    shape = tuple([size for size in (nrows, ncols) if not squeeze or not same(size, 1)])
    if squeeze and not all(differ(size, 1) for size in shape):
        axes = Unknown()
    elif shape:
        axes = cx.stamp(array_of_objects(shape, axes), "np.ndarray")
    return cx.world.resolve(_FIGURE), axes
