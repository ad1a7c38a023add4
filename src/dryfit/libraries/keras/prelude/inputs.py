"""Where a model's graph begins."""

from dryfit.intrinsics import export, has, is_symbolic, is_tensor, is_unknown, shape_of, source
from keras._engine import input_name, require_flat_shape
from keras._layers import leave_open

from dryfit.libraries.keras.prelude.base import Layer, given, with_batch


@export("keras.layers.InputLayer")
class InputLayer(Layer):
    built = True

    def __init__(
        self,
        input_shape=None,
        batch_size=None,
        dtype=None,
        input_tensor=None,
        sparse=None,
        name=None,
        shape=None,
        batch_shape=None,
        batch_input_shape=None,
        **kwargs,
    ):
        shape = shape if given(shape) else input_shape
        whole = batch_shape if given(batch_shape) else batch_input_shape
        if not given(whole) and given(shape):
            if (
                not is_unknown(shape)
                and isinstance(shape, int)
                and has("keras-input-takes-a-number")
            ):
                shape = (shape,)
            whole = with_batch(batch_size, shape)
        require_flat_shape(whole)
        self._example_shape = shape
        super().__init__(name=input_name() if name is None else name, dtype=dtype)
        self._batch_input_shape = self.batch_shape = whole
        if is_tensor(input_tensor) and is_symbolic(input_tensor):
            output = input_tensor
        else:
            if not given(whole) and is_tensor(input_tensor):
                whole = shape_of(input_tensor)
            output = source(whole, dtype or "float32", name=self.name, _keras_history=(self, 0, 0))
            leave_open(output)
        self._symbolic_calls = ((output, output),)


@export("keras.Input", "keras.layers.Input")
def Input(shape=None, batch_size=None, name=None, dtype=None, tensor=None, **kwargs):
    return InputLayer(shape, batch_size, dtype, tensor, name=name, **kwargs).output
