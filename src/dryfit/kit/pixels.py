"""A function or a layer applied to each pixel's channel vector."""

from __future__ import annotations

import importlib
import inspect
import math
from typing import Any

import keras
from keras import ops
from keras.src.backend import compute_output_spec

from dryfit.kit.vectorising import SideEffectError, vectorise

_REGISTER = "decorate it with @keras.saving.register_keras_serializable()"


def map_pixels(fn: Any, x: Any) -> Any:
    """Applies `fn` to each vector along the last axis of `x`, vectorised and differentiable.

    A function takes one pixel's channels, `[channels]`, and a Keras layer takes them with a batch
    axis in front. The result has the shape `x.shape[:-1]` followed by that of one pixel's result.
    On a symbolic Keras tensor this adds a `PixelMap` to the model.
    """
    _require_callable(fn)
    if keras.backend.is_keras_tensor(x):
        return PixelMap(fn)(x)
    return _map(fn, x if ops.is_tensor(x) else ops.convert_to_tensor(x), training=None)


@keras.saving.register_keras_serializable(package="dryfit")
class PixelMap(keras.layers.Layer):
    """`map_pixels` as a layer. It owns the layer's weights, or the variables the function reads."""

    def __init__(self, fn_or_layer: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        _require_callable(fn_or_layer)
        self.fn = fn_or_layer
        self.supports_masking = True

    def build(self, input_shape: Any) -> None:
        if not input_shape or not isinstance(input_shape[-1], int):
            raise ValueError(
                f"PixelMap '{self.name}' takes one tensor with a known number of channels on its "
                f"last axis, but got the shape {input_shape}"
            )
        if isinstance(self.fn, keras.layers.Layer):
            _build(self.fn, input_shape[-1], self.compute_dtype)
        else:
            self.variables_read = self._read_by_function(input_shape[-1]) + _adopted(self.fn)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        return _map(self.fn, inputs, training=bool(training))

    def compute_output_spec(self, inputs: Any, training: bool | None = None) -> Any:
        pixel = keras.KerasTensor((2, inputs.shape[-1]), inputs.dtype)
        return keras.tree.map_structure(
            lambda one: keras.KerasTensor((*inputs.shape[:-1], *one.shape[1:]), one.dtype),
            compute_output_spec(self.call, pixel),
        )

    def compute_output_shape(self, input_shape: Any) -> Any:
        outputs = self.compute_output_spec(keras.KerasTensor(input_shape, self.compute_dtype))
        return keras.tree.map_structure(lambda output: output.shape, outputs)

    def get_config(self) -> dict[str, Any]:
        has_name = inspect.isfunction(self.fn) and self.fn.__name__ != "<lambda>"
        if not has_name and not hasattr(self.fn, "get_config"):
            raise ValueError(
                f"PixelMap '{self.name}' cannot be saved, because {_name(self.fn)} has no name to "
                f"be loaded by. Write it with `def` and {_REGISTER}, or make it a layer. "
                "model.save_weights works as it is"
            )
        return {**super().get_config(), "fn_or_layer": keras.saving.serialize_keras_object(self.fn)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> PixelMap:
        saved = config["fn_or_layer"]
        try:
            fn = keras.saving.deserialize_keras_object(saved)
        except (TypeError, ValueError) as error:
            if saved["class_name"] != "function":
                raise
            raise ValueError(
                f"PixelMap cannot find the function '{saved['config']}'. Before loading, import it "
                f"and {_REGISTER}, or pass it in custom_objects"
            ) from error
        return cls(**{**config, "fn_or_layer": fn})

    def _read_by_function(self, channels: int) -> list[Any]:
        def read(dtype: str) -> list[Any]:
            return vectorise(self.fn, _stand_in(1, channels, dtype), _name(self.fn))[1]

        try:
            return read(self.variable_dtype)
        except Exception as error:
            # `build` is not told the input's type, and the function may be one for integers.
            try:
                return read("int32")
            except Exception:
                raise error from error.__cause__


def _map(fn: Any, x: Any, training: bool | None) -> Any:
    if getattr(x.shape, "rank", 0) is None or len(x.shape) == 0:
        raise ValueError(
            f"map_pixels: x needs a known rank and a last axis of channels, but its shape is {x.shape}"
        )
    *outer, channels = ops.shape(x)
    count = math.prod(outer)
    rows = ops.reshape(x, (count, channels))

    # Vectorised operations fail on no rows, and statistics turn NaN, so those get one made-up row.
    # Synchronised statistics are right as they are, and would count it.
    norms = [layer for layer in _layers(fn) if isinstance(layer, keras.layers.BatchNormalization)]
    may_be_empty = ops.is_tensor(count) or count == 0
    padded = may_be_empty and not any(norm.synchronized for norm in norms)
    statistics = []
    if padded:
        missing = 1 - ops.minimum(count, 1) if ops.is_tensor(count) else 1
        rows = ops.concatenate([rows, _stand_in(missing, channels, rows.dtype)])
    if isinstance(fn, keras.layers.Layer):
        _build(fn, x.shape[-1], x.dtype)
        if padded and training is not False:
            variables = [v for norm in norms for v in (norm.moving_mean, norm.moving_variance)]
            statistics = [(variable, ops.copy(variable.value)) for variable in variables]
        results = _apply_layer(fn, rows)
    else:
        results = vectorise(fn, rows, _name(fn))[0]
    for variable, before in statistics:
        variable.assign(ops.where(count > 0, variable.value, before))

    def unflattened(result: Any) -> Any:
        shape = ops.shape(result)[1:]
        if padded:
            result = ops.slice(result, (0,) * len(result.shape), (count, *shape))
        return ops.reshape(result, (*outer, *shape))

    return keras.tree.map_structure(unflattened, results)


def _apply_layer(layer: Any, rows: Any) -> Any:
    """Keras's own layers keep rows apart, so they get all at once. Other code gets one at a time."""
    if all(map(_is_built_in, _layers(layer))):
        return _on_batch(layer, rows)
    if type(layer) is keras.Sequential:
        for step in layer.layers:
            rows = _apply_layer(step, rows)
        return rows

    def on_pixel(pixel: Any) -> Any:
        return keras.tree.map_structure(lambda one: one[0], _on_batch(layer, pixel[None]))

    try:
        return vectorise(on_pixel, rows, _name(layer))[0]
    except SideEffectError:
        # Noise, statistics and losses are defined over a batch.
        return _on_batch(layer, rows)


def _on_batch(layer: Any, rows: Any) -> Any:
    results = layer(rows)
    for result in keras.tree.flatten(results):
        sizes = {*result.shape[:1], rows.shape[0]} - {None}
        if len(result.shape) == 0 or len(sizes) > 1:
            raise ValueError(
                f"map_pixels: {_name(layer)} must keep the batch axis, but it turns "
                f"{tuple(rows.shape)} into {tuple(result.shape)}. Work along axis=-1, or pass a "
                "function, which gets one pixel with no batch axis"
            )
    return results


def _build(layer: Any, channels: int | None, dtype: Any) -> None:
    if layer.built:
        return
    try:
        layer(keras.KerasTensor((None, channels), keras.backend.standardize_dtype(dtype)))
    except Exception as error:
        error.add_note(f"map_pixels gives {_name(layer)} a batch of pixels: [pixels, {channels}].")
        raise


def _stand_in(count: Any, channels: Any, dtype: Any) -> Any:
    """Made-up pixels. They are positive and not flat, so that few functions are singular there."""
    dtype = keras.backend.standardize_dtype(dtype)
    pixel = ops.ones((channels,), dtype)
    if "float" in dtype:
        pixel = pixel / (ops.cumsum(pixel) + 1)
    return ops.tile(pixel[None], (count, 1))


def _adopted(fn: Any) -> list[Any]:
    """Keras variables that share their storage with the backend's own variables that `fn` names."""
    backend = keras.backend.backend()
    if backend == "jax" or not inspect.isfunction(fn):
        return []
    library = importlib.import_module(backend)
    kind = library.nn.Parameter if backend == "torch" else library.Variable
    visible = inspect.getclosurevars(fn)
    return [
        keras.Variable(
            value,
            dtype=keras.backend.standardize_dtype(value.dtype),
            trainable=value.requires_grad if backend == "torch" else value.trainable,
            name=name,
        )
        for name, value in {**visible.globals, **visible.nonlocals}.items()
        if isinstance(value, kind)
    ]


def _layers(fn: Any) -> list[Any]:
    return list(fn._flatten_layers()) if isinstance(fn, keras.layers.Layer) else []


def _is_built_in(layer: Any) -> bool:
    return type(layer).__module__.startswith("keras.") and type(layer) is not keras.layers.Lambda


def _name(fn: Any) -> str:
    if isinstance(fn, keras.layers.Layer):
        return f"the layer '{fn.name}' ({type(fn).__name__})"
    return f"the function '{getattr(fn, '__name__', type(fn).__name__)}'"


def _require_callable(fn: Any) -> None:
    if isinstance(fn, type) or not callable(fn):
        given = f"the class {fn.__name__}" if isinstance(fn, type) else f"a {type(fn).__name__}"
        raise TypeError(f"The first argument must be a function or a layer instance, not {given}")
