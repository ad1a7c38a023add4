"""Flax's dataclasses, training states, metrics and helpers for trees and devices."""

import dataclasses

import jax
import jax.numpy as jnp
import optax
from dryfit.intrinsics import (
    export,
    fault,
    is_unknown,
    shape_of,
    show,
    unknown,
)

from dryfit.libraries.flax.prelude.nnx_module import Node


@export("flax.struct.field")
def field(pytree_node=True, **settings):
    made = dataclasses.field(**settings)
    made.pytree_node = pytree_node
    return made


def _replace(self, /, **changes):
    return dataclasses.replace(self, **changes)


@export("flax.struct.dataclass")
def dataclass(clz=None, **settings):
    if clz is None:
        return lambda clz: dataclass(clz, **settings)
    if "_tree_fields" not in vars(clz):
        fields = dataclasses.fields(dataclasses.dataclass(clz))
        clz._tree_fields = tuple([f.name for f in fields if getattr(f, "pytree_node", True)])
        clz._joins_by_field, clz.replace = True, _replace
    return clz


@export("flax.struct.PyTreeNode")
class PyTreeNode:
    def __init_subclass__(cls, **settings):
        dataclass(cls)


@export("flax.training.train_state.TrainState")
class TrainState(PyTreeNode):
    step: int
    apply_fn: object = field(pytree_node=False)
    params: dict
    tx: object = field(pytree_node=False)
    opt_state: object

    @classmethod
    def create(cls, *, apply_fn, params, tx, **kwargs):
        opt_state = tx.init(params)
        return cls(step=0, apply_fn=apply_fn, params=params, tx=tx, opt_state=opt_state, **kwargs)

    def apply_gradients(self, *, grads, **kwargs):
        updates, opt_state = self.tx.update(grads, self.opt_state, self.params)
        params = optax.apply_updates(self.params, updates)
        return self.replace(step=self.step + 1, params=params, opt_state=opt_state, **kwargs)


@export("flax.training.dynamic_scale.DynamicScale")
class DynamicScale(PyTreeNode):
    scale: float = 65536.0

    def value_and_grad(self, fun, argnums=0, has_aux=False, axis_name=None):
        def run(*args):
            value, slopes = jax.value_and_grad(fun, argnums, has_aux)(*args)
            return self, jnp.zeros((), bool), value, slopes

        return run


@export("flax.core.{freeze,FrozenDict}")
def freeze(xs=(), **more):
    """A dictionary that may hold anything more, since a plain one's `pop` removes an entry."""
    return xs if is_unknown(xs) else {**unknown(), **dict(xs, **more)}


@export("flax.core.unfreeze")
def unfreeze(x):
    return jax.tree.map(lambda leaf: leaf, x)


@export("flax.core.copy")
def copy(x, add_or_replace=None):
    return {**x, **(add_or_replace or {})}


@export("flax.core.pop")
def pop(x, key):
    rest = {**x}
    return rest, rest.pop(key)


@export("flax.traverse_util.flatten_dict")
def flatten_dict(xs, keep_empty_nodes=False, is_leaf=None, sep=None):
    if is_unknown(xs) or is_leaf is not None:
        return unknown()
    flat = {}
    for key, item in xs.items():
        inner = flatten_dict(item) if isinstance(item, dict) else {(): item}
        flat.update({(key, *path): leaf for path, leaf in inner.items()})
    return flat if sep is None else {sep.join(path): leaf for path, leaf in flat.items()}


@export("flax.traverse_util.unflatten_dict")
def unflatten_dict(xs, sep=None):
    if is_unknown(xs):
        return unknown()
    tree = {}
    for path, leaf in xs.items():
        *steps, last = path if sep is None else path.split(sep)
        holder = tree
        for step in steps:
            holder = holder.setdefault(step, {})
        holder[last] = leaf
    return tree


@export("flax.traverse_util.path_aware_map")
def path_aware_map(f, nested_dict):
    return unflatten_dict({path: f(path, leaf) for path, leaf in flatten_dict(nested_dict).items()})


@export("flax.jax_utils.replicate")
def replicate(tree, devices=None):
    return jax.device_put_replicated(tree, jax.local_devices() if devices is None else devices)


@export("flax.jax_utils.unreplicate")
def unreplicate(tree):
    return jax.tree.map(lambda leaf: leaf[0], tree)


@export("flax.jax_utils.prefetch_to_device")
def prefetch_to_device(iterator, size, devices=None):
    return iterator


@export("flax.training.common_utils.shard")
def shard(xs):
    count = jax.local_device_count()
    return jax.tree.map(lambda x: x.reshape((count, -1, *x.shape[1:])), xs)


@export("flax.training.common_utils.shard_prng_key")
def shard_prng_key(prng_key):
    return jax.random.split(prng_key, jax.local_device_count())


@export("flax.training.common_utils.stack_forest")
def stack_forest(forest):
    count = len(forest)
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (count, *jnp.shape(x))), forest[0])


@export("flax.training.common_utils.get_metrics")
def get_metrics(device_metrics):
    return stack_forest([unreplicate(metrics) for metrics in device_metrics])


@export("flax.nnx.Metric")
class Metric(Node):
    _outlined = True


@export("flax.nnx.metrics.Average")
class Average(Metric):
    def __init__(self, argname="values", **options):
        self.argname = argname

    def update(self, **values):
        return None

    def reset(self):
        return None

    def compute(self):
        return jnp.zeros(())


@export("flax.nnx.metrics.Accuracy")
class Accuracy(Average):
    def __init__(self, threshold=None, *settings, **options):
        self.threshold = threshold

    def update(self, *, logits, labels, **others):
        outputs, targets = shape_of(logits), shape_of(labels)
        if outputs is None or targets is None:
            return
        if len(outputs) != len(targets) + (self.threshold is None):
            message = f"the labels {show(targets)} do not fit the outputs {show(outputs)}"
            advice = "give one class number for each row, or a `threshold` for one output a row"
            fault("loss-target", message, logits, labels, advice=advice)
        jnp.broadcast_shapes(outputs[: len(targets)], targets)


@export("flax.nnx.MultiMetric")
class MultiMetric(Metric):
    def __init__(self, **metrics):
        self._metrics = metrics
        for name, metric in metrics.items():
            setattr(self, name, metric)

    def update(self, **values):
        for metric in self._metrics.values():
            metric.update(**values)

    def reset(self):
        return None

    def compute(self):
        return {name: metric.compute() for name, metric in self._metrics.items()}
