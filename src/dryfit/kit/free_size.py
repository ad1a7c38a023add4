"""The same model for images of any height and width."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import keras

from dryfit.kit.least_size import LeastSize, least_size
from dryfit.kit.model_graphs import Graph, Node, Tap, arguments, graph_of, input_like
from dryfit.kit.size_trials import FixedSize, Trial, cause_of, title, try_other_size

_IMAGE_RANK = 4
Axes = tuple[int, ...]
Source = tuple[int, Axes] | None  # an input's index, and which of its axes a tensor's axes are


def any_size(model: Any, outputs: str | Sequence[str] | Mapping[str, str] | None = None) -> Any:
    """A model with the layers and weights of `model`, and `None` for its images' height and width.

    `outputs` is a layer's name, or a list or dict of names, to return in place of the model's own
    outputs. Layers after them are left out. A name may be a path, as in "vgg19/block3_conv1".
    Raises a ValueError that names the layer if one fixes the size. `model` is left as it is.
    """
    _require_graph(model)
    graph = Graph(model)
    chosen = _chosen(graph, outputs)
    for taps in chosen:
        for tap in taps:
            graph.tap(tap)
    image_axes = _image_axes(graph)
    trial = try_other_size(graph, image_axes)

    inputs, guarded = [], []
    for index, (tensor, axes) in enumerate(zip(graph.inputs, image_axes, strict=True)):
        shape = [None if axis in axes else size for axis, size in enumerate(tensor.shape)]
        inputs.append(input_like(tensor, shape))
        sizes = [least_size(graph, trial, index, axis) for axis in axes]
        guarded.append(_guarded(graph, inputs[-1], axes, sizes))
    values = dict(zip(graph.taps, _Rebuilder(trial).connect(graph, guarded), strict=True))
    results = [_unwrapped([values[tap] for tap in taps]) for taps in chosen]
    nest = graph.output_nest if outputs is None else outputs
    return graph.remade(inputs, keras.tree.pack_sequence_as(nest, results))


def _require_graph(model: Any) -> None:
    if not isinstance(model, keras.Model):
        kind = type(model)
        raise TypeError(f"any_size takes a Keras 3 model, not a {kind.__module__}.{kind.__name__}")
    if graph_of(model) is not None:
        return
    if isinstance(model, keras.Sequential) and not model.built:
        raise ValueError(
            f"the Sequential model {model.name!r} has no input shape yet, so nothing fixes its "
            "size: begin it with keras.Input((None, None, channels))"
        )
    raise ValueError(
        f"{type(model).__name__} is a subclassed model, which declares no input size to free. Use "
        "any_size on the models that it holds; or, to have it checked, wrap it first: "
        "x = keras.Input(shape); any_size(keras.Model(x, model(x)))"
    )


def _chosen(graph: Graph, outputs: Any) -> list[list[Tap]]:
    """The tensors for each output."""
    if outputs is None:
        return [[((), id(tensor))] for tensor in graph.outputs]
    names = keras.tree.flatten(outputs)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"`outputs` takes a layer's name, or a list or dict of names: {outputs!r}")
    if not names:
        raise ValueError("`outputs` names no layer; leave it out for the model's own outputs")
    return [graph.find(name) for name in names]


def _unwrapped(tensors: list[Any]) -> Any:
    return tensors[0] if len(tensors) == 1 else tensors


def _guarded(graph: Graph, image: Any, axes: Axes, sizes: list[int]) -> Any:
    name = f"{image.name}_least_size"
    if max(sizes, default=1) == 1 or any(node.operation.name == name for node in graph.nodes):
        return image
    return LeastSize(axes, sizes, name=name)(image)


def _image_axes(graph: Graph) -> list[Axes]:
    """The height and width axes of each input; none for one that is no image."""
    channels = _channel_axes(graph)
    first = keras.config.image_data_format() == "channels_first"
    shapes = [tuple(tensor.shape) for tensor in graph.inputs]
    found: list[Axes] = []
    for index, shape in enumerate(shapes):
        channel = channels.get(index, 1 if first else len(shape) - 1)
        axes = tuple(axis for axis in range(1, len(shape)) if axis != channel)[-2:]
        found.append(axes if len(axes) == 2 else ())
    sizes = [tuple(shape[axis] for axis in axes) for shape, axes in zip(shapes, found, strict=True)]
    for index, shape in enumerate(shapes):
        if sizes[index] == (1, 1) and set(sizes) - {(), (1, 1)}:
            found[index] = ()  # one vector for a whole image
        elif len(shape) == _IMAGE_RANK - 1 and shape[1:] in sizes:
            found[index] = (1, 2)  # a mask without a channel axis
    if not any(found):
        raise ValueError(
            f"{graph.model.name!r} takes no images: any_size needs an input with a batch axis, "
            f"height, width and channels, but finds {', '.join(map(str, shapes))}"
        )
    return found


def _channel_axes(graph: Graph) -> dict[int, int]:
    """For inputs that reach a layer with a data format: the axis that it takes for channels."""
    by_convolution: dict[int, int] = {}
    by_others: dict[int, int] = {}

    def step(node: Node, given: list[Source], path: str) -> list[Source]:
        layer, before = node.operation, tuple(node.input_tensors[0].shape)
        data_format = getattr(layer, "data_format", None)
        if data_format and len(before) >= _IMAGE_RANK:
            votes = by_convolution if hasattr(layer, "kernel_size") else by_others
            for index, axes in filter(None, given[:1]):
                votes.setdefault(index, axes[1 if data_format == "channels_first" else -1])
        return [_moved(given[0], before, tuple(tensor.shape)) for tensor in node.outputs]

    inputs: list[Source] = [(i, tuple(range(len(x.shape)))) for i, x in enumerate(graph.inputs)]
    graph.run(inputs, step)
    return by_others | by_convolution


def _moved(source: Source, before: tuple[Any, ...], after: tuple[Any, ...]) -> Source:
    """Follow an input's axes through a call that may transpose them, or add one for channels."""
    if source is None:
        return None
    index, axes = source
    if len(before) == _IMAGE_RANK - 1 and after == (*before, 1):
        return index, (*axes, len(axes))
    if len(after) != len(before):
        return None
    if sorted(before, key=str) != sorted(after, key=str):
        return source
    by_size = {size: [a for a, n in zip(axes, before, strict=True) if n == size] for size in before}
    return index, tuple(by_size[size].pop(0) for size in after)


class _Rebuilder:
    """Calls the same layers on new tensors. A nested model is made anew, once for all its calls."""

    def __init__(self, trial: Trial) -> None:
        self._free_axes = trial.free_axes
        self._models: dict[Graph, Any] = {}

    def connect(self, graph: Graph, inputs: list[Any]) -> list[Any]:
        return graph.run(inputs, self._call, self._call_nested)

    def _call(self, node: Node, tensors: list[Any], path: str) -> list[Any]:
        args, kwargs = arguments(node, tensors)
        try:
            return list(keras.tree.flatten(node.operation(*args, **kwargs)))
        except Exception as error:
            reason = f"it cannot be called with None for height and width ({cause_of(error)})"
            advice = "read sizes with keras.ops.shape(x), not x.shape"
            raise FixedSize(title(node, path), f"{reason}; {advice}") from error

    def _call_nested(self, graph: Graph, node: Node, tensors: list[Any]) -> list[Any]:
        if graph not in self._models:
            inputs = []
            for index, tensor in enumerate(graph.inputs):
                free = self._free_axes[graph, index]
                shape = [None if axis in free else n for axis, n in enumerate(tensor.shape)]
                inputs.append(input_like(tensor, shape))
            self._models[graph] = graph.remade(inputs, _unwrapped(self.connect(graph, inputs)))
        args, kwargs = arguments(node, tensors)
        return list(keras.tree.flatten(self._models[graph](*args, **kwargs)))
