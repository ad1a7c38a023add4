"""How a built-in layer takes its arguments, and how natives read them back.

A layer's class states its parameters in `_signature`, and its number of spatial axes in `_axes`.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from functools import cache

from dryfit.interpreter import Machine
from dryfit.libraries.keras.configuration import image_data_format
from dryfit.libraries.keras.layer_activations import activation_function
from dryfit.libraries.registry import function
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    show,
    unknown_size,
)
from dryfit.sizes import Size, Sym
from dryfit.values import DictValue, Instance, ListValue, OpenShape, Tensor, Unknown, Value
from dryfit.values import conversions as read_as
from dryfit.values.tensors import ShapeTuple

_KERAS_1_NAMES = {
    "output_dim": "units", "nb_filter": "filters", "filter_length": "kernel_size",
    "subsample": "strides", "subsample_length": "strides", "stride": "strides", "length": "size",
    "border_mode": "padding", "dim_ordering": "data_format", "pool_length": "pool_size",
    "atrous_rate": "dilation_rate", "p": "rate", "sigma": "stddev", "bias": "use_bias",
}  # fmt: skip
_KERAS_1_KERNEL = ("nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3")
# These names are properties of every layer.
_STORED_AS = {"output_shape": "_output_shape", "weights": "_initial_weights"}
_ORDERINGS = {"tf": "channels_last", "th": "channels_first", "default": None}
_PER_AXIS = ("kernel_size", "pool_size", "strides", "dilation_rate", "output_padding", "size")
_OF_EVERY_LAYER = frozenset({
    "name", "trainable", "dtype", "input_shape", "batch_input_shape", "input_dim", "input_length",
    "batch_size", "weights", "input_dtype", "autocast", "dynamic",
})  # fmt: skip
# Keywords that change neither a result's shape nor which weights exist.
_HARMLESS_ENDINGS = (
    "initializer", "regularizer", "constraint", "init", "dropout", "seed", "epsilon", "momentum",
    "recurrent_activation", "inner_activation", "dropout_W", "dropout_U", "consume_less",
    "implementation", "unit_forget_bias", "unroll", "use_cudnn", "zero_output_for_mask", "fused",
    "synchronized", "interpolation", "fill_mode", "fill_value", "value_range", "antialias",
    "aspect_ratio", "flash_attention", "bounding_box_format", "_layout",
)  # fmt: skip


class Settings:
    """A layer's attributes. What is not known raises `Undecided`, except for sizes."""

    def __init__(self, cx: Machine, layer: Instance) -> None:
        self.cx = cx
        self.layer = layer

    @property
    def title(self) -> str:
        return self.layer.cls.name

    @property
    def axes(self) -> int:
        return read_as.as_int(self["_axes"])

    @property
    def channels_first(self) -> bool:
        return self.text("data_format") == "channels_first"

    def __getitem__(self, name: str) -> Value:
        return self.cx.get_attribute(self.layer, name)

    def size(self, name: str) -> Size:
        return read_as.as_size(self[name])

    def sizes(self, name: str) -> Shape:
        return read_as.as_sizes(self[name], self.axes)

    def text(self, name: str) -> str:
        return read_as.as_str(self[name]).lower()

    def flag(self, name: str) -> bool:
        return read_as.as_bool(self[name])

    def shape_of(self, x: Tensor, layout: Sequence[str], longer: bool = False) -> Shape:
        """The input's shape. It must have the axes of `layout`, or with `longer` more."""
        shape = x.with_rank(len(layout))
        if len(shape) == len(layout) or (longer and len(shape) > len(layout)):
            return shape
        wanted = f"{'at least ' if longer else ''}{len(layout)} axes"
        message = f"{self.title} needs {wanted}, {show(layout)}, but is given {show(shape)}"
        advice = _rank_advice(shape, layout, x)
        raise Mismatch("layer-input", message, x, self.layer, advice=advice)

    def require_built_for(self, shape: Shape | None, given: Size, built: Size, unit: str) -> None:
        def fault(mine: Size, theirs: Size) -> Mismatch:
            one = re.sub(r"s\b", "", unit, count=1)
            message = (
                f"this {self.title} was built for {theirs} {one if theirs == 1 else unit}, "
                f"but is given {mine} in {show(shape)}"
            )
            advice = "a layer keeps the size of its first input: give it that, or use another layer"
            return Mismatch("layer-input", message, mine, theirs, self.layer, advice=advice)

        require_equal(given, built, fault)


def _rank_advice(shape: Shape, layout: Sequence[str], x: Tensor) -> str:
    if len(shape) > len(layout):
        return "remove an axis; a declared input shape leaves out the batch"
    steps = x.origin.lineage() if x.origin else ()
    if "steps" in layout and any(step.text == "keras._layers.last_step" for step in steps):
        return "give the recurrent layer before it return_sequences=True"
    return "add the missing axis to the data, or to the declared input shape"


@cache
def _parameters(signature: str) -> tuple[list[str], dict[str, Value]]:
    """The names that may be given by position, and every name's default (`...` if it has none)."""
    definition = ast.parse(f"lambda {signature}: None", mode="eval").body
    assert isinstance(definition, ast.Lambda)
    spec = definition.args
    nodes = [*[None] * (len(spec.args) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    defaults = {
        parameter.arg: ... if node is None else ast.literal_eval(node)
        for parameter, node in zip((*spec.args, *spec.kwonlyargs), nodes, strict=True)
    }
    return [parameter.arg for parameter in spec.args], defaults


def _join_kernel_sizes(layer: Settings, args: list[Value], keywords: dict[str, Value]) -> None:
    """Keras 1 takes an argument for each axis of a kernel, where later releases take strides."""
    count = layer.axes
    named = [keywords.pop(name) for name in _KERAS_1_KERNEL if name in keywords]
    sizes = [*args[1 : 1 + count - len(named)], *named]
    if count == 1 or len(sizes) < count or any(map(read_as.is_sequence, sizes)):
        return
    old_words = named or "init" in keywords or not keywords.keys().isdisjoint(_KERAS_1_NAMES)
    if old_words or layer.cx.profile.has("keras-kernel-size-per-axis"):
        del args[1 : 1 + count - len(named)]
        keywords["kernel_size"] = tuple(sizes)
        if len(args) == 2 and "output_shape" in _parameters(read_as.as_str(layer["_signature"]))[1]:
            keywords["output_shape"] = args.pop()
        if len(args) > 1:
            raise Undecided


def _data_format(layer: Settings, given: Value) -> Value:
    if isinstance(given, str):
        given = _ORDERINGS.get(given, given)
    if given is not None:
        return given
    cx = layer.cx
    default = image_data_format(cx)
    if default != "channels_last" and layer["_axes"] == 1:
        return default if cx.profile.has("keras-sequences-follow-image-format") else "channels_last"
    return default


def _bind(layer: Settings, args: Value, kwargs: DictValue) -> dict[str, Value]:
    positional, defaults = _parameters(read_as.as_str(layer["_signature"]))
    given = list(read_as.as_items(args))
    keywords = {str(name): value for name, value in kwargs.entries()}
    if positional[:2] == ["filters", "kernel_size"]:
        _join_kernel_sizes(layer, given, keywords)
    if len(given) > len(positional):
        raise Undecided
    bound = {name: Unknown(name) for name in defaults} if kwargs.open else dict(defaults)
    found: dict[str, Value] = {**bound, **dict(zip(positional, given, strict=False))}
    for spelling, value in keywords.items():
        name = spelling if spelling in defaults else _KERAS_1_NAMES.get(spelling, spelling)
        if name in defaults:
            found[name] = value
        elif name not in _OF_EVERY_LAYER and not name.endswith(_HARMLESS_ENDINGS):
            if layer["_any_keyword"] is not True:
                raise Undecided
    if any(value is ... for value in found.values()):
        raise Undecided
    return found


def _require_lengths(layer: Settings, found: dict[str, Value]) -> None:
    if isinstance(units := found.get("units"), tuple):
        message = f"{layer.title} needs one number of units, but is given {show(units)}"
        advice = "give it their product, and reshape the result"
        raise Mismatch("invalid-size", message, *units[:1], advice=advice, raises="TypeError")
    for name in _PER_AXIS:
        given = found.get(name)
        sizes = given.items if isinstance(given, ListValue) else given
        if isinstance(sizes, (tuple, list)) and len(sizes) != layer.axes:
            if not layer.cx.profile.has("keras-1-layers"):
                needs = f"{counted(layer.axes, 'number')} as its {name}"
                message = f"{layer.title} needs {needs}, but is given {show(sizes)}"
                advice = "give one number for each spatial axis, without batch or channels"
                raise Mismatch("invalid-size", message, *sizes[:1], advice=advice)


@function("keras._layers.configure")
def configure(cx: Machine, layer: Instance, args: Value, kwargs: DictValue) -> bool:
    """Store a constructor's arguments as attributes. Returns whether they were all understood."""
    settings = Settings(cx, layer)
    try:
        found = _bind(settings, args, kwargs)
    except (Undecided, Mismatch):
        return False
    _require_lengths(settings, found)
    try:
        for name in _PER_AXIS:
            if found.get(name) is not None:
                found[name] = read_as.as_sizes(found[name], settings.axes)
    except (Undecided, Mismatch):
        return False
    if "pool_size" in found and found["strides"] is None:
        found["strides"] = found["pool_size"]
    if "data_format" in found:
        found["data_format"] = _data_format(settings, found["data_format"])
    if "activation" in found:
        found["activation"] = activation_function(found["activation"])
    for name, value in found.items():
        layer.cells.put(_STORED_AS.get(name, name), value)
    return True


@function("keras._layers.common_keywords")
def common_keywords(cx: Machine, layer: Instance, kwargs: DictValue) -> Value:
    """The keywords that are meant for `Layer` itself."""
    settings = Settings(cx, layer)
    own = _parameters(read_as.as_str(settings["_signature"]))[1]
    found = {n: v for n, v in kwargs.entries() if n in _OF_EVERY_LAYER and n not in own}
    if settings["_axes"] == 1 and found.get("input_dim") is not None:
        found.setdefault("input_shape", (found.get("input_length"), found.pop("input_dim")))
    return DictValue(found.items(), open=kwargs.open)


@function("keras._layers.tensor_initializers")
def tensor_initializers(cx: Machine, kwargs: DictValue) -> Value:
    """The tensors that are given as initializers, where that is refused."""
    given = [value for name, value in kwargs.entries() if str(name).endswith("initializer")]
    tensors = tuple([value for value in given if isinstance(value, Tensor)])
    return () if tensors and cx.profile.has("keras-3-layers") else tensors


@function("keras._layers.is_list")
def is_list(value: Value) -> bool:
    """Whether it is certainly a list or a tuple."""
    return isinstance(value, (tuple, ListValue))


@function("keras._layers.size_at")
def size_at(shape: Value, axis: Value) -> Size:
    """One size of the (first) shape that `build` receives. A wrong rank is for `call` to refuse."""
    if isinstance(axis, int) and isinstance(shape, OpenShape):
        return shape.axes.axis(axis)
    try:
        sizes = read_as.as_items(shape)
    except Undecided:
        sizes = ()
    if sizes and isinstance(sizes[0], (tuple, OpenShape)):
        return size_at(sizes[0], axis)
    if isinstance(axis, int) and -len(sizes) <= axis < len(sizes):
        if isinstance(size := sizes[axis], (int, Sym)):
            return size
    return unknown_size(1)


@function("keras._layers.leave_open")
def leave_open(cx: Machine, declared: Tensor) -> None:
    """Remember the sizes that an Input declares as `None`: nothing can infer those."""
    for size in declared.shape or ():
        if read_as.static_size(size) is None:
            cx.state("keras_open_sizes")[size] = declared


@function("keras._layers.open_input")
def open_input(cx: Machine, shape: Value, axis: int) -> Value:
    """The Input that leaves this size open, in the shape that `build` receives; or `None`."""
    sizes = (shape.tensor.shape if isinstance(shape, ShapeTuple) and shape.tensor else None) or ()
    return cx.state("keras_open_sizes").get(sizes[axis]) if len(sizes) > abs(axis) else None


@function("keras._layers.width_in")
def width_in(cx: Machine, layer: Instance, shape: Value, axis: int = -1) -> Size:
    """The size that a layer's weights are made for."""
    if (declared := open_input(cx, shape, axis)) is not None:
        sizes = read_as.as_items(shape)
        where = "its last axis" if axis == -1 else "its channels"
        message = f"{layer.cls.name} needs a known size for {where}, but is given {show(sizes)}"
        advice = "declare that size in the input: only the batch, steps, height and width may vary"
        raise Mismatch("layer-input", message, declared, layer, advice=advice, raises="TypeError")
    return size_at(shape, axis)


@function("keras._layers.channels_in")
def channels_in(cx: Machine, layer: Instance, shape: Value) -> Size:
    settings = Settings(cx, layer)
    try:
        return width_in(cx, layer, shape, -1 - settings.axes if settings.channels_first else -1)
    except Undecided:
        return unknown_size(1)
