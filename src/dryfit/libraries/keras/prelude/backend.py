"""The backend's functions that make graphs and variables, or call back."""

import tensorflow as tf
from dryfit.intrinsics import (
    axis_of,
    dtype_of,
    either,
    export,
    has,
    is_symbolic,
    is_tensor,
    is_unknown,
    map_nest,
    record,
    replay,
    shape_of,
    source,
    tensor,
    unknown,
)
from keras._engine import admit, as_numpy
from keras.backend import reset_uids

from dryfit.libraries.keras.prelude.base import check_weight
from dryfit.libraries.tensorflow.prelude.graph import reset_default_graph

WHEN_CALLED = "it shows here, when the function is called"


@export("keras.{backend,utils}.clear_session")
def clear_session(free_memory=True):
    reset_uids()
    reset_default_graph()


@export("keras.backend.placeholder")
def placeholder(shape=None, ndim=None, dtype=None, sparse=False, name=None, ragged=False):
    if shape is None and ndim is not None:
        shape = (None,) * ndim
    return source(shape, dtype or "float32")


@export("keras.backend.variable")
def variable(value, dtype=None, name=None, constraint=None):
    return tensor(shape_of(value), dtype or "float32", "tf.Variable", trainable=True)


@export("keras.Variable", "keras.backend.Variable")
class Variable:
    _kinds = ("tf.Variable",)

    def __new__(cls, initializer, shape=None, dtype=None, trainable=True, *args, **kwargs):
        found = shape_of(initializer) if shape is None else shape
        return tensor(found, dtype or dtype_of(initializer), "tf.Variable", trainable=trainable)


@export("keras.backend.{get_value,eval}")
def get_value(x):
    return as_numpy(x) if is_tensor(x) else unknown(data=True)


@export("keras.backend.set_value")
def set_value(x, value):
    if is_tensor(x) and is_tensor(value) and not has("keras-set-value-takes-any-shape"):
        check_weight(x, value, "the variable")


@export("keras.backend.learning_phase")
def learning_phase():
    return unknown()


@export("keras.backend.set_learning_phase")
def set_learning_phase(value):
    pass


@export("keras.backend.{in_train_phase,in_test_phase}")
def in_train_phase(x, alt, training=None):
    first, second = [v() if not is_unknown(v) and callable(v) else v for v in (x, alt)]
    return either(first, second)


def gradients_like(loss, variables):
    return map_nest(lambda x: tensor(shape_of(x), dtype_of(x)), variables)


@export("keras.backend.gradients")
def gradients(loss, variables):
    if not has("keras-on-theano"):
        return tf.gradients(loss, variables)
    if is_unknown(variables):
        return unknown()
    result = gradients_like(loss, variables)
    return record(result, gradients_like, loss, variables) if is_symbolic(loss) else result


@export("keras.backend.function")
class Function:
    def __init__(self, inputs, outputs, updates=None, name=None, **kwargs):
        self.inputs, self.outputs = inputs, outputs

    def _run(self, feeds):
        return replay(self.outputs, feeds, WHEN_CALLED)

    def __call__(self, inputs):
        how = "functional" if has("keras-function-is-a-model") else "feed"
        return as_numpy(self._run(admit(self.inputs, inputs, how, self._run)))


@export("keras.backend.rnn")
def rnn(
    step_function, inputs, initial_states, go_backwards=False, mask=None, constants=None, **kwargs
):
    if is_unknown(initial_states) or not is_tensor(inputs) or kwargs.get("time_major"):
        return unknown()
    output, states = step_function(inputs[:, 0], (*initial_states, *(constants or ())))
    if is_symbolic(output):
        return output, record(over_time(output, inputs), over_time, output, inputs), states
    return output, over_time(output, inputs), states


def over_time(output, inputs):
    shape = shape_of(output)
    if shape is None:
        return tensor(None)
    return tensor((shape[0], axis_of(inputs, 1), *shape[1:]), dtype_of(output))
