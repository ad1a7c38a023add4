"""Which traced functions and loop bodies are open, and what that means for a new variable."""

from dryfit.intrinsics import below, fault, is_replaying, is_tensor, noted, shape_of, show, warn
from tf.internal import builds_graph, is_certain, made_inside, swap_graph_mode, untraced

from dryfit.libraries.tensorflow.prelude.graph import has_v1_control_flow

OPEN = {"scopes": ()}
_MAKE_IT_ONCE = "create it once, outside the function, and use it from there"


class Scope:
    """A function that TensorFlow calls. `kind` says how:

    "function"  traced by `tf.function`, which needs a second trace to create no variable
    "body"      traced once, as the body of a loop or a branch in a graph
    "rows"      called eagerly, for one row after another

    Its shapes are `static` if they are those that the trace sees, not those of a run.
    """

    def __init__(self, kind, title, static=True):
        self.kind = kind
        self.title = title
        self.static = static
        self.entry = noted("", f"{title} calls the function")
        self.made_variables = False
        self.repeating = False

    def __enter__(self):
        self.outer = OPEN["scopes"]
        OPEN["scopes"] = (self, *self.outer)

    def __exit__(self, *exception):
        OPEN["scopes"] = self.outer

    def call(self, function, *args):
        """A function that created variables is called again, to see if it does so every time."""
        with self:
            result = function(*args)
            if self.made_variables is True and self.kind != "body":
                self.repeating = True
                function(*args)
            return result


def eagerly(function, *args):
    """Call as a running graph does: outside of any trace."""
    scopes, mode = OPEN["scopes"], swap_graph_mode(False)
    OPEN["scopes"] = ()
    try:
        return untraced(function, *args)
    finally:
        OPEN["scopes"] = scopes
        swap_graph_mode(mode)


def is_tracing():
    return any(scope.kind != "rows" for scope in OPEN["scopes"])


def in_graph():
    return is_tracing() or builds_graph()


def require_one_truth(pred):
    """Version 1's control flow takes no axes at all. Other graphs take any tensor for a truth."""
    shape = shape_of(pred) if is_tensor(pred) else None
    if not shape:
        return
    if has_v1_control_flow() or (not in_graph() and True in [below(1, size) for size in shape]):
        message = f"a condition must be one truth value, but has the shape {show(shape)}"
        advice = "choose element by element with `tf.where`, or reduce it with `tf.reduce_all`"
        fault("rank", message, pred, advice=advice)


def shapes_are_static():
    for scope in OPEN["scopes"]:
        if not scope.static:
            return False
    return not is_replaying()


def variable_created(from_tensor=None, reusable=False):
    """`from_tensor` is the initial value, if any. `get_variable` makes `reusable` variables."""
    scopes = OPEN["scopes"]
    if not scopes or not is_certain():
        return
    if not any(scope.kind == "function" for scope in scopes) and builds_graph():
        _check_initial_value(from_tensor, scopes[-1])
    elif not reusable:
        for scope in scopes:
            scope.made_variables = True
            if scope.repeating:
                _report_repetition(scope, scopes[0])


def _check_initial_value(value, scope):
    if made_inside(value, scope.entry):
        fault(
            "variable-in-loop",
            f"this variable's initial value is computed inside {scope.title}, "
            "where an initializer cannot reach it",
            scope.entry,
            advice=f"{_MAKE_IT_ONCE}, or pass the initial value as a lambda",
        )


def _report_repetition(scope, innermost):
    if scope.kind == "rows":
        warn(
            "variable-in-loop",
            f"{scope.title} creates this anew for every row, so no two rows share weights "
            "and nothing trains them",
            scope.entry,
            advice=_MAKE_IT_ONCE,
        )
    else:
        fault(
            "variable-in-loop",
            f"{innermost.title} creates a variable here every time it is traced, "
            "but may do so only the first time",
            innermost.entry,
            advice=_MAKE_IT_ONCE,
        )
