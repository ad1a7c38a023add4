"""Where one item stands for many in a loop, each trip must get it as the first one did."""

from __future__ import annotations

from dryfit.shapes.checks import Shape
from dryfit.values import MISSING, DictValue, ListValue, Runs, Tensor, Value
from dryfit.values.containers import read

_NESTS = (tuple, ListValue, DictValue)


class SharedItems:
    """The tensors and batches that a loop has handed out, as they were then.

    A list that the program holds may really have one container many times, so `is_stored` spares those.
    """

    def __init__(self, is_stored: bool) -> None:
        self.is_stored = is_stored
        self.shapes: dict[Tensor, Shape | None] = {}
        self.contents: dict[ListValue | DictValue, dict[object, Value]] = {}

    def renew(self, item: Value, depth: int = 3) -> Value:
        """Take back what earlier trips did to an item in place."""
        if isinstance(item, Tensor):
            shape = self.shapes.setdefault(item, item.shape)
            if shape is not None and item.shape != shape:
                item.assign("shape", shape)
        elif depth and isinstance(item, _NESTS):
            if not self.is_stored and not isinstance(item, tuple):
                self._refill(item)
            for part in _parts(item):
                self.renew(part, depth - 1)
        return item

    def _refill(self, batch: ListValue | DictValue) -> None:
        if (held := self.contents.get(batch)) is not None:
            for key in {**batch.cells, **held}:
                if batch.cells.get(key, MISSING) is not held.get(key, MISSING):
                    batch.cells.put(key, held.get(key, MISSING))
        elif any(isinstance(part, Tensor) for part in _parts(batch)):
            self.contents[batch] = dict(batch.cells)

    def pass_on(self, every: Runs) -> None:
        """What the trips did to the shape of one item, they did to the skipped ones like it."""
        changed = [
            shape for tensor, shape in self.shapes.items() if shape and tensor.shape != shape
        ]
        for item in [run.item for run in every] if changed else ():
            for part in _parts(item) if isinstance(item, _NESTS) else (item,):
                if isinstance(part, Tensor) and part not in self.shapes and part.shape in changed:
                    part.forget_shape()


def _parts(nest: tuple[Value, ...] | ListValue | DictValue) -> tuple[Value, ...]:
    if isinstance(nest, DictValue):
        return tuple(map(read, nest.cells.values()))
    contents = nest.contents if isinstance(nest, ListValue) else nest
    return () if isinstance(contents, Runs) else contents
