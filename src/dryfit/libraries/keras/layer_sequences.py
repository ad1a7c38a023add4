"""The arithmetic of recurrent and attention layers."""

from __future__ import annotations

from functools import partial

from dryfit.interpreter import Machine
from dryfit.libraries.keras.layer_core import batch_of, with_last
from dryfit.libraries.keras.layer_settings import Settings
from dryfit.libraries.registry import function, op
from dryfit.shapes import products
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    show,
    unknown_size,
)
from dryfit.sizes import Origin, Size, origins_of, same, traced
from dryfit.sizes.origins import OPERATION
from dryfit.values import Instance, Tensor, Value
from dryfit.values import conversions as read_as
from dryfit.values.tensors import OpenAxes

_SEQUENCE = ("batch", "steps", "features")


@op("keras._layers.one_step")
def one_step(
    cx: Machine, layer: Instance, x: Tensor, longer: bool, time_major: bool = False
) -> Tensor:
    """One step of a sequence. With `longer`, a step may have any rank."""
    if longer and x.shape is None:
        return Tensor(None, x.dtype, axes=OpenAxes({-1: x.axes.axis(-1)}))
    shape = Settings(cx, layer).shape_of(x, _SEQUENCE, longer)
    return x.rearranged(shape[1:] if time_major else (shape[0], *shape[2:]))


@op("keras._layers.every_step")
def every_step(cx: Machine, x: Tensor, step: Tensor) -> Tensor:
    """The results of all the steps of `x`, if one gives `step`."""
    if step.shape is None:
        return with_last(x, step.axes.axis(-1))
    lead = (x.axes.axis(0), x.axes.axis(1)) if x.shape is None else x.shape[:2]
    # That the steps are still there is this layer's choice.
    kept = Origin(OPERATION, cx.here, origins_of(lead[1:]), "", lead[1])
    return Tensor((lead[0], traced(lead[1], kept), *step.shape[1:]), step.dtype)


@op("keras._layers.last_step")
def last_step(step: Tensor) -> Tensor:
    return step.like()


@function("keras._layers.require_same_batch")
def require_same_batch(layer: Instance, step: Tensor, built: Size) -> None:
    def fault(mine: Size, theirs: Size) -> Mismatch:
        message = f"a stateful {layer.cls.name} keeps {theirs} rows of state, but is given {mine}"
        advice = "give every batch the size that the model was built with"
        return Mismatch("layer-input", message, mine, theirs, layer, advice=advice)

    require_equal(batch_of(step), built, fault)


@op("keras._layers.step_cell")
def step_cell(cx: Machine, cell: Instance, x: Tensor, states: Value, count: int) -> Tensor:
    settings = Settings(cx, cell)
    shape = x.with_rank(2)
    if len(shape) != 2:
        raise Undecided
    settings.require_built_for(shape, shape[1], settings.size("_width"), "features a step")
    units = settings.size("units")
    if read_as.is_sequence(states) and not isinstance(states, Tensor):
        _require_states(cell, read_as.as_tensors(states), count, (shape[0], units))
    return Tensor((shape[0], units), "float32")


@function("keras._layers.require_no_other_states")
def require_no_other_states(layer: Instance, states: list[Tensor], count: int) -> None:
    shapes = [state.shape for state in states if state.shape is not None]
    if len(shapes) > count or any(len(shape) != 2 for shape in shapes):
        needs = f"{counted(count, 'state')} of shape (batch, units)"
        message = (
            f"this {layer.cls.name} needs {needs}, but is given {', '.join(map(show, shapes))}"
        )
        advice = "pass the states that a layer of the same kind gives with return_state=True"
        raise Mismatch("layer-input", message, *states, layer, advice=advice)


def _require_states(cell: Instance, states: list[Tensor], count: int, wanted: Shape) -> None:
    title = cell.cls.name.removesuffix("Cell")

    def fault(shape: Shape, *sizes: Size) -> Mismatch:
        message = f"this {title} needs states of shape {show(wanted)}, but is given {show(shape)}"
        advice = "give the layer that makes the state as many units as the layer that takes it"
        return Mismatch("layer-input", message, *sizes, cell, advice=advice)

    if len(states) < count:
        message = f"this {title} needs {counted(count, 'state')}, but is given {len(states)}"
        raise Mismatch("layer-input", message, *states, cell)
    for state in states[:count]:
        if (shape := state.shape) is not None and len(shape) == 2:
            require_equal(shape[1], wanted[1], partial(fault, shape))
            if not same(shape[0], 1) and not same(wanted[0], 1):
                require_equal(shape[0], wanted[0], partial(fault, shape))


@op("keras._layers.attend")
def attend(query: Tensor, value: Tensor, key: Tensor, additive: bool) -> Value:
    """The result and the scores of attention with one head."""
    if query.shape is None or value.shape is None or key.shape is None:
        if query.shape is not None and len(query.shape) > 2 and same(query.shape[0], 1):
            query = Tensor((unknown_size(1), *query.shape[1:]))  # one query serves a whole batch
        return with_last(query, _last(value)), Tensor(None, "float32")
    queries, keys = query.shape, key.shape
    if min(len(queries), len(keys)) < 2:
        raise Undecided

    def fault(mine: Size, theirs: Size) -> Mismatch:
        message = f"queries {show(queries)} and keys {show(keys)} differ in width"
        advice = "project both to the same width"
        return Mismatch("layer-input", message, mine, theirs, advice=advice)

    if not (additive and (same(queries[-1], 1) or same(keys[-1], 1))):
        require_equal(queries[-1], keys[-1], fault)
    scores = (*broadcast(queries[:-2], keys[:-2]), queries[-2], keys[-2])
    return Tensor(products.matmul(scores, value.shape), "float32"), Tensor(scores, "float32")


def _last(x: Tensor) -> Size:
    if x.shape == ():
        raise Undecided
    return x.axes.axis(-1) if x.shape is None else x.shape[-1]


@op("keras._layers.attend_with_heads")
def attend_with_heads(
    cx: Machine, layer: Instance, query: Tensor, value: Tensor, key: Tensor, mask: Value
) -> Value:
    """The result and the scores of attention with several heads."""
    settings = Settings(cx, layer)
    widths = read_as.as_shape(settings["_widths"])
    for role, x, built in zip(("query", "value", "key"), (query, value, key), widths, strict=True):
        if not same(_last(x), 1) and not same(built, 1):
            settings.require_built_for(x.shape, _last(x), built, f"features in its {role}")
    ending = read_as.as_shape(settings["_ending"])
    if query.shape is None:
        return with_last(query, ending[-1]), Tensor(None, "float32")
    result = Tensor((*query.shape[:-1], *ending), "float32")
    shapes = (query.shape, value.with_rank(3), key.with_rank(3))
    if settings["attention_axes"] is not None or any(len(shape) != 3 for shape in shapes):
        return result, Tensor(None, "float32")
    queries, values, keys = shapes

    def fault(mine: Size, theirs: Size) -> Mismatch:
        message = f"keys {show(keys)} and values {show(values)} differ in length"
        advice = "the arguments' order is query, value, key"
        return Mismatch("layer-input", message, mine, theirs, advice=advice)

    if not same(keys[1], 1) and not same(values[1], 1):
        require_equal(keys[1], values[1], fault)
    batch = broadcast(queries[:1], values[:1], keys[:1])
    scores = (*batch, settings.size("num_heads"), queries[1], keys[1])
    if isinstance(mask, Tensor) and mask.shape is not None and 2 <= len(mask.shape) <= 4:
        scores = _masked(scores, mask.shape)
    return Tensor((scores[0], scores[2], *ending), "float32"), Tensor(scores, "float32")


def _masked(scores: Shape, mask: Shape) -> Shape:
    try:
        return broadcast((mask[0], 1, *mask[1:]) if len(mask) == 3 else mask, scores)
    except Mismatch as mismatch:
        wanted = show((scores[0], *scores[2:]))
        mismatch.message = (
            f"a mask of shape {show(mask)} does not fit (batch, queries, keys), {wanted}"
        )
        if len(mask) == 2:
            mismatch.advice = "give a padding mask an axis for the queries: mask[:, None, :]"
        raise
