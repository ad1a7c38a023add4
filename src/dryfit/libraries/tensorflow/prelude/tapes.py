"""Gradient tapes, modules, and the wrappers that put Python functions into a graph."""

from dryfit.intrinsics import (
    check_replica_mean,
    dtype_of,
    export,
    is_symbolic,
    is_tensor,
    is_unknown,
    real,
    record,
    same,
    tensor,
    unknown,
)
from tf.internal import (
    batch_jacobian,
    converted,
    is_nest,
    module_members,
    returned,
    slopes,
    with_arrays,
    with_tensors,
)

from dryfit.libraries.tensorflow.prelude.tracing import eagerly


@export("tf.{,autodiff.}GradientTape", "tf1.contrib.eager.GradientTape")
class GradientTape:
    def __init__(self, persistent=False, watch_accessed_variables=True):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def watch(self, tensor):
        pass

    def reset(self):
        pass

    def stop_recording(self):
        return self

    def gradient(self, target, sources, output_gradients=None, unconnected_gradients=None):
        check_replica_mean(target)
        return slopes(target, sources)

    def jacobian(self, target, sources, *others, **options):
        return slopes(target, sources, True)

    def batch_jacobian(self, target, source, *others, **options):
        return batch_jacobian(target, source)


@export("tf.Module")
class Module:
    def __init__(self, name=None):
        self._name = name

    @property
    def name(self):
        return unknown("str")

    @property
    def name_scope(self):
        return unknown()

    @property
    def variables(self):
        members = module_members(self, Module)
        return members if is_unknown(members) else tuple(members[0])

    @property
    def submodules(self):
        members = module_members(self, Module)
        return members if is_unknown(members) else tuple(members[1])

    @property
    def trainable_variables(self):
        variables = self.variables
        if is_unknown(variables):
            return variables
        return tuple([variable for variable in variables if variable.trainable])

    @classmethod
    def with_name_scope(cls, method):
        return method


@export("tf.custom_gradient")
def custom_gradient(f=None):
    if f is None:
        return custom_gradient
    return lambda *args, **kwargs: f(*with_tensors(args), **kwargs)[0]


@export(
    "tf.recompute_grad",
    "tf.autograph.experimental.do_not_convert",
)
def unchanged(f=None, *others, **options):
    return unchanged if f is None else f


def _python_call(func, inputs, dtypes, prepare):
    """A graph knows no shape of the results, and calls the function only when it runs."""
    several = is_nest(dtypes)
    if is_unknown(inputs) or not (several or dtype_of(dtypes)):
        return unknown()
    inputs = real([converted(value) for value in inputs])
    dtypes = dtypes if several else [dtypes]

    def run(inputs):
        results = eagerly(func, *prepare(inputs))
        if not is_nest(results):
            results = [results]
        if not same(len(results), len(dtypes)):
            return [tensor(None, dtype) for dtype in dtypes]
        return [_result(value, dtype) for value, dtype in zip(results, dtypes, strict=True)]

    if is_symbolic(inputs):
        results = record([tensor(None, dtype) for dtype in dtypes], run, inputs)
    else:
        results = run(inputs)
    return [returned(result) for result in results] if several else returned(results[0])


def _result(value, dtype):
    result = converted(value, dtype)
    return result if is_tensor(result) else tensor(None, dtype)


@export("tf.py_function", "tf1.contrib.eager.py_func")
def py_function(func=None, inp=None, Tout=None, name=None):
    if func is None:
        return lambda decorated: lambda *args: py_function(decorated, args, Tout)
    return _python_call(func, inp, Tout, list)


@export("tf.numpy_function", "tf1.py_func")
def numpy_function(func=None, inp=None, Tout=None, stateful=True, name=None):
    if func is None:
        return lambda decorated: lambda *args: numpy_function(decorated, args, Tout)
    return _python_call(func, inp, Tout, with_arrays)
