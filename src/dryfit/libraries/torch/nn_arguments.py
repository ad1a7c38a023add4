"""Reading the arguments of layers, and getting the most from an input whose rank is unknown."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Shape, Undecided, counted, require_rank, show
from dryfit.sizes import OPAQUE, Origin, Size, Sym, origins_of, symbol, traced
from dryfit.sizes.origins import ASSUMED
from dryfit.values import Instance, OpenShape, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_size, as_tensor, is_sequence
from dryfit.values.scalars import Ratio
from dryfit.values.tensors import OpenAxes

# What the axes after the channels are called.
_LAYOUTS = {1: "length", 2: "height, width", 3: "depth, height, width"}


def whole_size(value: Value) -> Size:
    """A layer's size. PyTorch refuses a float here, even a round one."""
    if isinstance(value, (float, Ratio)):
        shown = value if isinstance(value, float) else "a true quotient"
        raise Mismatch(
            "invalid-size",
            f"a layer's size must be an integer, but is {shown}",
            value,
            advice="divide with // instead of /",
            raises="TypeError",
        )
    try:
        return as_size(value)
    except Undecided:
        return symbol(low=1)


def is_number(value: Unknown) -> bool:
    """Whether the program has treated an unknown value as one number."""
    return value.formula is not None or Sym in value.memo or value.kind == "int"


def amount(value: Value) -> Size:
    """A padding or an offset. Unlike a size, one that is unknown may be zero or less."""
    if isinstance(value, Unknown) and not is_number(value):
        found = value.memo.setdefault("amount", symbol("?", OPAQUE, None))
        assert isinstance(found, Sym)
        return found
    return as_size(value)


def per_axis(value: Value, count: int) -> Shape:
    """A kernel size or a stride, given once or for each of `count` axes."""
    if isinstance(value, OpenShape):
        return value.axes.with_rank(count)
    if isinstance(value, Unknown) and not is_number(value):
        return tuple([as_size(value.part(("item", i), value.name)) for i in range(count)])
    sizes = tuple(map(as_size, as_items(value))) if is_sequence(value) else (as_size(value),)
    if len(sizes) not in (1, count):
        message = f"{show(sizes)} gives {len(sizes)} sizes, but the layer has {count} spatial axes"
        raise Mismatch("rank", message, *sizes[:1])
    return sizes * count if len(sizes) == 1 else sizes


def paddings(value: Value, count: int) -> Shape | None:
    """The padding of each axis; `None` if it is not known even to be a number."""
    if isinstance(value, Unknown):
        return per_axis(value, count) if is_number(value) or ("item", 0) in value.memo else None
    if is_sequence(value) and len(items := as_items(value)) == count:
        return tuple(map(amount, items))
    return per_axis(value, count)


@function("torch.nn.internal.spread_over")
def spread_over(value: Value, count: int, padding: bool = False) -> Value:
    """A layer's setting as the tuple that PyTorch stores."""
    if isinstance(value, Unknown) and not is_number(value):
        if padding:
            return tuple([amount(value.part(("item", i))) for i in range(count)])
        return per_axis(value, count)
    if is_sequence(value):
        return tuple(as_items(value))
    return (as_size(value) if isinstance(value, Unknown) else value,) * count


def weight_in(cx: Machine, layer: Instance, name: str = "weight") -> Tensor:
    """A layer's weight as it is now: programs replace them."""
    return as_tensor(cx.get_attribute(layer, name))


def known_shape(cx: Machine, tensor: Tensor) -> Shape | None:
    """The shape, also where only an earlier unpacking or layer has told the rank."""
    if tensor.shape is None and tensor.axes.rank is not None and not cx.doubts():
        return tensor.axes.with_rank(tensor.axes.rank)
    return tensor.shape


def last_axes(tensor: Tensor, count: int, what: str = "the input") -> Shape:
    shape = tensor.shape
    if shape is None:
        return tuple([tensor.axes.axis(index) for index in range(-count, 0)])
    require_rank(shape, count, None, what)
    return shape[len(shape) - count :]


def with_last_axes(
    tensor: Tensor, count: int, sizes: Sequence[Size], dtype: str | None = None
) -> Tensor:
    """A tensor like this one, with `sizes` in place of its last `count` axes."""
    shape, dtype = tensor.shape, dtype or tensor.dtype
    if shape is not None:
        return Tensor((*shape[: len(shape) - count], *sizes), dtype)
    moved = count - len(sizes)
    kept = {i + moved: size for i, size in tensor.axes.sizes.items() if i < -count}
    return Tensor(None, dtype, axes=OpenAxes(kept | dict(enumerate(sizes, -len(sizes)))))


def assumed_batched(tensor: Tensor, rank: int, layer: str, exact: int) -> Shape:
    """The shape of an input that may lack its batch axis. One of unknown rank is taken to have it.

    The size of the axis `exact` holds either way; the others say what was assumed.
    """
    if tensor.shape is not None:
        return tensor.shape
    if tensor.axes.rank == rank - 1:
        return tensor.axes.with_rank(rank - 1)
    text = f"the input of the {layer} has a batch axis"
    return tuple(
        size
        if axis == exact % rank
        else traced(size, Origin(ASSUMED, None, origins_of([size]), text))
        for axis, size in enumerate(tensor.with_rank(rank))
    )


def require_layout(shape: Shape, count: int, layer: str, batch_needed: bool = False) -> None:
    """Demand a batch axis, which may be optional, channels and `count` further axes."""
    if len(shape) == count + 2 or (len(shape) == count + 1 and not batch_needed):
        return
    layout = f"(batch, channels, {_LAYOUTS[count]})"
    if len(shape) > count + 2:
        advice = "remove the extra axis with squeeze, or merge it into the batch"
    elif len(shape) == count + 1:
        advice = (
            "add the missing axis: unsqueeze(0) for a batch of one, unsqueeze(1) for one channel"
        )
    else:
        advice = f"reshape the input to {layout}"
    has = counted(len(shape), "axis", "axes")
    raise Mismatch("rank", f"{layer} takes {layout}, but {show(shape)} has {has}", advice=advice)
