"""The optimisers of `jax.example_libraries`, whose state holds the parameters."""

import collections

import jax
from dryfit.intrinsics import export, unknown
from jax.internal import arrays_like, combined

Optimizer = collections.namedtuple("Optimizer", "init_fn update_fn params_fn")


class State:
    _joins_by_field = True

    def __init__(self, params):
        self._params = arrays_like(params)


def _parameters(state):
    return arrays_like(state._params)


def _update(step, grads, state):
    return State(combined(state._params, grads, "the parameters and their gradients"))


@export(
    "jax.example_libraries.optimizers.{sgd,momentum,nesterov,adagrad,rmsprop,rmsprop_momentum,adam,adamax}"
)
def optimizer(step_size, *settings, **options):
    return Optimizer(lambda params: State(params), _update, _parameters)


@export("jax.example_libraries.optimizers.l2_norm")
def l2_norm(tree):
    return jax.numpy.zeros(())


@export("jax.example_libraries.optimizers.clip_grads")
def clip_grads(grad_tree, max_norm):
    return arrays_like(grad_tree)


@export(
    "jax.example_libraries.optimizers.{constant,exponential_decay,inverse_time_decay,polynomial_decay}"
)
def schedule(*settings, **options):
    return lambda step: unknown("float")
