"""Where a model's graph begins."""

from dryfit.intrinsics import export, is_symbolic, is_tensor, is_unknown, shape_of, source, unknown
from keras._engine import input_name

from dryfit.libraries.keras.prelude.base import Layer


@export("keras.{layers,engine}.InputLayer")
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
        shape = input_shape if shape is None else shape
        whole = batch_input_shape if batch_shape is None else batch_shape
        if whole is None and is_unknown(shape):
            whole = unknown()
        elif whole is None and shape is not None:
            whole = (batch_size, shape) if isinstance(shape, int) else (batch_size, *shape)
        super().__init__(name=input_name() if name is None else name, dtype=dtype)
        self._batch_input_shape = self.batch_shape = whole
        if is_tensor(input_tensor) and is_symbolic(input_tensor):
            output = input_tensor
        else:
            if whole is None and is_tensor(input_tensor):
                whole = shape_of(input_tensor)
            output = source(whole, dtype or "float32", name=self.name, _keras_history=(self, 0, 0))
        self._symbolic_calls = ((output, output),)


@export("keras.Input", "keras.{layers,engine,models}.Input")
def Input(shape=None, batch_size=None, name=None, dtype=None, tensor=None, **kwargs):
    return InputLayer(shape, batch_size, dtype, tensor, name=name, **kwargs).output
