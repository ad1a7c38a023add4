"""TensorFlow's own initializers, and the check that an argument is one."""

from dryfit.intrinsics import export, fault, is_tensor, shape_of, show, tensor
from tf.internal import is_constant_value, is_graph_value, keyword_pointer, require_fillable


@export(
    "tf.{zeros,ones,random_normal,random_uniform}_initializer",
    "tf1.{truncated_normal,glorot_uniform,glorot_normal,orthogonal}_initializer",
    "tf1.{variance_scaling,uniform_unit_scaling}_initializer",
    "tf1.initializers.{zeros,ones,random_normal,random_uniform,truncated_normal,orthogonal}",
    "tf1.initializers.{glorot_uniform,glorot_normal,he_normal,he_uniform,variance_scaling}",
    "tf1.contrib.{layers,slim}.{xavier_initializer,xavier_initializer_conv2d}",
    "tf1.contrib.{layers,slim}.variance_scaling_initializer",
)
class Initializer:
    def __init__(self, *settings, **named_settings):
        pass

    def check(self, shape):
        pass

    def __call__(self, shape, dtype="float32", partition_info=None):
        self.check(shape)
        return tensor(shape, dtype or "float32")


@export("tf1.constant_initializer", "tf1.initializers.constant")
class Constant(Initializer):
    _exact = False

    def __init__(self, value=0, dtype=None, verify_shape=False):
        if is_graph_value(value):
            fault(
                "tensor-initializer",
                "`constant_initializer` takes a number or an array, but is given a tensor",
                value,
                advice="fetch the tensor's value first, with `session.run(tensor)` or `.numpy()`",
                raises="TypeError",
            )
        self.value = value

    def check(self, shape):
        require_fillable(shape, self.value, self._exact)


@export("tf.constant_initializer")
class ExactConstant(Constant):
    _exact = True


def require_initializer(value, argument, advice=None):
    """Refuse a value where the shape is given apart, so that a function of the shape is needed."""
    if not is_constant_value(value):
        return
    given = "a constant"
    if is_tensor(value):
        given = "a tensor" if is_graph_value(value) else "an array"
        given += "" if shape_of(value) is None else " of shape " + show(value)
    wrapped = "session.run(tensor)" if is_graph_value(value) else "value"
    cure = "pass `tf.constant_initializer(" + wrapped + ")`"
    fault(
        "tensor-initializer",
        given + " is passed as `" + argument + "`, where an initializer is needed",
        keyword_pointer(argument),
        value,
        notes=["an initializer is a function that is called with the variable's shape"],
        advice=cure if advice is None else advice + "; or " + cure,
    )
