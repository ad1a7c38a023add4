"""Functions that sort, search, select and count."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all, common_dtype
from dryfit.libraries.common.labels import classes_in, top_label
from dryfit.libraries.numpy.arguments import count_up_to, element, flat_shape, position_in
from dryfit.libraries.numpy.operators import require_within
from dryfit.libraries.numpy.reshaping import reordered
from dryfit.libraries.registry import function, op
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_rank,
    show,
    unknown_size,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import DATA, Size, at_most, maximum, symbol
from dryfit.values import Native, Tensor, Unknown, Value
from dryfit.values.conversions import as_size, as_tensor


@op("np.sort")
def sort(a: Tensor, axis: int | None = -1, kind: Value = None) -> Tensor:
    return Tensor(flat_shape(a), a.dtype, top=a.top) if axis is None else reordered(a, (axis,))


@op("np.ndarray.sort")
def sort_in_place(a: Tensor, axis: Value = -1, kind: Value = None) -> None:
    a.values = None


@op("np.argsort", "np.ndarray.argsort")
def argsort(a: Tensor, axis: int | None = -1, kind: Value = None) -> Tensor:
    result = sort(a, axis if a.shape != () else None).like("int64")
    if result.shape is not None:
        result.top = result.shape[axis or 0] - 1
    return result


@op("np.partition")
def partition(a: Tensor, kth: Value, axis: int | None = -1) -> Tensor:
    return sort(a, axis)


@op("np.argpartition", "np.ndarray.argpartition")
def argpartition(a: Tensor, kth: Value, axis: int | None = -1) -> Tensor:
    return argsort(a, axis)


@op("np.nonzero", "np.ndarray.nonzero")
def nonzero(a: Tensor) -> Value:
    count = count_up_to(flat_shape(a)[0])
    return tuple([Tensor((count,), "int64") for _ in a.dims or (1,)])


@op("np.flatnonzero")
def flat_nonzero(a: Tensor) -> Tensor:
    return Tensor((count_up_to(flat_shape(a)[0]),), "int64")


@op("np.argwhere")
def positions_where(a: Tensor) -> Tensor:
    rank = unknown_size() if a.shape is None else len(a.shape)
    return Tensor((*flat_nonzero(a).dims, rank), "int64")


@op("np.where", renamed={"x1": "x", "x2": "y"})
def where(condition: Tensor, x: Tensor | None = None, y: Tensor | None = None) -> Value:
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise Undecided
    return broadcast_all((condition, x, y), common_dtype((x, y)))


@op("np.select")
def select(condlist: list[Tensor], choicelist: list[Tensor], default: Value = 0) -> Tensor:
    return broadcast_all([*condlist, *choicelist], None)


@op("np.extract")
def extract(condition: Value, arr: Tensor) -> Tensor:
    return Tensor((count_up_to(flat_shape(arr)[0]),), arr.dtype)


def _distinct(most: Size) -> Size:
    return symbol("distinct", DATA, 1 if at_most(1, most) else 0, most)


@op("np.unique")
def unique(
    cx: Machine,
    ar: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Value:
    shape = flat_shape(ar) if axis is None else ar.dims
    length = shape[normal_axis(axis or 0, shape)]
    classes = classes_in(ar) if axis is None else None
    count = _distinct(length) if classes is None else classes
    found = Tensor(replaced(shape, axis or 0, count), ar.dtype, top=ar.top)
    # Releases disagree about the inverse of an array with several axes.
    inverse = Tensor((length,) if len(ar.shape or ()) == 1 else None, "int64")
    if classes is not None:
        inverse.top = top_label(cx, classes, f"there are {classes} distinct values")
    each = Tensor((count,), "int64")
    offered = ((return_index, each), (return_inverse, inverse), (return_counts, each))
    more = [array for wanted, array in offered if wanted]
    return (found, *more) if more else found


@op("np.{intersect1d,union1d,setdiff1d,setxor1d}")
def set_operation(ar1: Tensor, ar2: Tensor, assume_unique: Value = False) -> Tensor:
    return Tensor((count_up_to(None),), ar1.dtype if ar1.dtype == ar2.dtype else None)


@op("np.isin")
def is_in(element: Tensor, test_elements: Value, *flags: Value, **options: Value) -> Tensor:
    return element.like("bool")


@op("np.digitize")
def bin_positions(x: Tensor, bins: Value, right: Value = False) -> Tensor:
    return x.like("int64")


@op("np.searchsorted", "np.ndarray.searchsorted")
def sorted_positions(a: Tensor, v: Tensor, side: Value = None) -> Tensor:
    require_rank(a.with_rank(1), 1, what="the sorted array")
    return v.like("int64")


@op("np.bincount")
def bincount(x: Tensor, weights: Value = None, minlength: Size = 0) -> Tensor:
    require_rank(x.shape or (0,), 1)
    length = count_up_to(None) if x.top is None else x.top + 1
    return Tensor((maximum(length, minlength),), "int64" if weights is None else None)


@op("np.histogram")
def histogram(
    a: Tensor, bins: Tensor | None = None, range: Value = None, **options: Value
) -> Value:
    count: Size = 10
    if bins is not None:
        if bins.shape is None or bins.dtype == "string":
            count = count_up_to(None)
        else:
            count = bins.shape[0] - 1 if bins.shape else as_size(bins)
    return Tensor((count,), None if options else "int64"), Tensor((count + 1,))


@op("np.take", "np.ndarray.take")
def take(a: Tensor, indices: Tensor, axis: int | None = None, *, mode: str = "raise") -> Value:
    shape = flat_shape(a) if axis is None else a.dims
    axis = normal_axis(axis or 0, shape)
    if mode == "raise":
        require_within(shape, axis, indices)
    if indices.shape is None:
        return Tensor(None, a.dtype)
    return element(Tensor(replaced(shape, axis, *indices.shape), a.dtype))


@op("np.take_along_axis")
def take_along_axis(arr: Tensor, indices: Tensor, axis: int | None = -1) -> Tensor:
    shape, picks = flat_shape(arr) if axis is None else arr.dims, indices.dims
    if len(shape) != len(picks):
        message = f"the positions {show(picks)} need as many axes as {show(shape)}"
        raise Mismatch("rank", message, indices)
    axis = normal_axis(axis or 0, shape)
    return Tensor(broadcast(replaced(shape, axis, picks[axis]), picks), arr.dtype)


@op("np.unravel_index")
def unravel(indices: Tensor, shape: Shape) -> Value:
    if indices.shape == ():
        return tuple([position_in(length) for length in shape])
    return tuple([indices.like("int64") for _ in shape])


@op("np.{triu,tril}_indices")
def triangle_positions(n: Size, k: Value = 0, m: Value = None) -> Value:
    count = n * (n + 1) // 2 if m is None and k == 0 else unknown_size()
    return Tensor((count,), "int64"), Tensor((count,), "int64")


@function("np.apply_along_axis")
def apply_along_axis(
    cx: Machine, func1d: Value, axis: int, arr: Tensor, *args: Value, **kwargs: Value
) -> Tensor:
    shape = arr.dims
    line = Tensor((shape[normal_axis(axis, shape)],), arr.dtype)
    result = as_tensor(cx.call(func1d, (cx.stamp(line, "np.ndarray", [arr]), *args), kwargs))
    return Tensor(replaced(shape, axis, *result.dims), result.dtype)


@function("np.vectorize")
def vectorize(pyfunc: Value, otypes: Value = None, doc: Value = None) -> Value:
    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        arrays = [as_tensor(arg) for arg in args]
        if kwargs or not arrays:
            raise Undecided
        shape = broadcast(*[array.dims for array in arrays])
        one = cx.call(pyfunc, [Unknown(kind="float", data=True) for _ in arrays])
        # A function with several results gives as many arrays.
        if as_tensor(one).shape != ():
            raise Undecided
        return Tensor(shape)

    return Native("np.vectorize", run, operation=True, makes="np.ndarray")


@op("np.compress")
def compress(condition: Value, a: Tensor, axis: int | None = None) -> Tensor:
    shape = flat_shape(a) if axis is None else a.dims
    length = shape[normal_axis(axis or 0, shape)]
    return Tensor(replaced(shape, axis or 0, count_up_to(length)), a.dtype)


@op("np.unpackbits")
def unpack_bits(a: Tensor, axis: int | None = None) -> Tensor:
    shape = flat_shape(a) if axis is None else a.dims
    length = shape[normal_axis(axis or 0, shape)]
    return Tensor(replaced(shape, axis or 0, 8 * length), "uint8")
