"""The base class of layers and models."""

from dryfit.intrinsics import (
    as_size,
    as_tensor,
    built,
    differ,
    export,
    fault,
    has,
    is_symbolic,
    is_tensor,
    is_unknown,
    new_size,
    repeated,
    same,
    shape_of,
    show,
    tensor,
    unknown,
)
from keras._engine import (
    automatic_name,
    call_layer,
    distinct,
    has_unknown_base,
    held_layers,
    held_variables,
    holds_unknown,
    masks_in_use,
    overrides,
    static_shapes,
    tensors_shaped,
    weights_where,
)
from keras._saving import resume_restores
from keras.backend import image_data_format

from dryfit.libraries.tensorflow.prelude.tracing import variable_created


def default_data_format():
    return image_data_format()


def given(value):
    """Unlike `is not None`, this is decided for an unknown value, so that faults behind it show."""
    return is_unknown(value) or value is not None


def with_batch(batch_size, shape):
    """A bare number stays one, for an input to refuse."""
    if is_unknown(shape):
        return unknown()
    return shape if isinstance(shape, int) else (batch_size, *shape)


def unknown_list():
    return repeated([(unknown(), new_size("length"))])


def refuse_tensor_initializer(initializer):
    if is_tensor(initializer) and not has("keras-takes-tensor-initializers"):
        fault(
            "tensor-initializer",
            f"the initializer is a tensor {show(initializer)}, not something that makes one",
            initializer,
            advice="wrap the values in keras.initializers.Constant, or call set_weights afterwards",
            raises="TypeError",
        )


def check_constant(initializer, weight):
    if not is_unknown(initializer) and hasattr(initializer, "_fill"):
        initializer._fill(weight)


def check_weight(weight, value, owner):
    wanted, found = shape_of(weight), shape_of(value)
    if wanted is None or found is None:
        return
    clashes = [size for a, b in zip(found, wanted) if differ(a, b) for size in (a, b)]
    if clashes or len(found) != len(wanted):
        message = f"{owner} has a weight of shape {show(wanted)}, but is given {show(found)} for it"
        fault("checkpoint-shape", message, *clashes[:2], value)


@export("keras.layers.InputSpec", "keras.InputSpec")
class InputSpec:
    def __init__(
        self,
        dtype=None,
        shape=None,
        ndim=None,
        max_ndim=None,
        min_ndim=None,
        axes=None,
        allow_last_axis_squeeze=False,
        name=None,
        optional=False,
    ):
        self.dtype, self.shape, self.axes = dtype, shape, axes
        self.ndim = len(shape) if isinstance(shape, tuple) else ndim
        self.max_ndim, self.min_ndim = max_ndim, min_ndim
        self.allow_last_axis_squeeze = allow_last_axis_squeeze


@export("keras.layers.Layer", "keras.Layer")
class Layer:
    _entry_method = "call"
    _is_keras_layer = True
    # Whether the library's class works out its output's shape, also for a subclass.
    _knows_its_shape = False
    _default_name = None
    _batch_input_shape = None
    _example_shape = None
    _initial_weights = None
    _made_weights = ()
    _symbolic_calls = ()
    _symbolic_losses = ()
    built = False
    _trainable = True
    stateful = False
    _is_recurrent = False
    supports_masking = False
    input_spec = None
    dtype = "float32"

    def __init__(self, trainable=True, name=None, dtype=None, dynamic=False, **kwargs):
        built()
        if name is None:
            name = automatic_name(self._default_name or type(self).__name__)
        self.name = name
        self._trainable = trainable
        if dtype is not None:
            self.dtype = dtype
        if kwargs:
            self._take_keywords(kwargs)

    def _take_keywords(self, kwargs):
        self._initial_weights = kwargs.get("weights")
        shape = kwargs.get("input_shape")
        if not given(shape) and given(kwargs.get("input_dim")):
            shape = (kwargs["input_dim"],)
        whole = kwargs.get("batch_input_shape")
        if given(whole):
            self._batch_input_shape = unknown() if is_unknown(whole) else tuple(whole)
        elif given(shape):
            self._batch_input_shape = with_batch(kwargs.get("batch_size"), shape)
            self._example_shape = shape

    def __call__(self, *args, **kwargs):
        return call_layer(self, args, kwargs)

    def _call_again(self, *args, **kwargs):
        """What a replay calls. A subclass's own `__call__` has run already."""
        return call_layer(self, args, kwargs)

    def stateless_call(self, trainable, non_trainable, *args, return_losses=False, **kwargs):
        outputs = self(*args, **kwargs)
        return (outputs, non_trainable, self.losses) if return_losses else (outputs, non_trainable)

    def apply(self, *args, **kwargs):
        return self(*args, **kwargs)

    def call(self, inputs, *args, **kwargs):
        return inputs

    def build(self, input_shape=None):
        self.built = True

    def _build_once(self, *shapes):
        if not self.built:
            self.build(*shapes)
            self.built = True
            if self._initial_weights is not None:
                self.set_weights(self._initial_weights)
            resume_restores()

    def _build_for(self, input_shape):
        self._build_once(input_shape)

    def _ensure_built(self, inputs):
        self._build_once(static_shapes(inputs))

    def _states_shape(self):
        """Whether the layer says what shape it gives, so that a graph may take its word."""
        if overrides(self, "compute_output_shape") or overrides(self, "compute_output_spec"):
            return True
        if overrides(self, "get_output_shape_for") and has("keras-first-arguments"):
            return True
        silent = not self._knows_its_shape and overrides(self, "call")
        return silent and not has_unknown_base(self) and has("keras-keeps-stated-shapes")

    def _stated_shape(self, input_shape):
        if overrides(self, "compute_output_spec"):
            return unknown()
        if overrides(self, "compute_output_shape"):
            return self.compute_output_shape(input_shape)
        if overrides(self, "get_output_shape_for") and has("keras-first-arguments"):
            return self.get_output_shape_for(input_shape)
        return input_shape

    def compute_output_shape(self, input_shape):
        if overrides(self, "call"):
            return unknown()
        self._build_once(input_shape)
        return static_shapes(self.call(tensors_shaped(input_shape)))

    def get_output_shape_for(self, input_shape):
        return Layer.compute_output_shape(self, input_shape)

    def _note_call(self, inputs, outputs):
        self._symbolic_calls += ((inputs, outputs),)
        if overrides(self, "compute_mask"):
            masks_in_use()

    def _end_of_call(self, index, side):
        calls = self._symbolic_calls
        return calls[index][side] if -len(calls) <= index < len(calls) else unknown()

    def get_input_at(self, node_index):
        return self._end_of_call(node_index, 0)

    def get_output_at(self, node_index):
        return self._end_of_call(node_index, 1)

    def get_input_shape_at(self, node_index):
        return static_shapes(self.get_input_at(node_index))

    def get_output_shape_at(self, node_index):
        return static_shapes(self.get_output_at(node_index))

    @property
    def input(self):
        return self.get_input_at(0)

    @property
    def output(self):
        return self.get_output_at(0)

    @property
    def input_shape(self):
        return self.get_input_shape_at(0)

    @property
    def output_shape(self):
        return self.get_output_shape_at(0)

    @property
    def compute_dtype(self):
        return self.dtype

    @property
    def trainable(self):
        return self._trainable

    @trainable.setter
    def trainable(self, value):
        self._trainable = value
        inner = self._sublayers()
        if inner and has("keras-freezes-inner-layers"):
            for layer in inner:
                layer.trainable = value

    @property
    def losses(self):
        return unknown_list()

    def add_weight(self, *args, **kwargs):
        shape_first = args and not (isinstance(args[0], str) or args[0] is None)
        if args and is_unknown(args[0]):
            shape_first = has("keras-weight-shape-first")
        order = ("name", "shape", "dtype", "initializer")
        named = dict(zip(("shape", "initializer") if shape_first else order, args))
        named.update(kwargs)
        refuse_tensor_initializer(named.get("initializer"))
        name, shape = named.get("name") or "variable", named.get("shape")
        path = f"{self.name}/{name}"
        weight = tensor(
            () if shape is None else shape,
            named.get("dtype") or "float32",
            "tf.Variable",
            name=name if has("keras-weight-names-are-bare") else f"{path}:0",
            path=path,
            trainable=named.get("trainable", True),
        )
        if is_tensor(named.get("initializer")):
            check_weight(weight, named["initializer"], f"the {type(self).__name__}")
        check_constant(named.get("initializer"), weight)
        variable_created()
        self._made_weights += (weight,)
        if not overrides(self, "build") and not overrides(self, "call"):
            self.built = True  # also where the program itself calls a built-in layer's `build`
        return weight

    def add_variable(self, *args, **kwargs):
        return self.add_weight(*args, **kwargs)

    def _own_weights(self):
        return distinct([self._made_weights, held_variables(self)])

    def _sublayers(self):
        return held_layers(self)

    def _weights_known(self):
        if self.built is not True or holds_unknown(self):
            return False
        return all(layer._weights_known() for layer in self._sublayers())

    def _all_weights(self):
        own = self._own_weights()
        first = [weight for weight in own if weight.trainable is not False]
        inner = self._sublayers()
        if inner and not has("keras-own-weights-first"):
            return distinct(
                [
                    first,
                    [weights_where(layer, True) for layer in inner],
                    own,
                    [layer._all_weights() for layer in inner],
                ]
            )
        return distinct([first, own, [layer._all_weights() for layer in inner]])

    @property
    def weights(self):
        return self._all_weights() if self._weights_known() else unknown_list()

    @property
    def trainable_weights(self):
        return weights_where(self, True) if self._weights_known() else unknown_list()

    @property
    def non_trainable_weights(self):
        return weights_where(self, False) if self._weights_known() else unknown_list()

    @property
    def variables(self):
        return self.weights

    @property
    def trainable_variables(self):
        return self.trainable_weights

    @property
    def non_trainable_variables(self):
        return self.non_trainable_weights

    def get_weights(self):
        if not self._weights_known():
            return unknown_list()
        return [tensor(shape_of(w), "float32", "np.ndarray") for w in self._all_weights()]

    def set_weights(self, weights):
        if not self._weights_known() or is_unknown(weights) or is_tensor(weights):
            return
        own, owner = self._all_weights(), f"the {type(self).__name__}"
        if differ(len(own), len(weights)):
            message = f"{owner} has {len(own)} weights, but is given {len(weights)}"
            fault("checkpoint-shape", message, weights)
        if not same(len(own), len(weights)):
            return
        for weight, value in zip(own, weights):
            check_weight(weight, as_tensor(value), owner)

    def count_params(self):
        return as_size(unknown())

    def add_loss(self, losses, *args, **kwargs):
        if is_symbolic(losses):
            self._symbolic_losses += (losses,)

    def add_metric(self, value, *args, **kwargs):
        self.add_loss(value)

    def add_update(self, *args, **kwargs):
        pass

    def reset_states(self, *args, **kwargs):
        pass

    def get_config(self):
        return unknown()

    @classmethod
    def from_config(cls, config, custom_objects=None):
        return unknown()
