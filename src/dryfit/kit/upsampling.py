"""Upsampling that lands exactly on another tensor's height and width."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import keras
from keras import ops
from keras.src.backend.common.symbolic_scope import in_symbolic_scope

from dryfit.kit import reachable_sizes

Shape = tuple[Any, ...]

_ON_TENSORFLOW = keras.backend.backend() == "tensorflow"


@keras.saving.register_keras_serializable(package="dryfit")
class UpsampleTo(keras.layers.Layer):
    """Called on `[x, like]`, gives `x` at the height and width of `like`, with `filters` channels.

    `method="transpose"` is `tf.nn.conv2d_transpose` with SAME padding and a kernel
    `[height, width, filters, in]`. It reaches the sizes with `ceil(size / stride) == x's size`.
    `method="resize"` is a bilinear resize and then a SAME convolution with a kernel
    `[height, width, in, filters]`. It reaches every size and does not use `strides`.

    The keyword-only arguments mean what they mean for `keras.layers.Conv2D`.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int | tuple[int, int] = 3,
        strides: int | tuple[int, int] = 2,
        method: str = "transpose",
        *,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not _is_positive(filters):
            raise ValueError(f"UpsampleTo: filters must be a positive integer, not {filters!r}")
        if method not in ("transpose", "resize"):
            raise ValueError(f'UpsampleTo: method must be "transpose" or "resize", not {method!r}')
        if data_format not in (None, "channels_last", "channels_first"):
            raise ValueError(
                'UpsampleTo: data_format must be "channels_last" or "channels_first", '
                f"not {data_format!r}"
            )
        self.filters = int(filters)
        self.kernel_size = _pair("kernel_size", kernel_size)
        self.strides = _pair("strides", strides)
        self.method = method
        self.activation = keras.activations.get(activation)
        self.use_bias = use_bias
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.bias_initializer = keras.initializers.get(bias_initializer)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.bias_regularizer = keras.regularizers.get(bias_regularizer)
        self.data_format = data_format or keras.config.image_data_format()

    def build(self, input_shape: Any) -> None:
        channels = self._checked(input_shape)[0][3]
        if channels is None:
            raise ValueError(f"{self._title} needs to know the number of channels of x")
        depths = (self.filters, channels) if self._transposes else (channels, self.filters)
        self.kernel = self.add_weight(
            name="kernel",
            shape=(*self.kernel_size, *depths),
            initializer=self.kernel_initializer,
            regularizer=self.kernel_regularizer,
        )
        self.bias = None
        if self.use_bias:
            self.bias = self.add_weight(
                name="bias",
                shape=(self.filters,),
                initializer=self.bias_initializer,
                regularizer=self.bias_regularizer,
            )

    def compute_output_shape(self, input_shape: Any) -> Shape:
        x, like = self._checked(input_shape)
        if self._transposes:
            reachable_sizes.check(self._title, x[1:3], like[1:3], self.strides)
        return self._in_data_format((x[0], *like[1:3], self.filters))

    def call(self, inputs: Any) -> Any:
        shapes = keras.tree.map_structure(lambda tensor: tensor.shape, inputs)
        like_shape = self._checked(shapes)[1]
        x, like = inputs
        target = self._channels_last(ops.shape(like))[1:3]
        if in_symbolic_scope() and not _ON_TENSORFLOW:
            # To build an enclosing layer, Keras gives every unknown size the same made-up value.
            shape = self._in_data_format((x.shape[0], *target, self.filters))
            return ops.zeros(shape, self.compute_dtype)

        # TensorFlow's CPU kernels take channels last only.
        if self.data_format == "channels_first":
            x = ops.transpose(x, (0, 2, 3, 1))
        x = ops.cast(x, self.compute_dtype)
        y = self._transposed(x, target) if self._transposes else self._resized(x, target)
        if _ON_TENSORFLOW:
            y.set_shape((x.shape[0], *like_shape[1:3], self.filters))
        if self.bias is not None:
            y = ops.add(y, self.bias)
        y = self.activation(y)
        return ops.transpose(y, (0, 3, 1, 2)) if self.data_format == "channels_first" else y

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "filters": self.filters,
            "kernel_size": self.kernel_size,
            "strides": self.strides,
            "method": self.method,
            "activation": keras.activations.serialize(self.activation),
            "use_bias": self.use_bias,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "bias_regularizer": keras.regularizers.serialize(self.bias_regularizer),
            "data_format": self.data_format,
        }

    @property
    def _title(self) -> str:
        return f"UpsampleTo '{self.name}'"

    @property
    def _transposes(self) -> bool:
        return self.method == "transpose"

    def _transposed(self, x: Any, target: Shape) -> Any:
        source = ops.shape(x)[1:3]
        if _ON_TENSORFLOW:
            import tensorflow as tf

            checks = reachable_sizes.check_in_graph(self._title, source, target, self.strides)
            with tf.control_dependencies(checks):
                shape = (ops.shape(x)[0], *target, self.filters)
                return tf.nn.conv2d_transpose(x, self.kernel, shape, self.strides, "SAME")

        reachable_sizes.check(self._title, source, target, self.strides)
        # SAME padding depends on the target, so cropping Keras's "same" result would be misaligned.
        whole = ops.conv_transpose(
            x, self.kernel, self.strides, "valid", data_format="channels_last"
        )
        top, left = (
            max((size - 1) * stride + kernel - wanted, 0) // 2
            for size, stride, kernel, wanted in zip(
                source, self.strides, self.kernel_size, target, strict=True
            )
        )
        return whole[:, top : top + target[0], left : left + target[1]]

    def _resized(self, x: Any, target: Shape) -> Any:
        for axis, wanted in enumerate(target, start=1):
            x = _interpolated(x, axis, wanted)
        if not _ON_TENSORFLOW or x.shape[0]:
            return ops.conv(x, self.kernel, padding="same", data_format="channels_last")
        # TensorFlow's oneDNN convolution gives an empty batch the wrong number of channels.
        rows = ops.shape(x)[0]
        x = ops.pad(x, [[0, 1 - ops.minimum(rows, 1)], [0, 0], [0, 0], [0, 0]])
        return ops.conv(x, self.kernel, padding="same", data_format="channels_last")[:rows]

    def _checked(self, shapes: Any) -> tuple[Shape, Shape]:
        """The shapes of `x` and `like`, channels last."""
        is_pair = isinstance(shapes, list | tuple) and len(shapes) == 2
        if not is_pair or any(shape is None or isinstance(shape, int) for shape in shapes):
            raise ValueError(
                f"{self._title} takes a list of two tensors, [x, like], where `like` has the "
                f"height and width to reach. It got the shape {shapes}"
            )
        for name, shape in zip(("x", "like"), shapes, strict=True):
            if len(shape) != 4:
                raise ValueError(
                    f"{self._title}: {name} must be a batch of images, of rank 4, "
                    f"but its shape is {tuple(shape)}"
                )
            if 0 in self._channels_last(shape)[1:3]:
                raise ValueError(
                    f"{self._title}: {name} has no pixels: its shape is {tuple(shape)}"
                )
        x, like = map(self._channels_last, shapes)
        if self.built:
            channels = self.kernel.shape[3 if self._transposes else 2]
            if x[3] not in (None, channels):
                raise ValueError(
                    f"{self._title} is built for {channels} channels, but x has {x[3]}"
                )
        return x, like

    def _channels_last(self, shape: Any) -> Shape:
        order = (0, 2, 3, 1) if self.data_format == "channels_first" else range(4)
        return tuple(shape[axis] for axis in order)

    def _in_data_format(self, shape: Shape) -> Shape:
        order = (0, 3, 1, 2) if self.data_format == "channels_first" else range(4)
        return tuple(shape[axis] for axis in order)


def _interpolated(x: Any, axis: int, wanted: Any) -> Any:
    """Linear interpolation along one axis, between pixel centres, as in `tf.image.resize`.

    The backends' own resizes each lack something: half precision, empty batches, run-time sizes
    or a gradient under XLA.
    """
    size = ops.shape(x)[axis]
    scale = ops.cast(size, "float32") / ops.cast(wanted, "float32")
    centres = (ops.cast(ops.arange(wanted, dtype="int32"), "float32") + 0.5) * scale - 0.5
    centres = ops.maximum(centres, 0.0)
    before = ops.cast(centres, "int32")
    after = ops.minimum(before + 1, size - 1)
    share = ops.reshape(centres - ops.floor(centres), (-1,) + (1,) * (3 - axis))
    first, second = ops.take(x, before, axis=axis), ops.take(x, after, axis=axis)
    return first + (second - first) * ops.cast(share, x.dtype)


def _is_positive(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def _pair(name: str, value: Any) -> tuple[int, int]:
    values = tuple(value) if isinstance(value, list | tuple) else (value, value)
    if len(values) != 2 or not all(map(_is_positive, values)):
        raise ValueError(f"UpsampleTo: {name} must be a positive integer or two, not {value!r}")
    return int(values[0]), int(values[1])
