"""Metrics that are gathered from a model's outputs, and collections of them."""

import collections

import jax.numpy as jnp
from clu.internal import annotations_of
from dryfit.intrinsics import (
    differ,
    dtype_of,
    export,
    fault,
    is_tensor,
    is_unknown,
    new_size,
    shape_of,
    show,
    tensor,
    unknown,
)
from flax.struct import dataclass


def _shape(value):
    return shape_of(value) if is_tensor(value) else None


def _mask_for(values, mask):
    """A metric that is made from a function or an output drops a mask of another length."""
    shape, masked = _shape(values), _shape(mask)
    return mask if shape and masked and not differ(shape[0], masked[0]) else None


def _derived(base, gather):
    return collections.subclass_of(base, base.__name__, from_model_output=classmethod(gather))


@export("clu.metrics.Metric")
class Metric:
    @classmethod
    def from_fun(cls, fun):
        def gather(kind, **outputs):
            found = fun(**outputs)
            if not is_unknown(found) and isinstance(found, dict):
                return cls.from_model_output(**{"mask": None, **found})
            return cls.from_model_output(found, mask=_mask_for(found, outputs.get("mask")))

        return _derived(cls, gather)

    @classmethod
    def from_output(cls, name):
        return cls.from_fun(lambda **outputs: jnp.array(outputs[name]))

    def reduce(self):
        return unknown()


@export("clu.metrics.{Average,Std,LastValue}")
@dataclass
class Average(Metric):
    """It holds numbers only, whatever it was given."""

    total: object
    count: object

    @classmethod
    def empty(cls):
        return cls(total=jnp.zeros(()), count=jnp.zeros((), "int32"))

    @classmethod
    def from_model_output(cls, values=None, mask=None, **others):
        shape, masked = _shape(values), _shape(mask)
        if shape and masked and differ(shape[0], masked[0]):
            message = f"the mask {show(masked)} does not fit the values {show(shape)}"
            fault("shape-mismatch", message, mask, values, shape[0], masked[0])
        return cls.empty()

    def merge(self, other):
        return self

    def reduce(self):
        return self.empty()

    def compute(self):
        return self.total / self.count


@export("clu.metrics.Accuracy")
class Accuracy(Average):
    @classmethod
    def from_model_output(cls, *, logits, labels, **others):
        outputs, targets = _shape(logits), _shape(labels)
        if outputs is None or targets is None:
            return cls.empty()
        if len(outputs) != len(targets) + 1:
            message = f"the labels {show(targets)} do not fit the outputs {show(outputs)}"
            fault("loss-target", message, logits, labels, advice="give one class number a row")
        return super().from_model_output(jnp.argmax(logits, -1) == labels, others.get("mask"))


@export("clu.metrics.CollectingMetric")
@dataclass
class CollectingMetric(Metric):
    """It keeps the outputs of the last batch, which stand for all."""

    values: dict

    @classmethod
    def empty(cls):
        return cls({})

    @classmethod
    def from_outputs(cls, names):
        return _derived(cls, lambda kind, **given: kind({name: (given[name],) for name in names}))

    def merge(self, other):
        return other

    def compute(self):
        def stacked(part):
            shape = _shape(part)
            if shape is None:
                return unknown()
            return tensor((new_size("data", 1), *shape[1:]), dtype_of(part), "np.ndarray")

        return {name: stacked(parts[0]) for name, parts in self.values.items()}


@export("clu.metrics.Collection")
class Collection:
    _joins_by_field = True
    _metrics = {}

    def __init_subclass__(cls):
        cls._metrics = annotations_of(cls)

    @classmethod
    def create(cls, **metrics):
        return collections.subclass_of(
            Collection, "Collection", _metrics=metrics, _tree_fields=tuple(metrics)
        )

    @classmethod
    def _of(cls, make):
        made = object.__new__(cls)
        for name in cls._metrics:
            object.__setattr__(made, name, make(name))
        return made

    @classmethod
    def empty(cls):
        return cls._of(lambda name: cls._metrics[name].empty())

    @classmethod
    def single_from_model_output(cls, **outputs):
        return cls._of(lambda name: cls._metrics[name].from_model_output(**outputs))

    @classmethod
    def gather_from_model_output(cls, axis_name="batch", **outputs):
        return cls.single_from_model_output(**outputs).reduce()

    def merge(self, other):
        return self._of(lambda name: getattr(self, name).merge(getattr(other, name)))

    def reduce(self):
        return self._of(lambda name: getattr(self, name).reduce())

    unreplicate = reduce

    def compute(self):
        return {name: getattr(self, name).compute() for name in self._metrics}
