"""Gradient transformations: optimisers, the steps that they are chained from, and schedules."""

import collections

import jax
from dryfit.intrinsics import export, is_tensor, is_unknown, unknown
from jax.internal import arrays_like, combined


@export("optax.{GradientTransformation,GradientTransformationExtraArgs}")
class GradientTransformation(collections.namedtuple("GradientTransformation", "init update")):
    pass


class State:
    """What an optimiser keeps differs from one to the next, so this is no tree that can be gone through.

    `_moments` has the parameters' shapes, if the optimiser keeps something for each.
    """

    _joins_by_field = True

    def __init__(self, moments=None):
        self._moments = arrays_like(moments)


@export("optax.EmptyState")
class EmptyState:
    _tree_fields = ()
    _joins_by_field = True


def _update(updates, state, params=None, **extras):
    if is_unknown(state) or not isinstance(state, State) or state._moments is None:
        return arrays_like(updates), state
    if is_unknown(updates):
        return arrays_like(state._moments), state
    return combined(updates, state._moments, "the gradients and the optimiser's state"), state


@export(
    "optax.{adam,adamw,adamax,adamaxw,adabelief,adadelta,adagrad,adan,amsgrad,lamb,lars,lion,nadam}",
    "optax.{nadamw,radam,rmsprop,rprop,yogi,trace,ema,scale_by_adam,scale_by_rms,scale_by_belief}",
    "optax.{scale_by_lion,scale_by_radam,scale_by_rss,scale_by_yogi,scale_by_amsgrad,apply_every}",
)
def with_moments(*settings, **options):
    return GradientTransformation(lambda params: State(params), _update)


@export(
    "optax.{clip,clip_by_global_norm,clip_by_block_rms,adaptive_grad_clip,scale,scale_by_schedule}",
    "optax.{scale_by_learning_rate,scale_by_trust_ratio,add_decayed_weights,add_noise,centralize}",
    "optax.{identity,set_to_zero,zero_nans,keep_params_nonnegative,noisy_sgd,sign_sgd,fromage,freeze}",
    "optax.{adafactor,novograd,sm3,lbfgs,muon,masked,multi_transform,partition,reduce_on_plateau}",
)
def keeping_shapes(*settings, **options):
    return GradientTransformation(lambda params: State(), _update)


@export("optax.sgd")
def sgd(learning_rate, momentum=None, nesterov=False, accumulator_dtype=None):
    return keeping_shapes() if is_unknown(momentum) or momentum is None else with_moments()


@export("optax.chain")
def chain(*steps):
    def init(params):
        return tuple([step.init(params) for step in steps])

    def update(updates, state, params=None, **extras):
        states = []
        for index, step in enumerate(steps):
            updates, kept = step.update(updates, state[index], params)
            states.append(kept)
        return updates, tuple(states)

    return GradientTransformation(init, update)


class Wrapped:
    _joins_by_field = True

    def __init__(self, inner_state):
        self.inner_state = self.inner_opt_state = inner_state


@export("optax.{apply_if_finite,with_extra_args_support}")
def wrapping(inner, *settings, **options):
    def update(updates, state, params=None, **extras):
        updates, kept = inner.update(updates, state.inner_state, params)
        return updates, Wrapped(kept)

    return GradientTransformation(lambda params: Wrapped(inner.init(params)), update)


@export("optax.MultiSteps")
class MultiSteps:
    def __init__(self, opt, every_k_schedule, **options):
        self.init, self.update = wrapping(opt)

    def gradient_transformation(self):
        return GradientTransformation(self.init, self.update)


@export("optax.inject_hyperparams")
def inject_hyperparams(inner_factory, *settings, **options):
    return lambda *args, **kwargs: wrapping(inner_factory(*args, **kwargs))


@export("optax.value_and_grad_from_state")
def value_and_grad_from_state(value_fn):
    return lambda *args, state, **kwargs: jax.value_and_grad(value_fn)(*args, **kwargs)


@export("optax.apply_updates")
def apply_updates(params, updates):
    return combined(params, updates, "the parameters and their updates")


@export("optax.{incremental_update,periodic_update}")
def moving_average(new_tensors, old_tensors, *settings, **options):
    return combined(new_tensors, old_tensors, "the new and the old parameters")


@export("optax.{global_norm,tree.norm,tree.l2_norm,tree.sum}")
def over_all_leaves(tree, *settings, **options):
    return jax.numpy.zeros(())


@export("optax.tree.{zeros_like,ones_like}")
def filled_like(tree):
    return arrays_like(tree)


def _rate(count):
    return jax.numpy.zeros_like(count, float) if is_tensor(count) else unknown("float")


@export(
    "optax.{linear,polynomial,cosine_decay,warmup_cosine_decay,warmup_exponential_decay}_schedule",
    "optax.{piecewise_constant,piecewise_interpolate,cosine_onecycle,linear_onecycle,sgdr}_schedule",
    "optax.{warmup_constant_schedule,exponential_decay,join_schedules}",
)
def schedule(*settings, **options):
    return _rate


@export("optax.constant_schedule")
def constant_schedule(value):
    return lambda count: value
