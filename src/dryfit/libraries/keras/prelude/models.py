"""Functional, subclassed and sequential models."""

from copy import copy

from dryfit.intrinsics import (
    as_tensor,
    at,
    attempt,
    below,
    export,
    has,
    is_constant,
    is_tensor,
    is_unknown,
    same,
    shape_of,
    unknown,
)
from keras._engine import (
    admit,
    counted_call,
    distinct,
    graph_layers,
    held_layers,
    holds_unknown,
    in_order,
    is_keras_layer,
    overrides,
    producer,
    run_graph,
    static_shapes,
    tensors_shaped,
)

from dryfit.libraries.keras.prelude.base import Layer, given, unknown_list
from dryfit.libraries.keras.prelude.convolutional import Conv, SeparableConv, ZeroPadding
from dryfit.libraries.keras.prelude.core_layers import Dense
from dryfit.libraries.keras.prelude.inputs import InputLayer
from dryfit.libraries.keras.prelude.pooling import Pooling
from dryfit.libraries.keras.prelude.recurrent import Bidirectional, Recurrent
from dryfit.libraries.keras.prelude.saving import Saving
from dryfit.libraries.keras.prelude.training import Training
from dryfit.libraries.tensorflow.prelude.functions import SETTINGS

WHEN_RUN = "it shows here, when the model is run"
WHEN_BUILT = "it shows here, when the model is put together"


@export("keras.Model", "keras.models.Model", "keras.engine.{Functional,Network,Container}")
class Model(Training, Saving, Layer):
    _takes_unknown = True
    _knows_its_shape = True
    _kind = "subclassed"
    _input_nest = None
    _output_nest = None
    _listed = None
    _weights_settled = False

    def __init__(self, *args, **kwargs):
        inputs = args[0] if args else kwargs.get("inputs", kwargs.get("input"))
        outputs = args[1] if len(args) > 1 else kwargs.get("outputs", kwargs.get("output"))
        name = args[2] if len(args) > 2 else kwargs.get("name")
        Layer.__init__(self, kwargs.get("trainable", True), name)
        if "input_shape" in kwargs:
            self._take_keywords(kwargs)
        if is_unknown(outputs) and overrides(self, "call"):
            return  # keywords that a subclass passes on
        if is_unknown(outputs) or outputs is not None:
            self._kind, self.built = "functional", True
            self._set_graph(inputs, outputs)

    def _set_graph(self, inputs, outputs):
        self._input_nest, self._output_nest = inputs, outputs
        self.inputs = unknown_list() if is_unknown(inputs) else in_order(inputs)
        self.outputs = unknown_list() if is_unknown(outputs) else in_order(outputs)
        if isinstance(outputs, (list, tuple)) and not is_unknown(outputs):
            if is_constant(len(outputs)) and len(outputs) == 1 and has("keras-unwraps-one-output"):
                self._output_nest = outputs[0]

    def _has_graph(self):
        return is_unknown(self._input_nest) or self._input_nest is not None

    def _input_check(self):
        return "functional"

    def _adopt_input(self, x):
        pass

    def _run_graph(self, feeds):
        return run_graph(self._output_nest, feeds, WHEN_RUN)

    def _feeds(self, inputs, how=None):
        return admit(self._input_nest, inputs, how or self._input_check(), self._run_graph)

    def call(self, inputs, training=None, mask=None):
        return self._run_graph(self._feeds(inputs)) if self._has_graph() else unknown()

    def _build_once(self, *shapes):
        if overrides(self, "build"):
            Layer._build_once(self, *shapes)
        self.built = True

    def build(self, input_shape=None):
        runs_call = overrides(self, "call") and not overrides(self, "build")
        self.built = True
        if runs_call and has("keras-build-runs-call"):
            self._call_again(tensors_shaped(input_shape))

    @property
    def input(self):
        if not self._has_graph() or is_unknown(self._input_nest):
            return unknown()
        return (
            self.inputs[0]
            if len(self.inputs) == 1 and has("keras-unwraps-one-output")
            else self._input_nest
        )

    @property
    def output(self):
        return self._output_nest if self._has_graph() else unknown()

    @property
    def input_shape(self):
        return static_shapes(self.input)

    @property
    def output_shape(self):
        return static_shapes(self.output)

    def _sublayers(self):
        if self._kind == "functional":
            return graph_layers(self._input_nest, self._output_nest)[0]
        return held_layers(self)

    def _layers_known(self):
        if self._kind == "functional":
            return graph_layers(self._input_nest, self._output_nest)[1]
        return not holds_unknown(self)

    def _weights_known(self):
        if self._weights_settled is True:
            return True
        known = self._layers_known() and Layer._weights_known(self)
        self._weights_settled = known and self._kind == "functional"
        return known

    def _all_weights(self):
        own, inner = self._own_weights(), [layer._all_weights() for layer in self._sublayers()]
        return distinct([own, inner] if own and has("keras-own-weights-first") else [inner, own])

    @property
    def layers(self):
        if self._listed is not None:
            return self._listed
        layers = self._list_layers()
        if self._kind != "subclassed" and has(f"keras-{self._kind}-shares-its-list"):
            self._listed = layers
        return layers

    def _list_layers(self):
        if self._kind != "functional":
            return self._sublayers() if self._layers_known() else unknown_list()
        layers, complete, has_ops = graph_layers(self._input_nest, self._output_nest)
        if not complete or (has_ops and has("keras-ops-are-layers")):
            return unknown_list()
        return layers

    def set_weights(self, weights):
        if not has("keras-models-take-any-weights"):
            Layer.set_weights(self, weights)

    def get_layer(self, name=None, index=None):
        if is_constant(index):
            return self.layers[index]
        if not is_unknown(name):
            for layer in self._sublayers():
                if not is_unknown(layer.name) and layer.name == name:
                    return layer
        return unknown()

    def _last_layer(self, output):
        return producer(output)

    def summary(self, *args, **kwargs):
        pass


@export("keras.Sequential", "keras.models.Sequential")
class Sequential(Model):
    _kind = "sequential"
    _stack = ()
    _declares_input = False

    def __init__(self, layers=None, *args, **kwargs):
        Layer.__init__(self, name=kwargs.get("name"))
        if is_unknown(layers) or is_keras_layer(layers):
            self.add(layers)
        elif layers is not None:
            for layer in layers:
                self.add(layer)

    def add(self, layer, rebuild=True):
        if is_unknown(self._stack):
            inputs = self._input_nest if self._has_graph() else unknown()
            self._set_graph(inputs, self._through(layer, unknown(), WHEN_BUILT))
            return
        if not self._stack and not self._has_graph():
            if is_tensor(layer) or (is_keras_layer(layer) and isinstance(layer, InputLayer)):
                self._begin(layer if is_tensor(layer) else layer.output, True)
                return
            if is_keras_layer(layer):
                self._begin_with(layer)
        self._stack += (layer,)
        if self._listed is not None:
            self._listed.append(layer)
        if self._has_graph():
            inputs = self.outputs if below(1, len(self.outputs)) else self.outputs[0]
            self._set_graph(self._input_nest, self._through(layer, inputs, WHEN_BUILT))

    def _begin(self, inputs, declared):
        self._declares_input, self.built = declared, True
        self._set_graph(inputs, inputs)

    def _begin_with(self, layer):
        shape = layer._batch_input_shape
        if isinstance(layer, Model) and is_tensor(layer.input):
            shape = static_shapes(layer.input)
        if is_unknown(shape) or shape is not None:
            first = at(layer, WHEN_BUILT, InputLayer, batch_shape=shape, name=f"{layer.name}_input")
            first._example_shape = layer._example_shape
            self._begin(first.output, True)

    def _through(self, layer, inputs, when):
        if not is_keras_layer(layer):
            return as_tensor(unknown())
        outputs = at(layer, when, attempt, counted_call, layer, inputs)
        return as_tensor(outputs) if is_unknown(outputs) else outputs

    def _connect(self, inputs):
        outputs = inputs
        for layer in self._stack:
            outputs = self._through(layer, outputs, WHEN_BUILT)
        self._set_graph(inputs, outputs)

    def pop(self, rebuild=True):
        last, self._stack = self._stack[-1], self._stack[:-1]
        self._listed = None
        if self._has_graph():
            self._connect(self._input_nest)
        return last

    def build(self, input_shape=None):
        if input_shape is not None and not self._has_graph() and not overrides(self, "build"):
            self._begin(InputLayer(batch_shape=input_shape, name="input").output, False)
            self._connect(self._input_nest)
        self.built = True

    def _adopt_input(self, x):
        """Some versions keep the first batch's shape as if it had been declared."""
        shape = shape_of(x) if is_tensor(x) and not self._has_graph() else None
        if shape is None or len(shape) < 2 or overrides(self, "call") or not self._layers_known():
            return
        if has("keras-adopts-first-batch"):
            self.build((None, *shape[1:]))

    def _input_check(self):
        return "sequential" if self._declares_input else "undeclared"

    def _ask_first_layer(self, inputs):
        """An axis that the model would add or drop may be refused first, while a step is traced."""
        if (
            not self._has_graph()
            or is_unknown(self._stack)
            or not self._stack
            or not is_tensor(inputs)
        ):
            return
        first, shape = self._stack[0], shape_of(inputs)
        declared = shape_of(self._input_nest) if is_tensor(self._input_nest) else None
        if shape is None or declared is None or len(shape) < 2 or not is_keras_layer(first):
            return
        lacks = len(shape) == len(declared) - 1 and same(declared[-1], 1)
        exceeds = len(shape) == len(declared) + 1 and same(shape[-1], 1)
        exact = isinstance(first, (Recurrent, Bidirectional, Pooling, ZeroPadding, SeparableConv))
        if (lacks and isinstance(first, (Conv, Dense))) or ((lacks or exceeds) and exact):
            if SETTINGS["run_eagerly"] is False and has("keras-sequential-asks-first-layer"):
                self._through(first, inputs, WHEN_RUN)

    def call(self, inputs, training=None, mask=None):
        if self._has_graph():
            return self._run_graph(self._feeds(inputs))
        if is_unknown(self._stack):
            return unknown()
        for layer in self._stack:
            inputs = self._through(layer, inputs, WHEN_RUN)
        return inputs

    def _sublayers(self):
        return [] if is_unknown(self._stack) else [x for x in self._stack if is_keras_layer(x)]

    def _layers_known(self):
        return not is_unknown(self._stack) and all(is_keras_layer(x) for x in self._stack)

    def _list_layers(self):
        return unknown_list() if is_unknown(self._stack) else list(self._stack)

    def _last_layer(self, output):
        return self._stack[-1] if not is_unknown(self._stack) and self._stack else None


@export("keras.models.clone_model")
def clone_model(model, input_tensors=None, clone_function=None, *args, **kwargs):
    """A copy has the same shapes, so it may share the layers, unless it is to differ."""
    if is_unknown(model) or given(input_tensors) or given(clone_function):
        return unknown()
    twin = copy(model)
    twin._listed, twin._traced = None, ()
    return twin


@export("keras.utils.multi_gpu_model")
def multi_gpu_model(model, *args, **kwargs):
    return clone_model(model)
