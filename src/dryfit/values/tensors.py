"""Tensors, reduced to their shapes, and the graph nodes that make them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any

from dryfit.shapes.checks import Shape, Undecided, show
from dryfit.sizes import LENGTH, OPAQUE, Origin, Place, Size, symbol
from dryfit.values.heap import FACTS, Cells, ageless_cells
from dryfit.values.scalars import Unknown, Value

# Integer tensors of up to this many elements are followed by value.
MOST_VALUES = 16
# The kind of a tensor that stands for a Python number or list, whose dtype yields to a real tensor's.
PLAIN = "plain"
_SCALAR_DTYPES = {
    "int": "int64", "float": "float64", "bool": "bool", "str": "string", "bytes": "string",
}  # fmt: skip


class OpenAxes:
    """The axes of a tensor whose rank is unknown. Each gets a symbol when it is first asked for."""

    __slots__ = ("learned", "least", "most", "rank", "sizes")

    def __init__(
        self, sizes: dict[int, Size] | None = None, most: int | None = None, least: int = 0
    ) -> None:
        self.sizes = sizes or {}
        self.least = least  # the lowest rank that it can have
        self.most = most  # the highest rank that it can have, if that is known
        self.rank: int | None = None
        self.learned: Cells | None = None

    def axis(self, index: int) -> Size:
        if index not in self.sizes:
            twin = None
            if self.rank is not None and -self.rank <= index < self.rank:
                twin = self.sizes.get(index + self.rank if index < 0 else index - self.rank)
            if twin is None:
                twin = symbol("n", LENGTH) if index == 0 else symbol(_axis_name(index), OPAQUE, 1)
            self.sizes[index] = twin
        return self.sizes[index]

    def learn_rank(self, rank: int) -> Shape:
        """All the axes. On the current path, the tensors that have them now have a shape."""
        shape = self.with_rank(rank)
        if self.learned is None:
            self.learned = ageless_cells(FACTS)
        self.learned.put("shape", shape)
        return shape

    def with_rank(self, rank: int) -> Shape:
        """All the axes, for an op or an unpacking that needs this many."""
        if self.rank not in (None, rank):
            return OpenAxes({i: s for i, s in self.sizes.items() if i == -1}).with_rank(rank)
        self.rank = rank
        ends = [self.sizes.get(axis - rank) for axis in range(rank)]
        return tuple([end if isinstance(end, int) else self.axis(i) for i, end in enumerate(ends)])


def _axis_name(index: int) -> str:
    return f"d{index}" if index > 0 else "d_last" if index == -1 else f"d_{-index}_from_end"


_serials = count(1)


def next_serial() -> int:
    return next(_serials)


class Node:
    """A call that was made on symbolic tensors, kept so that it can be replayed on real shapes.

    A node with no callee is a source: a placeholder or a model's input. `tags` belongs to the library.
    """

    __slots__ = ("args", "callee", "doubt", "inputs", "kwargs", "place", "serial", "tags")

    def __init__(
        self,
        callee: Value,
        args: Sequence[Value] = (),
        kwargs: dict[str, Value] | None = None,
        inputs: Sequence[Tensor] = (),
        place: Place | None = None,
        doubt: int = 0,
    ) -> None:
        self.callee = callee
        self.args = args
        self.kwargs = kwargs or {}
        self.inputs = inputs
        self.place = place
        self.doubt = doubt
        self.serial = next_serial()
        self.tags: dict[str, Any] = {}


# The callee of a node that stands for either of its inputs, after an undecided branch.
EITHER = Unknown("either")


class Tensor:
    """An array of any library.

    `shape` is `None` where even the rank is unknown. `kind` names the class whose methods it has, such
    as "np.ndarray"; an adapter leaves it empty to get its library's. `values` holds the elements of
    a small integer tensor of rank 0 or 1, and `top` the largest element, where they are known.
    `extras` are further attributes that the program can read, such as a variable's name.
    """

    __slots__ = (
        "_axes", "_shape", "cells", "dtype", "extras", "kind", "node", "origin", "slot", "top", "values",
    )  # fmt: skip

    def __init__(
        self,
        shape: Sequence[Size] | None,
        dtype: str | None = None,
        *,
        values: Sequence[Size] | None = None,
        top: Size | None = None,
        kind: str = "",
        axes: OpenAxes | None = None,
        extras: dict[str, Value] | None = None,
    ) -> None:
        self._shape = None if shape is None else tuple(shape)
        self._axes = axes
        self.dtype = dtype
        self.values = None if values is None or len(values) > MOST_VALUES else tuple(values)
        self.top = top
        self.kind = kind
        self.extras = extras
        self.origin: Origin | None = None
        self.node: Node | None = None
        self.slot = 0
        self.cells: Cells | None = None

    @property
    def shape(self) -> Shape | None:
        if self._axes is not None and self._axes.learned is not None and self._shape is None:
            learned: Shape | None = self._axes.learned.get("shape")
            return learned if self.cells is None else self.cells.get("shape", learned)
        if self.cells is None:
            return self._shape
        shape: Shape | None = self.cells.get("shape", self._shape)
        return shape

    @property
    def axes(self) -> OpenAxes:
        if self._axes is None:
            self._axes = OpenAxes()
        return self._axes

    @property
    def dims(self) -> Shape:
        """The shape. If it is unknown, so is the result of the op that asked."""
        shape = self.shape
        if shape is None:
            raise Undecided
        return shape

    def with_rank(self, rank: int) -> Shape:
        """The shape; if the rank is unknown, symbols for this many axes. A known rank is not checked."""
        shape = self.shape
        return self.axes.with_rank(rank) if shape is None else shape

    def assign(self, name: str, value: Value) -> None:
        """Change an attribute in place: one of the program's own, or "shape"."""
        if self.cells is None:
            self.cells = ageless_cells(FACTS)
        self.cells.put(name, value)

    def forget_shape(self) -> None:
        """Make the shape unknown on every path. To know less is safe, so this needs no undo."""
        self._shape = self._axes = self.cells = None

    def change_shape(self, shape: Shape | None) -> None:
        """Take another shape. Branches that disagree must not fall back on the one from before."""
        self.forget_shape()
        self.assign("shape", shape)

    def like(self, dtype: str | None = None) -> Tensor:
        """A tensor of the same shape with other values."""
        shape = self.shape
        return Tensor(shape, dtype or self.dtype, axes=self.axes if shape is None else None)

    def rearranged(self, shape: Sequence[Size] | None) -> Tensor:
        """The same values in another shape."""
        keep = shape is not None and len(shape) <= 1 and self.values is not None
        keep = keep and (shape or (1,))[0] == len(self.values or ())
        return Tensor(shape, self.dtype, values=self.values if keep else None, top=self.top)

    def copy(self) -> Tensor:
        """An equal tensor that belongs to no graph."""
        shape = self.shape
        twin = Tensor(shape, self.dtype, values=self.values, top=self.top, kind=self.kind)
        twin._axes = self.axes if shape is None else None
        twin.extras, twin.origin = self.extras, self.origin
        return twin

    def __repr__(self) -> str:
        return f"<{self.kind or 'tensor'} {show(self.shape)} {self.dtype}>"


def ending_in(size: Size, dtype: str | None = None) -> Tensor:
    """A tensor of unknown rank whose last axis is known."""
    return Tensor(None, dtype, axes=OpenAxes({-1: size}))


class ShapeTuple(tuple[Value, ...]):
    """What `.shape` gives: a tuple that remembers its tensor. `kind` names the class with its methods."""

    kind = "tuple"
    tensor: Tensor | None = None
    # For a slice of a shape, which is no tensor's shape itself.
    cut_from: Tensor | None = None

    @property
    def origin(self) -> Origin | None:
        return self.tensor.origin if self.tensor else None


def shape_tuple(sizes: Sequence[Value], tensor: Tensor | None, kind: str = "tuple") -> ShapeTuple:
    result = ShapeTuple(sizes)
    result.tensor, result.kind = tensor, kind
    return result


class OpenShape(Unknown):
    """The shape of a tensor whose rank is unknown. Indexing or unpacking it gives symbols."""

    __slots__ = ("axes",)

    def __init__(self, axes: OpenAxes) -> None:
        super().__init__("shape")
        self.axes = axes


class FrozenShape(OpenShape):
    """An open shape that is a tuple, so that unpacking it tells the tensor's rank."""

    __slots__ = ()


def shape_value(tensor: Tensor) -> Value:
    """The value of `tensor.shape`, where the library gives a plain tuple."""
    shape = tensor.shape
    return OpenShape(tensor.axes) if shape is None else shape_tuple(shape, tensor)


def tensor_behind(unknown: Unknown) -> Tensor:
    """An unknown value, used as a tensor."""
    tensor = unknown.memo.get(Tensor)
    if not isinstance(tensor, Tensor):
        scalar = _SCALAR_DTYPES.get(unknown.kind)
        tensor = unknown.memo[Tensor] = Tensor((), scalar, kind=PLAIN) if scalar else Tensor(None)
        if unknown.formula is not None and not scalar:
            # Arithmetic with a plain number keeps the shape.
            _, left, right = unknown.formula
            for operand, other in ((left, right), (right, left)):
                if isinstance(operand, Unknown) and isinstance(other, (int, float)):
                    tensor = unknown.memo[Tensor] = tensor_behind(operand).like()
    return tensor
