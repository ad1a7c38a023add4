"""The smallest image of which a model leaves anything, and a layer that refuses smaller ones."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import keras

from dryfit.kit.model_graphs import Graph, Node
from dryfit.kit.size_trials import Pair, Shape, Trial, output_shapes

_WINDOWS = ("kernel_size", "pool_size", "cropping")


@keras.saving.register_keras_serializable(package="dryfit")
class LeastSize(keras.layers.Layer):
    """Passes images on unchanged if their `axes` are at least `sizes` long."""

    def __init__(self, axes: Sequence[int], sizes: Sequence[int], **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.axes, self.sizes = tuple(axes), tuple(sizes)
        self.supports_masking = True

    def call(self, images: Any) -> Any:
        needs = f"the model needs images of at least {_by(self.sizes)}"
        why = "its strides and windows leave nothing of a smaller one"
        given = [images.shape[axis] for axis in self.axes]
        for axis, size, least in zip(self.axes, given, self.sizes, strict=True):
            if isinstance(size, int) and size < least:
                raise ValueError(f"{needs}, but is given {_by(given)}: {why}")
            if size is None and keras.backend.backend() == "tensorflow":
                import tensorflow as tf

                enough = tf.shape(images)[axis] >= least
                with tf.control_dependencies([tf.debugging.Assert(enough, [f"{needs}: {why}"])]):
                    images = tf.identity(images)
        return images

    def compute_output_spec(self, images: Any) -> Any:
        return keras.KerasTensor(images.shape, images.dtype, sparse=images.sparse)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "axes": list(self.axes), "sizes": list(self.sizes)}


def _by(sizes: Sequence[int | None]) -> str:
    return "x".join(map(str, sizes))


class _Emptied(Exception):
    pass


def least_size(graph: Graph, trial: Trial, index: int, axis: int) -> int:
    """The shortest that an axis of one input may be, for no tensor to come out empty."""

    def step(node: Node, shapes: list[Shape], path: str) -> list[Shape]:
        given, results = trial.calls[node]
        copied = [_copied(result, given, shapes) for result in results]
        if None not in copied:
            return [shape for shape in copied if shape is not None]
        windowed = any(hasattr(node.operation, name) for name in _WINDOWS)
        try:
            found = output_shapes(node, shapes)
        except Exception:
            if windowed and len(shapes) == 1:
                raise _Emptied from None
            return [result.other for result in results]  # this size fails aloud anyway
        if any(size is not None and size <= 0 for shape in found for size in shape):
            raise _Emptied
        return found

    def suffices(size: int) -> bool:
        shapes = [list(pair.other) for pair in trial.inputs]
        shapes[index][axis] = size
        try:
            graph.run([tuple(shape) for shape in shapes], step)
        except _Emptied:
            return False
        return True

    if suffices(1):
        return 1
    return bisect_left(range(trial.inputs[index].other[axis]), True, lo=2, key=suffices)


def _copied(result: Pair, given: list[Pair], shapes: list[Shape]) -> Shape | None:
    """A result's shape, if the trial shows each of its sizes to be constant or an input's.

    This saves tracing, and gets past skip connections that do not fit the size being tried.
    """
    sizes = list(result.declared)
    for axis in result.free_axes:
        sources = [
            shape[axis]
            for pair, shape in zip(given, shapes, strict=True)
            if axis in pair.free_axes
            and (pair.declared[axis], pair.other[axis]) == (sizes[axis], result.other[axis])
        ]
        if not sources:
            return None
        sizes[axis] = min(sources)
    return tuple(sizes)
