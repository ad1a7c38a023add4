"""Variable scopes, and the sharing of variables through `get_variable`."""

from dryfit.intrinsics import (
    export,
    fault,
    in_fragment,
    is_replaying,
    is_tensor,
    is_unknown,
    shape_of,
    unknown,
)
from tf.internal import (
    all_followed,
    builds_graph,
    called_back,
    is_constant_value,
    is_text,
    is_users_function,
    require_shareable,
    unused_name,
    variable_from,
    variable_of_shape,
)

from dryfit.libraries.tensorflow.prelude.graph import NameScope, default_graph, note_resources
from dryfit.libraries.tensorflow.prelude.initializers import Initializer, require_initializer
from dryfit.libraries.tensorflow.prelude.tracing import variable_created
from dryfit.libraries.tensorflow.prelude.variables import register

AUTO_REUSE = export("tf1.AUTO_REUSE")("AUTO_REUSE")


@export("tf1.VariableScope")
class VariableScope:
    """`exact` is false where a custom getter or a partitioner may make other variables."""

    initializer = None

    def __init__(self, reuse, name="", dtype="float32", exact=True):
        self.reuse, self.name, self.dtype, self.exact = reuse, name, dtype, exact

    def reuse_variables(self):
        self.reuse = True

    def global_variables(self):
        return default_graph().get_collection("variables", self.name + "/")

    def trainable_variables(self):
        return default_graph().get_collection("trainable_variables", self.name + "/")

    def joined(self, name):
        if not is_text(self.name, name):
            return unknown("str")
        return self.name + "/" + name if self.name else name


@export("tf1.get_variable_scope")
def current_scope():
    return default_graph()._variable_scope


def _unused_scope(opened, prefix):
    if not is_text(prefix) or is_unknown(opened):
        return unknown("str")
    count = opened.get(prefix, 0)
    while count and opened.get(prefix + "_" + str(count)):
        count += 1
    if is_unknown(count):
        return unknown("str")
    opened[prefix] = count or 1
    return prefix + "_" + str(count) if count else prefix


@export("tf1.variable_scope")
class variable_scope:
    def __init__(
        self,
        name_or_scope,
        default_name=None,
        values=None,
        initializer=None,
        regularizer=None,
        caching_device=None,
        partitioner=None,
        custom_getter=None,
        reuse=None,
        dtype=None,
        use_resource=None,
        constraint=None,
        auxiliary_name_scope=True,
    ):
        self.target, self.default_name = name_or_scope, default_name
        self.reuse, self.dtype = reuse, dtype
        self.exact = partitioner is None and custom_getter is None
        self.names_ops, self.initializer = auxiliary_name_scope, initializer
        note_resources(use_resource)

    def __enter__(self):
        self.graph = graph = default_graph()
        self.outer = base = current_scope()
        target, self.kept = self.target, {}
        if not is_unknown(target) and isinstance(target, VariableScope):
            base, name = target, target.name
            last = name.split("/")[-1]
            # Leaving a scope that was entered again forgets only what was opened in it meanwhile.
            self.kept = dict(graph._opened.get(name, {})) if is_text(name) else {}
        else:
            opened = graph._opened.setdefault(base.name, {}) if is_text(base.name) else unknown()
            last = _unused_scope(opened, self.default_name) if target is None else target
            name = base.joined(last)
            if is_text(name):
                opened[last] = opened.get(last, 1)
        reuse = unknown() if is_unknown(target) else self.reuse or base.reuse
        exact = self.exact and base.exact
        self.scope = VariableScope(reuse, name, self.dtype or base.dtype, exact)
        self.scope.initializer = base.initializer if self.initializer is None else self.initializer
        self.names = None
        if self.names_ops and (not is_text(last) or last):
            self.names = NameScope(last)
            self.scope.original_name_scope = self.names.__enter__()
        graph._variable_scope = self.scope
        return self.scope

    def __exit__(self, *exception):
        if is_text(self.scope.name):
            self.graph._opened[self.scope.name] = self.kept
        self.graph._variable_scope = self.outer
        if self.names is not None:
            self.names.__exit__()


def _refuse_second(name, found):
    fault(
        "variable-sharing",
        "the variable " + name + " already exists, and its scope does not allow reuse",
        found,
        name,
        advice="share it with `reuse=tf.AUTO_REUSE`, or give each use its own name",
    )


def _refuse_absent(name):
    fault(
        "variable-sharing",
        "the variable " + name + " is to be reused, but does not exist yet",
        name,
        advice="make it first in a scope of the same name, or use `reuse=tf.AUTO_REUSE`",
    )


def _shared(graph, scope, name, shape):
    """The variable that a request gets without making one, or `None`."""
    if not is_text(name) or not builds_graph() or is_replaying() or in_fragment():
        return None
    found = graph._shared.get(name)
    if is_tensor(found):
        if scope.reuse is False and scope.exact and not called_back():
            _refuse_second(name, found)
        if scope.reuse is True or scope.reuse == AUTO_REUSE:
            require_shareable(found, shape)
            return found
    elif found is None and scope.reuse is True and scope.exact:
        if graph._complete and all_followed():
            _refuse_absent(name)
    if found is not None:
        graph._complete = False
    return None


@export("tf1.get_variable")
def get_variable(
    name,
    shape=None,
    dtype=None,
    initializer=None,
    regularizer=None,
    trainable=None,
    collections=None,
    caching_device=None,
    partitioner=None,
    validate_shape=True,
    **settings,
):
    graph, scope = default_graph(), current_scope()
    if initializer is None and settings.get("inherits", True):
        initializer = scope.initializer
    if shape is not None and not is_unknown(shape):
        require_initializer(initializer, "initializer", "leave out `shape`")
    note_resources(settings.get("use_resource"))
    name = scope.joined(name)
    found = _shared(graph, scope, name, shape)
    if found is not None:
        return found
    if scope.reuse is False:
        variable_created(initializer, reusable=True)
    if not scope.exact or partitioner is not None or is_unknown(scope.reuse):
        graph._complete = False
    full_name = (unused_name(graph._names, name) if builds_graph() else name) + ":0"
    trainable = True if trainable is None else trainable
    if validate_shape is not True:
        variable = variable_of_shape(None, dtype, full_name, trainable)
    elif is_constant_value(initializer):
        variable = variable_from(initializer, None, full_name, trainable)
    else:
        shape = _initialised_shape(initializer, shape, dtype)
        variable = variable_of_shape(shape, dtype or scope.dtype, full_name, trainable)
    if is_text(name) and builds_graph():
        graph._shared[name] = variable
    return register(variable, collections)


def _initialised_shape(initializer, shape, dtype):
    """A variable takes the shape of what its initializer returns, whatever was requested."""
    if is_users_function(initializer) and shape is not None:
        made = shape_of(initializer(shape, dtype=dtype or "float32", partition_info=None))
        return shape if made is None else made
    if not is_unknown(initializer) and isinstance(initializer, Initializer):
        initializer.check(shape)
    return shape


@export("tf1.make_template")
class Template:
    def __init__(self, name_, func_, create_scope_now_=False, unique_name_=None, **arguments):
        self.name, self.function, self.arguments = name_, func_, arguments
        self.arguments.pop("custom_getter_", None)
        self.unique_name, self.variable_scope, self.used = unique_name_, None, False
        if create_scope_now_:
            self._open()

    def _open(self):
        with variable_scope(self.unique_name, self.name, auxiliary_name_scope=False) as scope:
            self.variable_scope = scope

    def __call__(self, *args, **kwargs):
        if self.variable_scope is None:
            self._open()
        reuse, self.used = self.used, True
        with variable_scope(self.variable_scope, reuse=reuse):
            return self.function(*args, **self.arguments, **kwargs)
