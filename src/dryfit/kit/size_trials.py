"""Following a model's shapes at a second image size, to find a layer that fixes the size."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers

from dryfit.kit.model_graphs import Graph, Node, arguments, is_from_keras, layers_in

Shape = tuple[int, ...]

_ROWS = 3
_USUAL_SIDE = 64  # stands for a size that is declared as None
_IMAGE_RANK = 4
# Their own shape rules can be trusted, which is much faster than tracing them.
_PLAIN = (
    layers.Conv2D, layers.DepthwiseConv2D, layers.SeparableConv2D, layers.Dense, layers.Activation,
    layers.ReLU, layers.BatchNormalization, layers.MaxPooling2D, layers.AveragePooling2D,
    layers.ZeroPadding2D, layers.Add, layers.Multiply, layers.Concatenate,
    layers.GlobalAveragePooling2D, layers.GlobalMaxPooling2D,
)  # fmt: skip
_MEANT_TO_RESIZE = re.compile(r"Resizing|CenterCrop|RandomCrop|Adaptive\w+")
_CONTRACTIONS = ("Matmul", "Einsum", "EinsumDense", "Dot", "Tensordot")
_USE_POOLING = "use global pooling in its place and train again"
_USE_SHAPE = "take sizes from keras.ops.shape(x) inside a layer's call"


class FixedSize(ValueError):
    """A layer ties the model to one image size."""

    def __init__(self, layer: str, reason: str) -> None:
        super().__init__(
            f"{layer} fixes the image size: {reason}. To use only the layers before it, name the "
            "last of them in `outputs`"
        )


class Pair(NamedTuple):
    """A tensor's shape at the declared image size and at the other."""

    declared: Shape
    other: Shape
    flattener: str = ""  # the layer that merged the pixels into one axis
    resizer: str = ""  # the layer that brought them to a constant size
    channels: int = 0  # the values in a pixel, where flattening hides that

    @property
    def free_axes(self) -> list[int]:
        sizes = zip(self.declared, self.other, strict=False)
        return [axis for axis, (first, second) in enumerate(sizes) if first != second]

    @property
    def constant_volume(self) -> int:
        free = self.free_axes
        return math.prod(n for axis, n in enumerate(self.declared) if axis and axis not in free)


def title(node: Node, path: str) -> str:
    kind = "layer" if isinstance(node.operation, keras.Layer) else "operation"
    return f"the {type(node.operation).__name__} {kind} {path!r}"


def cause_of(error: BaseException) -> str:
    """The gist of an error, without what Keras wraps around it."""
    text = str(error)
    marked = re.findall(r"\x1b\[1m([^\x1b]*)\x1b\[0m", text)
    lines = (marked[-1] if marked else text).strip().splitlines()
    return lines[0][:240].rstrip(".") if lines else type(error).__name__


class _Traced(keras.Operation):
    """Has Keras trace a layer's real code, whatever shape the layer claims to give."""

    def __init__(self, operation: Any) -> None:
        super().__init__(name="traced")
        self.operation = operation

    def call(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self.operation, layers.Dropout):
            kwargs["training"] = True  # its noise_shape counts only then
        return self.operation(*args, **kwargs)


def output_shapes(node: Node, shapes: Sequence[Shape], trace: bool = True) -> list[Shape]:
    """What a call gives for inputs of these shapes. It computes nothing and adds to no graph."""
    operation = node.operation
    pairs = zip(shapes, node.input_tensors, strict=True)
    args, kwargs = arguments(node, [keras.KerasTensor(shape, t.dtype) for shape, t in pairs])
    if type(operation) in _PLAIN:
        for axis, size in getattr(operation.input_spec, "axes", {}).items():
            if shapes[0][axis] != size:
                raise ValueError(f"it has weights for {size} values, not {shapes[0][axis]}")
    elif trace:
        operation = _Traced(operation)
    results = keras.tree.flatten(operation.compute_output_spec(*args, **kwargs))
    return [tuple(result.shape) for result in results if result is not None]


class Trial:
    """The shapes in a model at two sizes. Making one raises `FixedSize` if a layer objects."""

    def __init__(self, graph: Graph, inputs: Sequence[Pair]) -> None:
        self.inputs = inputs
        self.calls: dict[Node, tuple[list[Pair], list[Pair]]] = {}
        self.free_axes: dict[tuple[Graph, int], set[int]] = {}  # of each nested model's inputs
        self._rows = inputs[0].declared[0]
        self._windows: set[Shape] = set()
        graph.run(inputs, self._step, self._enter)

    def _enter(self, graph: Graph, node: Node, given: list[Pair]) -> list[Pair]:
        inputs = given[: len(graph.inputs)]
        for index, (pair, tensor) in enumerate(zip(inputs, graph.inputs, strict=True)):
            # A Sequential may have been called on other sizes than it declares.
            sizes = enumerate(zip(pair.declared, tensor.shape, strict=False))
            unlike = [axis for axis, (size, declared) in sizes if size != declared]
            self.free_axes.setdefault((graph, index), set()).update(pair.free_axes, unlike)
        return graph.run(inputs, self._step, self._enter)

    def _step(self, node: Node, given: list[Pair], path: str) -> list[Pair]:
        name, varies = title(node, path), any(pair.free_axes for pair in given)
        if varies:
            self._check_pool(node, name)
        results = self._results(node, given, name)
        self.calls[node] = given, results
        if not varies:
            resizer = next((pair.resizer for pair in given if pair.resizer), "")
            return [result._replace(resizer=resizer) for result in results]
        parts = [type(layer).__name__ for layer in layers_in(node.operation)]
        if any(map(_MEANT_TO_RESIZE.fullmatch, parts)):
            return [r if r.free_axes else r._replace(resizer=name) for r in results]
        for result in results:
            self._check_shape(parts[0], given, result, name)
        if _remembers_size(node, given):
            raise FixedSize(name, f"it computes with the size that it was built for; {_USE_SHAPE}")
        source = next(pair for pair in given if pair.free_axes)
        return [_with_history(result, source, name) for result in results]

    def _results(self, node: Node, given: list[Pair], name: str) -> list[Pair]:
        declared, other = [pair.declared for pair in given], [pair.other for pair in given]
        trace = True
        try:
            try:
                first = output_shapes(node, declared)
            except Exception:  # code that needs real values cannot be traced at any size
                trace = False
                first = output_shapes(node, declared, trace)
            second = first if other == declared else output_shapes(node, other, trace)
        except Exception as error:
            raise _blame(name, given, error) from error
        return [Pair(*shapes) for shapes in zip(first, second, strict=True)]

    def _check_pool(self, node: Node, name: str) -> None:
        """A window over the whole map stands for global pooling, unless it is an ordinary step."""
        pool = node.operation
        if getattr(pool, "pool_size", None) is None or not hasattr(pool, "strides"):
            return
        first = getattr(pool, "data_format", None) == "channels_first"
        before, after = [
            tuple(tensor.shape[2:] if first else tensor.shape[1:-1])
            for tensor in (node.input_tensors[0], node.outputs[0])
        ]
        window = tuple(np.broadcast_to(pool.pool_size, len(before)).tolist())
        stride = np.max(pool.strides or window)
        sides = zip(window, before, after, strict=True)
        whole = [side for side, size, left in sides if side == size and left == 1]
        if not whole:
            self._windows.add(window)
        elif window not in self._windows and max(whole) > (3 if stride == 2 else 2):
            reason = f"its window {window} spans the map {before}, but would not span a larger one"
            raise FixedSize(name, f"{reason}; use global pooling or keras.ops.mean in its place")

    def _check_shape(self, kind: str, given: list[Pair], result: Pair, name: str) -> None:
        """Refuse a call that runs at the other size, but keeps something of the declared one."""
        source = next(pair for pair in given if pair.free_axes)
        change = f"it turns {source.other} into {result.other}"
        if result.declared[:1] == (self._rows,) and 0 in result.free_axes:
            raise FixedSize(name, f"{change}, which mixes up the rows of the batch; {_USE_SHAPE}")
        if kind == "Reshape" and (source.channels or source.constant_volume) % (
            result.constant_volume
        ):
            raise FixedSize(name, f"{change}, which mixes up the pixels; {_USE_SHAPE}")
        rank = len(result.declared)
        if rank < _IMAGE_RANK or rank != len(source.declared) or kind in _CONTRACTIONS:
            return
        if len(result.free_axes) >= len(source.free_axes):
            return
        for axis in set(source.free_axes) - set(result.free_axes):
            size = result.other[axis]
            copied = any(pair.other[axis : axis + 1] == (size,) for pair in given)
            if size != 1 and not copied:
                advice = f"{_USE_SHAPE}, or use a Resizing or CenterCrop layer if that is meant"
                raise FixedSize(name, f"{change}, whatever the image's size; {advice}")


def _with_history(result: Pair, source: Pair, name: str) -> Pair:
    if len(result.declared) != 2 or result.free_axes != [1]:
        return result
    return result._replace(
        flattener=source.flattener or name, channels=source.channels or source.constant_volume
    )


def _blame(name: str, given: list[Pair], error: Exception) -> FixedSize:
    for pair in given:
        if pair.flattener:
            reason = (
                f"{name} needs the {pair.declared[1]} values that it gives at the declared size"
            )
            return FixedSize(pair.flattener, f"{reason}; {_USE_POOLING}")
        if pair.resizer and len(pair.declared) >= _IMAGE_RANK:
            reason = f"{name} joins its result with a tensor whose size follows the image's"
            return FixedSize(pair.resizer, f"{reason}; use dryfit.kit.UpsampleTo in its place")
    declared = ", ".join(str(pair.declared) for pair in given)
    other = ", ".join(str(pair.other) for pair in given)
    return FixedSize(name, f"it is made for {declared} and fails on {other} ({cause_of(error)})")


def _remembers_size(node: Node, given: list[Pair]) -> bool:
    """Whether a user's layer computes something else than a twin built for a larger input does."""
    layer = node.operation
    builds = [type(part).build for part in layers_in(layer) if isinstance(part, keras.Layer)]
    if all(map(is_from_keras, builds)):
        return False

    def agrees(scale: int) -> bool:
        random, tensors = np.random.default_rng(0), []
        for pair, tensor in zip(given, node.input_tensors, strict=True):
            free = pair.free_axes
            shape = [n * scale if axis in free else n for axis, n in enumerate(pair.declared)]
            tensors.append(keras.ops.cast(random.random(shape, "float32"), tensor.dtype))
        args, kwargs = arguments(node, tensors)
        twin = type(layer).from_config(layer.get_config())
        twin(*args, **kwargs)
        twin.set_weights(layer.get_weights())
        with keras.StatelessScope():
            results = [keras.tree.flatten(each(*args, **kwargs)) for each in (layer, twin)]
        return all(
            np.allclose(_as_array(ours), _as_array(theirs), rtol=1e-3, atol=1e-6, equal_nan=True)
            for ours, theirs in zip(*results, strict=True)
        )

    try:
        # A twin that differs at the declared size too, being random, shows nothing.
        return not agrees(2) and agrees(1)
    except Exception:  # no twin can be made: the shapes are all that there is to go by
        return False


def _as_array(tensor: Any) -> Any:
    return keras.ops.convert_to_numpy(keras.ops.cast(tensor, "float32"))


def try_other_size(graph: Graph, image_axes: Sequence[Sequence[int]]) -> Trial:
    """A trial that the model passes. `image_axes` holds the height and width axes of each input."""
    rows = next((tensor.shape[0] for tensor in graph.inputs if tensor.shape[0]), _ROWS)
    shapes = [(rows, *(n or _USUAL_SIDE for n in tensor.shape[1:])) for tensor in graph.inputs]
    least = min(
        shape[axis] for shape, axes in zip(shapes, image_axes, strict=True) for axis in axes
    )
    times = math.ceil(_USUAL_SIDE / least)

    def trial(factor: int, margin: int) -> Trial:
        inputs = []
        for shape, axes in zip(shapes, image_axes, strict=True):
            other = list(shape)
            for step, axis in enumerate(axes, 1):
                other[axis] += step * (factor * shape[axis] + margin)
            inputs.append(Pair(shape, tuple(other)))
        return Trial(graph, inputs)

    try:
        return trial(times, 0)
    except FixedSize as refusal:
        # Skip connections may fit only sizes with the declared one's remainder by the strides.
        try:
            return trial(0, _USUAL_SIDE)
        except FixedSize:
            raise refusal from refusal.__cause__
