"""Layers that merge several tensors, and the functions that apply them."""

from dryfit.intrinsics import differ, export, fault, is_tensor, is_unknown, shape_of, unknown
from keras._layers import concatenate as join
from keras._layers import dot as multiply_along
from keras._layers import is_list, merge_elements

from dryfit.libraries.keras.prelude.builtin import BuiltIn


def require_list(layer, inputs):
    if is_tensor(inputs) and shape_of(inputs) is not None:
        message = f"{type(layer).__name__} merges a list of tensors, but is given one tensor"
        fault("layer-input", message, inputs, advice="pass the tensors in one list")


class ElementwiseMerge(BuiltIn):
    _takes_unknown = True

    def call(self, inputs):
        require_list(self, inputs)
        return merge_elements(self, inputs)


@export("keras.layers.Add")
class Add(ElementwiseMerge):
    pass


@export("keras.layers.add")
def add(inputs, **kwargs):
    return Add(**kwargs)(inputs)


@export("keras.layers.Subtract")
class Subtract(ElementwiseMerge):
    def call(self, inputs):
        if is_list(inputs) and differ(len(inputs), 2):
            fault("layer-input", f"Subtract takes 2 tensors, but is given {len(inputs)}", self)
        return super().call(inputs)


@export("keras.layers.subtract")
def subtract(inputs, **kwargs):
    return Subtract(**kwargs)(inputs)


@export("keras.layers.Multiply")
class Multiply(ElementwiseMerge):
    pass


@export("keras.layers.multiply")
def multiply(inputs, **kwargs):
    return Multiply(**kwargs)(inputs)


@export("keras.layers.Average")
class Average(ElementwiseMerge):
    pass


@export("keras.layers.average")
def average(inputs, **kwargs):
    return Average(**kwargs)(inputs)


@export("keras.layers.Maximum")
class Maximum(ElementwiseMerge):
    pass


@export("keras.layers.maximum")
def maximum(inputs, **kwargs):
    return Maximum(**kwargs)(inputs)


@export("keras.layers.Minimum")
class Minimum(ElementwiseMerge):
    pass


@export("keras.layers.minimum")
def minimum(inputs, **kwargs):
    return Minimum(**kwargs)(inputs)


@export("keras.layers.Concatenate")
class Concatenate(BuiltIn):
    _signature = "axis=-1"
    _takes_unknown = True

    def call(self, inputs):
        require_list(self, inputs)
        return join(inputs, self.axis)


@export("keras.layers.concatenate")
def concatenate(inputs, axis=-1, **kwargs):
    return Concatenate(axis, **kwargs)(inputs)


@export("keras.layers.Dot")
class Dot(BuiltIn):
    _signature = "axes, normalize=False"

    def call(self, inputs):
        return multiply_along(inputs, self.axes)


@export("keras.layers.dot")
def dot(inputs, axes=-1, normalize=False, **kwargs):
    return Dot(axes, normalize, **kwargs)(inputs)


@export("keras.layers.Merge")
class Merge(BuiltIn):
    """Keras 1's only merging layer. Given models, it runs them and merges their outputs."""

    _signature = "layers=None, mode='sum', concat_axis=-1, dot_axes=-1, *, arguments=None"
    _any_keyword = True

    def call(self, inputs):
        if self.layers is not None:
            if not is_list(inputs) or len(inputs) != len(self.layers):
                return unknown()
            inputs = [branch(x) for branch, x in zip(self.layers, inputs)]
        mode = self.mode
        if is_unknown(mode) or mode == "cos":
            return unknown()
        if mode == "concat":
            return join(inputs, self.concat_axis)
        if mode == "dot":
            return multiply_along(inputs, self.dot_axes)
        if isinstance(mode, str):
            return merge_elements(self, inputs)
        return mode(inputs, **(self.arguments or {}))


@export("keras._layers.merge_by_mode")
def merge(inputs, *args, **kwargs):
    return Merge(None, *args, **kwargs)(inputs)
