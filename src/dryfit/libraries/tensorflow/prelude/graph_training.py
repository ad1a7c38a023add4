"""Gradients in a graph, and the version-1 optimizers that build them."""

from dryfit.intrinsics import (
    check_replica_mean,
    export,
    is_tensor,
    is_unknown,
    map_nest,
    same,
    shape_of,
    tensor,
    unknown,
)
from tf.internal import (
    after,
    builds_graph,
    check_nested_loops,
    depends_on,
    differentiate,
    is_users_function,
    operation,
    paired_metric,
    same_shape,
)
from tf1 import assign_sub

from dryfit.libraries.tensorflow.prelude.graph import (
    current_dependencies,
    default_graph,
    get_collection,
)
from dryfit.libraries.tensorflow.prelude.graph_layers import Layer
from dryfit.libraries.tensorflow.prelude.variables import (
    get_or_create_global_step,
    new_variable,
    trainable_variables,
)


def _build_gradients(ys, xs):
    differentiate(ys)
    block = current_dependencies()
    if block is not None:
        # Those that are known are enough to show the fault.
        sources = default_graph().get_collection_ref("trainable_variables") if xs is None else xs
        check_nested_loops(ys, sources, block.inputs, block, xs is None)
    check_replica_mean(ys)


def _step(*inputs):
    dependencies = current_dependencies()
    return operation(inputs, () if dependencies is None else dependencies.inputs)


@export("tf.gradients")
def gradients(ys, xs, *settings, **named_settings):
    _build_gradients(ys, xs)
    if is_unknown(xs):
        return unknown()
    return [after(x, ys) for x in ([xs] if is_tensor(xs) else xs)]


@export("tf.tuple")
def gated(tensors, *settings, **named_settings):
    return list(map_nest(same_shape, tensors))


@export("tf1.train.{Optimizer,GradientDescentOptimizer,ProximalGradientDescentOptimizer}")
class Optimizer:
    """Each variable gets `_slot_count` more of its shape, which are named after the optimizer."""

    _slot_count = 0
    _slot_name = ""
    _counters = ()

    def __init__(self, *settings, name=None, centered=False, **named_settings):
        self._slot_name = name or self._slot_name
        self._slot_count += 1 if centered else 0
        self._slotted = []

    def compute_gradients(self, loss, var_list=None, *settings, **named_settings):
        loss = loss() if is_users_function(loss) else loss
        _build_gradients(loss, var_list)
        variables = trainable_variables() if var_list is None else var_list
        if is_unknown(variables):
            return unknown()
        return [(after(variable, loss), variable) for variable in variables]

    def apply_gradients(self, grads_and_vars, global_step=None, name=None):
        updates = [assign_sub(v, gradient) for gradient, v in grads_and_vars]
        if self._slot_count:
            default_graph()._slots_known = False
        return _step(updates)

    def minimize(self, loss, global_step=None, var_list=None, *settings, **named_settings):
        loss = loss() if is_users_function(loss) else loss
        _build_gradients(loss, var_list)
        if self._slot_count and builds_graph():
            self._make_slots(loss, trainable_variables() if var_list is None else var_list)
        return _step(loss)

    def _make_slots(self, loss, variables):
        graph, trained = default_graph(), depends_on(loss, variables)
        at_top = graph._name_scope == "" and graph._variable_scope.name == ""
        if not same(len(trained), len(variables)) or at_top is not True or self._slotted:
            graph._slots_known = False
            return
        self._slotted = trained
        for name in self._counters:
            new_variable(graph.unique_name(name), (), "float32", False)
        for variable in trained:
            name, shape = variable.op.name + "/" + self._slot_name, shape_of(variable)
            for _ in range(self._slot_count):
                new_variable(graph.unique_name(name), shape, "float32", False)


@export("tf1.train.AdamOptimizer")
class Adam(Optimizer):
    _slot_count = 2
    _slot_name = "Adam"
    _counters = ("beta1_power", "beta2_power")


@export("tf1.train.RMSPropOptimizer")
class RMSProp(Optimizer):
    _slot_count = 2
    _slot_name = "RMSProp"


@export("tf1.train.AdadeltaOptimizer")
class Adadelta(Optimizer):
    _slot_count = 2
    _slot_name = "Adadelta"


@export("tf1.train.FtrlOptimizer")
class Ftrl(Optimizer):
    _slot_count = 2
    _slot_name = "Ftrl"


@export("tf1.train.MomentumOptimizer")
class Momentum(Optimizer):
    _slot_count = 1
    _slot_name = "Momentum"


@export("tf1.train.AdagradOptimizer")
class Adagrad(Optimizer):
    _slot_count = 1
    _slot_name = "Adagrad"


@export(
    "tf1.train.{exponential,polynomial,natural_exp,inverse_time,cosine}_decay",
    "tf1.train.cosine_decay_restarts",
    "tf1.train.piecewise_constant",
)
def decayed_rate(*settings, **named_settings):
    return tensor((), "float32") if builds_graph() else unknown()


@export("tf.train.ExponentialMovingAverage")
class ExponentialMovingAverage:
    def __init__(self, *settings, **named_settings):
        pass

    def apply(self, var_list=None):
        default_graph()._slots_known = False
        return _step(var_list)

    def average(self, var):
        return tensor(shape_of(var), var.dtype)


@export("tf1.contrib.{slim.learning,training}.create_train_op")
def create_train_op(
    total_loss, optimizer, global_step=0, update_ops=None, variables_to_train=None, **settings
):
    if same(global_step, 0):
        get_or_create_global_step()
    updates = get_collection("update_ops") if update_ops is None else update_ops
    optimizer.minimize(total_loss, var_list=variables_to_train)
    return after(total_loss, updates)


@export("tf1.contrib.layers.optimize_loss")
def optimize_loss(loss, *settings, variables=None, **named_settings):
    _build_gradients(loss, variables)
    default_graph()._slots_known = False
    return same_shape(loss)


@export(
    "tf1.metrics.{accuracy,precision,recall,auc,mean_absolute_error,mean_squared_error}",
    "tf1.metrics.{root_mean_squared_error,true_positives,true_negatives}",
    "tf1.metrics.{false_positives,false_negatives}",
)
def streaming_metric(labels, predictions, weights=None, *settings, **named_settings):
    """The value so far, and the op that updates it."""
    return tensor((), "float32"), paired_metric(labels, predictions)


@export(
    "tf1.contrib.{metrics,slim.metrics}.streaming_{accuracy,precision,recall,auc,mean_squared_error}"
)
def predictions_first(predictions, labels, *settings, **named_settings):
    return streaming_metric(labels, predictions)


@export("tf1.metrics.mean")
def streaming_mean(values, *settings, **named_settings):
    return tensor((), "float32"), after(tensor((), "float32"), values)


@export("tf1.contrib.eager.Network")
class Network(Layer):
    def __init__(self, name=None):
        super().__init__(name=name)

    def track_layer(self, layer):
        return layer

    def __call__(self, *args, **kwargs):
        return self.call(*args, **kwargs)


@export("tf1.contrib.eager.Iterator")
def eager_iterator(dataset):
    return iter(dataset)


@export("tf1.contrib.eager.implicit_gradients", "tf1.contrib.eager.implicit_value_and_gradients")
def implicit_gradients(function):
    def differentiated(*args, **kwargs):
        function(*args, **kwargs)
        return unknown()

    return differentiated
