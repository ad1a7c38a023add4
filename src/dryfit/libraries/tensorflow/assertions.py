"""`tf.debugging`'s assertions, where they are about shapes."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import combine
from dryfit.libraries.intrinsics.inspection import as_pair
from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow import builds_graph
from dryfit.shapes.checks import Mismatch, Shape, require_equal, require_rank, show
from dryfit.sizes import Size, Sym
from dryfit.values import DictValue, Tensor, Value
from dryfit.values.conditions import compare_sizes
from dryfit.values.conversions import as_items, as_tensor


def _register_comparison(name: str, sign: str) -> None:
    @op(f"tf.assert_{name}")
    def compare(cx: Machine, x: Tensor, y: Tensor, *settings: Value, **named: Value) -> Tensor:
        combine("", x, y, warn=False)
        if builds_graph(cx) and cx.replay is None:
            return Tensor((), "bool")  # a graph may never run it
        if x.values is not None and y.values is not None and len(x.values) == len(y.values):
            for mine, theirs in zip(x.values, y.values, strict=True):
                if compare_sizes(sign, mine, theirs) is False:
                    message = f"this asserts that {mine} {sign} {theirs}"
                    raise Mismatch("shape-assertion", message, mine, theirs)
        return Tensor((), "bool")


for _name, _sign in {
    "equal": "==", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=",
}.items():  # fmt: skip
    _register_comparison(_name, _sign)


@op("tf.assert_rank")
def assert_rank(x: Tensor, rank: int, *settings: Value, **named: Value) -> Tensor:
    require_rank(x.dims, rank, what="this assertion")
    return Tensor((), "bool")


@op("tf.assert_rank_at_least")
def assert_rank_at_least(x: Tensor, rank: int, *settings: Value, **named: Value) -> Tensor:
    require_rank(x.dims, rank, None, "this assertion")
    return Tensor((), "bool")


@op("tf.assert_shapes")
def assert_shapes(shapes: Value, *settings: Value, **named: Value) -> Tensor:
    """A name stands for the same size wherever it appears."""
    bound: dict[str, Size] = {}
    entries = shapes.entries() if isinstance(shapes, DictValue) else map(as_pair, as_items(shapes))
    for value, declared in entries:
        shape = as_tensor(value).shape
        wanted: list[Value] = list(declared if isinstance(declared, str) else as_items(declared))
        if not shape or not wanted:
            continue
        if wanted[0] is ... or wanted[0] == "*":
            wanted = [*[None] * (len(shape) - len(wanted) + 1), *wanted[1:]]
        _require_declared(shape, wanted, bound)
    return Tensor((), "bool")


def _require_declared(shape: Shape, wanted: list[Value], bound: dict[str, Size]) -> None:
    def fault(*sizes: Size) -> Mismatch:
        clash = f": {sizes[0]} is not {sizes[1]}" if sizes else ""
        message = f"{show(shape)} is not the asserted {show(wanted)}{clash}"
        return Mismatch("shape-assertion", message, *sizes)

    if len(wanted) != len(shape):
        raise fault()
    for size, item in zip(shape, wanted, strict=True):
        if isinstance(item, str) and item != ".":
            asserted = int(item) if item.isdecimal() else bound.setdefault(item, size)
            require_equal(size, asserted, fault)
        elif isinstance(item, (int, Sym)):
            require_equal(size, item, fault)
