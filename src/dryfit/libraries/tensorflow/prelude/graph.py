"""The default graph and what it holds: names, collections, control dependencies and the mode."""

from dryfit.intrinsics import (
    below,
    export,
    has,
    is_replaying,
    is_tensor,
    is_unknown,
    tensor,
    unknown,
)
from tf.internal import (
    all_followed,
    builds_graph,
    is_text,
    leave_unmentioned,
    names_match,
    swap_graph_mode,
    unused_name,
    with_slots,
)

from dryfit.libraries.tensorflow.prelude.scopes import VariableScope
from dryfit.libraries.tensorflow.prelude.tracing import is_tracing

# The library adds to these in ways that are not modelled.
_OPEN_COLLECTIONS = ("losses", "regularization_losses", "summaries", "queue_runners", "train_op")


class Setting:
    """A context in which an attribute has another value."""

    def __init__(self, owner, attribute, value):
        self.owner, self.attribute, self.value = owner, attribute, value

    def __enter__(self):
        self.before = getattr(self.owner, self.attribute)
        setattr(self.owner, self.attribute, self.value)
        return self.value

    def __exit__(self, *exception):
        setattr(self.owner, self.attribute, self.before)


class AsDefault:
    def __init__(self, graph):
        self.graph = graph

    def __enter__(self):
        self.before, self.mode = STATE["graph"], swap_graph_mode(True)
        STATE["graph"] = self.graph
        return self.graph

    def __exit__(self, *exception):
        STATE["graph"] = self.before
        swap_graph_mode(self.mode)


class ControlDependencies:
    def __init__(self, inputs, outer):
        self.inputs = list(inputs) if outer is None else [list(inputs), outer.inputs]


@export("tf.Graph")
class Graph:
    def __init__(self):
        leave_unmentioned(self)
        self._collections = {"variables": [], "trainable_variables": [], "update_ops": []}
        self._names = {}
        self._name_scope = ""
        self._variable_scope = VariableScope(False)
        # The variables that `get_variable` shares, and the scopes that were opened in each scope.
        self._shared = {}
        self._opened = {"": {}}
        self._tensors = {}
        self._imported = {}
        self._dependencies = None
        self._placeholders_with_defaults = []
        # Whether all of the model's variables are known, and all of its optimizers'.
        self._complete = True
        self._slots_known = True
        self._own_collections_known = True
        self._asks_for_resources = False

    def as_default(self):
        return AsDefault(self)

    def unique_name(self, name, mark_as_used=True):
        return unused_name(self._names, self._name_scope + name, mark_as_used)

    def name_scope(self, name):
        return NameScope(name)

    def get_name_scope(self):
        return self._name_scope[:-1]

    def control_dependencies(self, control_inputs):
        if control_inputs is None:
            return Setting(self, "_dependencies", None)
        found = self._dependencies
        if below(0, len(control_inputs)):
            found = ControlDependencies(control_inputs, found)
        return Setting(self, "_dependencies", found)

    def get_collection_ref(self, name):
        if not is_text(name):
            return unknown()
        return self._collections.setdefault(name, [])

    def get_collection(self, name, scope=None):
        if not is_text(name) or name in _OPEN_COLLECTIONS:
            return unknown()
        if scope is None and name in self._imported and name not in self._collections:
            return list(self._imported[name])
        # Update ops are only ever run, so that those which are known can stand for all.
        if name != "update_ops" and not (self._complete and all_followed()):
            return unknown()
        if name == "variables" and not self._slots_known:
            return unknown() if scope is not None else with_slots(self._collections[name])
        if not self._own_collections_known and not name.endswith(("variables", "update_ops")):
            return unknown()
        found = self.get_collection_ref(name)
        if scope is None:
            return list(found)
        return names_match(found, scope if is_text(scope) else scope.name)

    def add_to_collection(self, name, value):
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names, value):
        for name in [names] if is_text(names) else names:
            self.add_to_collection(name, value)

    def clear_collection(self, name):
        self._collections[name] = []

    def get_tensor_by_name(self, name):
        found = self._tensors.get(name) if is_text(name) else None
        return found if is_tensor(found) else tensor(None)

    def get_operation_by_name(self, name):
        return _Operation(self, name)

    def as_graph_def(self, from_version=None, add_shapes=False):
        return GraphDef(dict(self._tensors))

    def finalize(self):
        pass


class _Operation:
    def __init__(self, graph, name):
        self._graph, self.name = graph, name

    @property
    def outputs(self):
        """Only a placeholder is known to have just one."""
        found = self._graph._tensors.get(self.name + ":0") if is_text(self.name) else None
        return [found] if is_tensor(found) else unknown()


class GraphDef:
    def __init__(self, tensors):
        self._tensors = tensors


def _partial_graph():
    graph = Graph()
    graph._complete = False
    return graph


STATE = {"graph": Graph(), "scratch": _partial_graph(), "control_flow_v2": None, "resources": None}


@export("tf1.get_default_graph")
def default_graph():
    """A replay runs the user's functions again. What they build is kept out of the real graph."""
    if is_replaying():
        return STATE["scratch"]
    if is_unknown(STATE["graph"]):
        STATE["graph"] = _partial_graph()
    return STATE["graph"]


@export("tf1.reset_default_graph", "tf1.python.framework.ops.reset_default_graph")
def reset_default_graph():
    STATE["graph"] = Graph()


@export("tf.executing_eagerly")
def executing_eagerly():
    return not builds_graph() and not is_tracing()


@export("tf1.{disable_eager_execution,python.framework.ops.disable_eager_execution}")
def disable_eager_execution():
    swap_graph_mode(True)


@export("tf1.{,contrib.eager.}enable_eager_execution")
def enable_eager_execution(config=None, device_policy=None, execution_mode=None):
    swap_graph_mode(False)


@export("tf1.enable_control_flow_v2")
def enable_control_flow_v2():
    STATE["control_flow_v2"] = True


@export("tf1.disable_control_flow_v2")
def disable_control_flow_v2():
    STATE["control_flow_v2"] = False


@export("tf1.control_flow_v2_enabled")
def control_flow_v2_enabled():
    chosen = STATE["control_flow_v2"]
    return not has("tf-graph-by-default") if chosen is None else chosen


def has_v1_control_flow():
    return builds_graph() and not control_flow_v2_enabled()


@export("tf1.enable_resource_variables")
def enable_resource_variables():
    STATE["resources"] = True


@export("tf1.disable_resource_variables")
def disable_resource_variables():
    STATE["resources"] = False


def has_resources():
    """Whether some of the graph's variables may be resources, which take values of any shape."""
    chosen = STATE["resources"]
    by_default = not has("tf-graph-by-default") if chosen is None else chosen
    return by_default or default_graph()._asks_for_resources


def note_resources(use_resource):
    if use_resource is not None and use_resource is not False:
        default_graph()._asks_for_resources = True


@export("tf1.disable_v2_behavior")
def disable_v2_behavior():
    disable_resource_variables()
    disable_eager_execution()
    disable_control_flow_v2()


@export("tf1.enable_v2_behavior")
def enable_v2_behavior():
    enable_resource_variables()
    enable_eager_execution()
    enable_control_flow_v2()


@export("tf.control_dependencies")
def control_dependencies(control_inputs):
    return default_graph().control_dependencies(control_inputs if builds_graph() else None)


def current_dependencies():
    """The innermost `ControlDependencies` that is not empty, or `None`."""
    return default_graph()._dependencies


@export("tf.name_scope")
class NameScope:
    def __init__(self, name=None, default_name=None, values=None):
        self.name = default_name if name is None else name

    def __enter__(self):
        graph, name = default_graph(), self.name
        self.graph, self.before = graph, graph._name_scope
        if name is None:
            graph._name_scope = ""
        elif not is_text(name):
            graph._name_scope = unknown("str")
        elif name == "" or name.endswith("/"):
            graph._name_scope = name
        elif builds_graph():
            graph._name_scope = graph.unique_name(name) + "/"
        else:
            graph._name_scope = graph._name_scope + name + "/"
        return graph._name_scope

    def __exit__(self, *exception):
        self.graph._name_scope = self.before


@export("tf1.GraphKeys")
class GraphKeys:
    GLOBAL_VARIABLES = "variables"
    VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    REGULARIZATION_LOSSES = "regularization_losses"
    GLOBAL_STEP = "global_step"
    UPDATE_OPS = "update_ops"
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"


@export("tf1.get_collection")
def get_collection(key, scope=None):
    return default_graph().get_collection(key, scope)


@export("tf1.get_collection_ref")
def get_collection_ref(key):
    return default_graph().get_collection_ref(key)


@export("tf1.add_to_collection")
def add_to_collection(name, value):
    default_graph().add_to_collection(name, value)


@export("tf1.add_to_collections")
def add_to_collections(names, value):
    default_graph().add_to_collections(names, value)
