"""What the kit does to whole models: freeing their size, and restoring their weights."""

from dryfit.intrinsics import export, flatten, is_unknown, map_nest, note, tensor, unknown
from dryfit.kit._freeing import freed_shape, require_free, route_to
from keras._engine import in_mode, in_order, is_keras_layer, overrides, run_graph

from dryfit.libraries.keras.prelude.backbones import Outline
from dryfit.libraries.keras.prelude.base import Layer
from dryfit.libraries.keras.prelude.inputs import Input
from dryfit.libraries.keras.prelude.models import WHEN_RUN, Model

_CHECKED_LATER = "what the kit restores is not checked here: it checks that itself when it runs"


class Freed(Layer):
    """Runs a model's layers as far as the taps, without the sizes that it or its parts declare."""

    def __init__(self, model, outputs):
        Layer.__init__(self, name=unknown())
        self.model = model
        self.wanted = outputs
        self.routes = [] if outputs is None else [route_to(model, n) for n in flatten(outputs)]

    def call(self, inputs, training=None):
        return in_mode(training, True, self._run, list(zip(self.model.inputs, inputs)))

    def _run(self, feeds):
        if self.wanted is None:
            return run_graph(self.model._output_nest, feeds, WHEN_RUN)
        results = [_followed(route, feeds) for route in self.routes]
        return map_nest(lambda name: results.pop(0), self.wanted)

    def _weights_known(self):
        return False


def _followed(route, feeds):
    if is_unknown(route):
        return unknown()
    steps, end = route
    for given, inputs in steps:
        feeds = list(zip(inputs, in_order(run_graph(given, feeds, WHEN_RUN))))
    return run_graph(end, feeds, WHEN_RUN)


@export("dryfit.kit.any_size")
def any_size(model, outputs=None):
    if not is_keras_layer(model) or not isinstance(model, Model) or overrides(model, "call"):
        return unknown()
    if not model._has_graph() or is_unknown(model._input_nest) or is_unknown(outputs):
        return unknown()
    shapes = [freed_shape(model, old) for old in model.inputs]
    if any(map(is_unknown, shapes)):
        return unknown()
    freed = Freed(model, outputs)
    require_free(model.inputs, shapes, freed.call)
    inputs = [
        Input(batch_shape=shape, dtype=old.dtype, name=old.name)
        for shape, old in zip(shapes, model.inputs)
    ]

    def renewed(key):
        return next(new for new, old in zip(inputs, model.inputs) if old is key)

    return Outline(map_nest(renewed, model._input_nest), freed(inputs), name=model.name)


@export("dryfit.kit.restore")
def restore(model, path, rename=None, strict=True, *, layout=None):
    """No shape changes, whatever the file holds."""
    note(_CHECKED_LATER)
    return unknown()


class FromCheckpoint:
    def __call__(self, shape, dtype=None):
        return tensor(shape, dtype or "float32")


@export("dryfit.kit.from_checkpoint")
def from_checkpoint(path, name, *, layout=None):
    note(_CHECKED_LATER)
    return FromCheckpoint()
