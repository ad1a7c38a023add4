"""The functions of einops."""

from __future__ import annotations

import string

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function, op
from dryfit.shapes import joining, patterns
from dryfit.shapes.checks import Mismatch, Shape, Undecided, counted, require_equal, show
from dryfit.shapes.einsum import einsum
from dryfit.shapes.reshaping import reshape
from dryfit.sizes import Size, product
from dryfit.values import DictValue, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import total_length
from dryfit.values.conversions import PLAIN, as_items, as_runs, as_shape, as_size, as_str, as_tensor

_KINDS = {"torch": "torch.Tensor", "jax": "jax.Array", "flax": "jax.Array", "tf": "tf.Tensor"}


def _like(cx: Machine, sources: list[Tensor], shape: Shape | None, dtype: str | None) -> Value:
    """A result of its operands' library, or else of the only one that the program uses."""
    kinds = [tensor.kind for tensor in sources if tensor.kind not in ("", PLAIN)]
    roots = [name.partition(".")[0] for name in ([] if kinds else cx.world.used)]
    used = {_KINDS[root] for root in roots if root in _KINDS}
    if kinds or len(used) == 1:
        kind = kinds[0] if kinds else used.pop()
        return Tensor(shape, dtype, kind=_KINDS.get(kind.partition(".")[0], kind))
    result = Unknown()
    result.memo[Tensor] = Tensor(shape, dtype)
    return result


def _operand(value: Value) -> Tensor:
    """A list of tensors is stacked."""
    if not isinstance(value, (ListValue, tuple)):
        return as_tensor(value)
    runs = as_runs(value)
    items = [as_tensor(run.sample()) for run in runs]
    shape = joining.stack([item.shape for item in items], total_length(runs))
    return Tensor(shape, items[0].dtype, kind=items[0].kind)


def _apply(
    cx: Machine, value: Value, pattern: str, lengths: dict[str, Value], **allowed: bool
) -> Value:
    tensor, left = _operand(value), patterns.parse(pattern)[0]
    if tensor.shape is None and patterns.REST in left:
        return _like(cx, [tensor], None, None)
    sizes = {name: as_size(length) for name, length in lengths.items()}
    shape = patterns.rearranged(pattern, tensor.with_rank(len(left)), sizes, **allowed)
    keeps_dtype = not allowed.get("drops") or "float" in (tensor.dtype or "")
    return _like(cx, [tensor], shape, tensor.dtype if keeps_dtype else None)


@op("einops.rearrange")
def rearrange(cx: Machine, tensor: Value, pattern: str, **lengths: Value) -> Value:
    return _apply(cx, tensor, pattern, lengths)


@op("einops.repeat")
def repeat(cx: Machine, tensor: Value, pattern: str, **lengths: Value) -> Value:
    return _apply(cx, tensor, pattern, lengths, adds=True)


@op("einops.reduce")
def reduce(cx: Machine, tensor: Value, pattern: str, reduction: Value, **lengths: Value) -> Value:
    # Its layers and old code reach the other two functions through this one.
    adds = reduction == "repeat"
    result = _apply(cx, tensor, pattern, lengths, drops=not adds, adds=adds)
    if isinstance(result, Tensor) and reduction in ("any", "all"):
        result.dtype = "bool"
    return result


@op("einops.einsum")
def summation(cx: Machine, *arguments: Value) -> Value:
    if not arguments:
        raise Undecided
    tensors, pattern = [as_tensor(value) for value in arguments[:-1]], as_str(arguments[-1])
    inputs, arrow, output = pattern.partition("->")
    sides = [patterns.parse_side(side) for side in (*inputs.split(","), output)]
    groups = [group for side in sides for group in side if group != patterns.REST]
    if not arrow or any(len(group) != 1 for group in groups):
        raise Undecided
    # Messages show the letters, so each name gets its own initial where that is free.
    letters: dict[patterns.Group, str] = {patterns.REST: "..."}
    for group in dict.fromkeys(groups):
        options = [c for c in group[0] + string.ascii_letters if c in string.ascii_letters]
        letters[group] = next(c for c in options if c not in letters.values())
    terms = ["".join(letters[group] for group in side) for side in sides]
    equation = f"{','.join(terms[:-1])}->{terms[-1]}"
    shape = einsum(equation, [tensor.shape for tensor in tensors], stretches=True)
    dtypes = {tensor.dtype for tensor in tensors}
    return _like(cx, tensors, shape, dtypes.pop() if len(dtypes) == 1 else None)


@function("einops.parse_shape")
def parse_shape(x: Tensor, pattern: str) -> Value:
    side = patterns.parse_side(pattern)
    shape = x.dims if patterns.REST in side else x.with_rank(len(side))
    found = patterns.bind(pattern, side, shape, {})[0]
    return DictValue([(name, size) for name, size in found.items() if name != "_"])


def _around_star(pattern: str) -> tuple[int, int]:
    """How many axes come before the packed one, and how many after it."""
    names = pattern.split()
    if names.count("*") != 1:
        raise Undecided
    return names.index("*"), len(names) - names.index("*") - 1


def _too_few(pattern: str, count: int, shape: Shape) -> Mismatch:
    message = (
        f"'{pattern}' names {counted(count, 'axis', 'axes')}, but {show(shape)} has {len(shape)}"
    )
    return Mismatch("rank", message, pattern)


@op("einops.pack")
def pack(cx: Machine, tensors: list[Tensor], pattern: str) -> Value:
    before, after = _around_star(pattern)
    flat, middles = [], []
    for shape in [tensor.dims for tensor in tensors]:
        if len(shape) < before + after:
            raise _too_few(pattern, before + after, shape)
        middles.append(shape[before : len(shape) - after])
        flat.append((*shape[:before], product(middles[-1]), *shape[len(shape) - after :]))
    return _like(cx, tensors, joining.concatenate(flat, before), None), ListValue(middles)


@op("einops.unpack")
def unpack(cx: Machine, tensor: Tensor, packed_shapes: Value, pattern: str) -> Value:
    before, after = _around_star(pattern)
    shape = tensor.with_rank(before + after + 1)
    if len(shape) != before + after + 1:
        raise _too_few(pattern, before + after + 1, shape)
    middles = [as_shape(middle) for middle in as_items(packed_shapes)]
    fixed: Size = sum(product(middle) for middle in middles if -1 not in middle)

    def fault(*sizes: Size) -> Mismatch:
        message = f"parts of {fixed} in all do not fill axis {before} of {show(shape)}"
        return Mismatch("split-size", message, *sizes)

    if not any(-1 in middle for middle in middles):
        require_equal(shape[before], fixed, fault)
    middles = [reshape((shape[before] - fixed,), m) if -1 in m else m for m in middles]
    shapes = [(*shape[:before], *middle, *shape[before + 1 :]) for middle in middles]
    return ListValue([_like(cx, [tensor], each, tensor.dtype) for each in shapes])
