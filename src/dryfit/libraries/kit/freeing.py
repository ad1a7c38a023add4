"""What `any_size` reads from a model's graph: the image axes, the taps, and what fixes the size."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from dryfit.graphs.nodes import ancestors
from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Abandon
from dryfit.libraries.common.keras_layers import is_layer
from dryfit.libraries.keras.pinned_sizes import explain_pinned, layers_work
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided
from dryfit.sizes import same
from dryfit.values import Bound, Instance, ListValue, Node, Tensor, Value
from dryfit.values.containers import read
from dryfit.values.conversions import as_items, as_pattern, static_size
from dryfit.values.structures import tensors_in

# The way to a layer's result: for each nested model, what it is given and its own inputs.
Route = tuple[tuple[tuple[Value, Value], ...], Value]

_IMAGE_RANK, _VECTOR_RANK = 4, 2
# The kit's own trials use these.
_ROWS, _USUAL_SIDE = 3, 64


def _ends(model: Instance, side: str) -> list[Tensor]:
    return tensors_in([read(model.cells.get(side))])


def _calls(model: Instance) -> Iterator[tuple[Node, Instance]]:
    starts = {tensor.node for tensor in _ends(model, "inputs")}
    for node in ancestors(_ends(model, "outputs"), lambda tensor: tensor.node in starts):
        layer = node.callee.receiver if isinstance(node.callee, Bound) else None
        if isinstance(layer, Instance) and is_layer(layer):
            yield node, layer


def _data_format(model: Instance, image: Tensor) -> Value:
    """That of the first layer which has one and takes this input, with its axes still in place."""
    for node, layer in _calls(model):
        given = tensors_in(node.args[:1])
        data_format, inner = read(layer.cells.get("data_format")), _ends(layer, "inputs")
        if not given or not (data_format or inner) or image.node not in ancestors(given[:1]):
            continue
        shape = given[0].shape or ()
        if len(shape) != _IMAGE_RANK or not all(map(same, shape[1:], image.dims[1:])):
            raise Undecided
        if data_format := data_format or _data_format(layer, inner[0]):
            return data_format
    return None


@function("dryfit.kit._freeing.freed_shape")
def freed_shape(model: Instance, tensor: Tensor) -> Value:
    """The declared shape of an input, with `None` for an image's height and width."""
    shape = tuple([static_size(size) for size in tensor.dims])
    if len(shape) == _VECTOR_RANK:
        return shape
    if len(shape) != _IMAGE_RANK or shape[1:].count(1) > 1:
        raise Undecided
    data_format = _data_format(model, tensor)
    if data_format == "channels_first":
        return (*shape[:2], None, None)
    if data_format == "channels_last":
        return (shape[0], None, None, shape[3])
    raise Undecided


def _routes(model: Instance) -> Iterator[tuple[str, Route]]:
    for node, layer in _calls(model):
        name = read(layer.cells.get("name"))
        name = name if isinstance(name, str) else "?"
        for call in as_items(read(layer.cells.get("_symbolic_calls")) or ()):
            given, result = as_items(call)
            if isinstance(result, Tensor) and result.node is node:
                yield name, ((), result)
                step = (given, read(layer.cells.get("inputs")))
                for path, (steps, end) in _routes(layer):
                    yield f"{name}/{path}", ((step, *steps), end)


@function("dryfit.kit._freeing.route_to")
def route_to(model: Instance, name: str) -> Value:
    """The `Route` to the one call of the layer that has this name, or this path."""
    routes = list(_routes(model))
    found = [route for path, route in routes if path == name]
    found = found or [route for path, route in routes if path.endswith(f"/{name}")]
    if len(found) != 1:
        raise Undecided
    return found[0]


def _trial_shapes(declared: list[list[int]], free: list[list[int]]) -> list[list[list[int]]]:
    """The inputs' shapes in each trial. Skip connections may fit only one of the two."""
    least = min(shape[axis] for shape, axes in zip(declared, free, strict=True) for axis in axes)
    trials = []
    for factor, margin in ((-(-_USUAL_SIDE // least), 0), (0, _USUAL_SIDE)):
        trials.append([list(shape) for shape in declared])
        for shape, axes in zip(trials[-1], free, strict=True):
            for step, axis in enumerate(axes, 1):
                shape[axis] += step * (factor * shape[axis] + margin)
    return trials


@function("dryfit.kit._freeing.require_free")
def require_free(cx: Machine, inputs: list[Tensor], freed: Value, run_layers: Value) -> None:
    """Refuse layers that work on the declared size, but on neither of the others that are tried."""
    declared, free = [], []
    for tensor, pattern in zip(inputs, map(as_pattern, as_items(freed)), strict=True):
        rows, *rest = [static_size(size) for size in tensor.dims]
        sizes = [rows or _ROWS, *[size or _USUAL_SIDE for size in rest]]
        declared.append([int(size) for size in sizes if isinstance(size, int)])
        if len(declared[-1]) != len(sizes):
            raise Undecided
        free.append([axis for axis, size in enumerate(pattern) if axis and size is None][:2])
    if not any(free):
        raise Undecided

    def run(shapes: list[list[int]]) -> Value:
        pairs = zip(shapes, inputs, strict=True)
        given = [cx.stamp(Tensor(shape, key.dtype), "tf.Tensor") for shape, key in pairs]
        return cx.call(run_layers, (ListValue(given),))

    trials = [partial(run, shapes) for shapes in _trial_shapes(declared, free)]
    works = partial(layers_work, cx)
    if any(map(works, trials)) or not works(partial(run, declared)):
        return
    mismatch = Mismatch("pinned-input-size", "any_size refuses: a layer fixes the image size")
    causes = explain_pinned(cx, mismatch, trials[0])
    mismatch.advice = f"name an earlier layer in `outputs`; or {mismatch.advice}"
    cx.fail(mismatch, (), "tf.Tensor", go_on=True).objects[:] = causes
    raise Abandon
