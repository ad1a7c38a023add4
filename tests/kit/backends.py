"""What the kit's tests need from a backend and Keras does not offer."""

import keras
import numpy as np
import pytest
from keras import ops

BACKEND = keras.backend.backend()
once = pytest.mark.skipif(BACKEND != "tensorflow", reason="the same on every backend")


def gradient(fn, *inputs, variables=()):
    """The gradients of `sum(fn(*inputs))` as NumPy arrays: for `inputs`, then for Keras `variables`."""
    inputs = [ops.convert_to_tensor(value) for value in inputs]
    differentiate = {"tensorflow": _tensorflow, "jax": _jax, "torch": _torch}[BACKEND]
    found = differentiate(lambda *xs: ops.sum(fn(*xs)), inputs, list(variables))
    return [np.asarray(ops.convert_to_numpy(value)) for value in found]


def _tensorflow(total, inputs, variables):
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(inputs)
        result = total(*inputs)
    sources = inputs + [variable.value for variable in variables]
    found = tape.gradient(result, sources, unconnected_gradients="zero")
    return [tf.convert_to_tensor(value) for value in found]


def _jax(total, inputs, variables):
    import jax

    def stateless(inputs, values):
        with keras.StatelessScope(state_mapping=list(zip(variables, values, strict=True))):
            return total(*inputs)

    of_inputs, of_variables = jax.grad(stateless, (0, 1))(inputs, [v.value for v in variables])
    return of_inputs + of_variables


def _torch(total, inputs, variables):
    import torch

    inputs = [value.detach().requires_grad_() for value in inputs]
    sources = inputs + [variable.value for variable in variables]
    return torch.autograd.grad(total(*inputs), sources, materialize_grads=True)
