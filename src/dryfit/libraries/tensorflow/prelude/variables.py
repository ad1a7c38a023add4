"""`tf.Variable` of both versions, and the collections that list a graph's variables."""

from dryfit.intrinsics import built, export, is_replaying, is_unknown, unknown
from tf.internal import (
    builds_graph,
    enter_variable,
    is_users_function,
    loosen,
    operation,
    require_known_sizes,
    variable_from,
    variable_of_shape,
)

from dryfit.libraries.tensorflow.prelude.graph import default_graph, has_resources, note_resources
from dryfit.libraries.tensorflow.prelude.tracing import variable_created


def register(variable, collections=None):
    """Enter a variable in the default graph."""
    built()
    if is_replaying() or not builds_graph():
        return variable
    graph = default_graph()
    if enter_variable(graph, variable, collections) is not True:
        graph._complete = False
    return variable


def new_variable(name, shape, dtype=None, trainable=True, collections=None):
    """A variable with exactly this name, which is given without ":0"."""
    return register(variable_of_shape(shape, dtype, name + ":0", trainable), collections)


def _initialised(initial, dtype, name, trainable, collections, validate_shape, shape):
    variable_created(initial)
    if is_users_function(initial):
        initial = initial()
    if builds_graph() and validate_shape is True and has_resources() is False:
        require_known_sizes(initial)
    graph, name = default_graph(), "Variable" if name is None else name
    name = graph.unique_name(name) if builds_graph() else graph._name_scope + name
    variable = variable_from(initial, dtype, name + ":0", True if trainable is None else trainable)
    if shape is not None or validate_shape is not True:
        loosen(variable, shape)
    return register(variable, collections)


@export("tf.Variable", "tf1.contrib.eager.Variable")
class Variable:
    _kinds = ("tf.Variable",)

    def __new__(
        cls,
        initial_value=None,
        trainable=None,
        validate_shape=True,
        caching_device=None,
        name=None,
        variable_def=None,
        dtype=None,
        shape=None,
        **settings,
    ):
        note_resources(True)
        return _initialised(initial_value, dtype, name, trainable, None, validate_shape, shape)


@export("tf1.Variable")
class VariableV1:
    _kinds = ("tf.Variable",)

    def __new__(
        cls,
        initial_value=None,
        trainable=None,
        collections=None,
        validate_shape=True,
        caching_device=None,
        name=None,
        variable_def=None,
        dtype=None,
        shape=None,
        **settings,
    ):
        note_resources(settings.get("use_resource"))
        return _initialised(
            initial_value, dtype, name, trainable, collections, validate_shape, shape
        )


@export("tf1.{global_variables,all_variables}")
def global_variables(scope=None):
    """Unknown unless every one of them is known."""
    return default_graph().get_collection("variables", scope)


@export("tf1.trainable_variables", "tf1.contrib.{slim,framework}.get_trainable_variables")
def trainable_variables(scope=None):
    return default_graph().get_collection("trainable_variables", scope)


def names_are_sure():
    """Code that was not followed may have taken names, so that later ones are numbered."""
    return not is_unknown(trainable_variables())


@export("tf1.model_variables", "tf1.contrib.{slim,framework}.get_model_variables")
def model_variables(scope=None):
    return default_graph().get_collection("model_variables", scope)


@export("tf1.contrib.{slim,framework}.get_variables")
def get_variables(scope=None, suffix=None, collection="variables"):
    return default_graph().get_collection(collection, scope) if suffix is None else unknown()


@export(
    "tf1.{global_variables,local_variables,variables,tables}_initializer",
    "tf1.initialize_{all_variables,local_variables,variables}",
    "tf1.initializers.{global_variables,local_variables}",
)
def variables_initializer(var_list=None, name=None):
    return operation()


@export("tf1.train.get_global_step", "tf1.contrib.{slim,framework}.get_global_step")
def get_global_step(graph=None):
    found = (graph or default_graph())._tensors.get("global_step:0")
    # An estimator makes the step before it calls its model function.
    return unknown() if found is None else found


@export(
    "tf1.train.{get_or_create_global_step,create_global_step}",
    "tf1.contrib.{slim,framework}.{get_or_create_global_step,create_global_step}",
)
def get_or_create_global_step(graph=None):
    graph = graph or default_graph()
    found = graph._tensors.get("global_step:0")
    if found is not None:
        return found
    if graph._variable_scope.name != "":
        graph._slots_known = False
    return new_variable("global_step", (), "int64", False, ["variables", "global_step"])
