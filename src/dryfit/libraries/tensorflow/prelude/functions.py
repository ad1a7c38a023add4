"""`tf.function`, and the signatures that its arguments must fit."""

import tensorflow as tf
from dryfit.intrinsics import (
    differ,
    export,
    fault,
    fingerprint,
    flatten,
    is_constant,
    is_replaying,
    is_symbolic,
    is_tensor,
    is_unknown,
    map_nest,
    new_size,
    real,
    require_equal,
    same,
    shape_of,
    show,
    tensor,
    unknown,
)
from tf.internal import (
    converted,
    first_error,
    hide_values,
    is_nest,
    parameter_names,
    under_signature,
    with_tensors,
)

from dryfit.libraries.tensorflow.prelude.tracing import Scope, shapes_are_static

SETTINGS = {"run_eagerly": False}


@export("tf.config.{,experimental_}run_functions_eagerly")
def run_functions_eagerly(run_eagerly):
    SETTINGS["run_eagerly"] = run_eagerly


@export("tf.TensorSpec", "tf1.contrib.eager.TensorSpec")
class TensorSpec:
    def __init__(self, shape, dtype=tf.float32, name=None):
        self.shape = tf.TensorShape(shape)
        self.dtype = dtype
        self.name = name

    @classmethod
    def from_tensor(cls, tensor, name=None):
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec, name=None):
        return cls(spec.shape, spec.dtype, name)

    def _sizes(self):
        """The declared sizes, or `None` if even their number is open."""
        return None if is_unknown(self.shape) else list(self.shape)

    def _example(self, free=()):
        """The tensor that a trace sees, with `None` on the `free` axes too."""
        sizes = self._sizes()
        if sizes is None:
            return tensor(None, self.dtype)
        shape = [
            new_size("dynamic") if size is None or axis in free else size
            for axis, size in enumerate(sizes)
        ]
        return tensor(shape, self.dtype)


def is_spec(value):
    return not is_unknown(value) and isinstance(value, TensorSpec)


def _example(value):
    return value._example() if is_spec(value) else value


def _leaves_sizes_open(signature):
    for spec in flatten(signature):
        if not is_spec(spec) or spec._sizes() is None:
            return True
        if any(size is None for size in spec._sizes()):
            return True
    return False


def _image_axes(sizes):
    """Where height and width are, if the declared shape is that of an image or a batch of them."""
    few = [same(size, 1) or same(size, 3) for size in sizes]
    if len(sizes) == 4:
        return (2, 3) if few[1] and not few[3] else (1, 2)
    return (0, 1) if len(sizes) == 3 and few[2] and sizes[0] is not None else ()


def _fitted(spec, value, trial):
    """The argument as the body gets it. `trial(value)` runs the body on another such argument."""
    if is_unknown(spec):
        return value
    if is_spec(spec):
        return _fitted_tensor(spec, converted(value, spec.dtype), trial)
    if not is_nest(spec) or not is_nest(value):
        return value
    if isinstance(spec, dict) != isinstance(value, dict) or differ(len(spec), len(value)):
        return value
    if isinstance(spec, dict):
        return {
            key: _fitted(spec.get(key), item, lambda other, key=key: trial({**value, key: other}))
            for key, item in value.items()
        }
    items = [
        _fitted(spec[at], item, lambda other, at=at: trial([*value[:at], other, *value[at + 1 :]]))
        for at, item in enumerate(value)
    ]
    return (
        items if isinstance(value, list) else value if hasattr(value, "_fields") else tuple(items)
    )


def _fitted_tensor(spec, value, trial):
    sizes = spec._sizes()
    if sizes is None or not (is_tensor(value) or is_unknown(value)):
        return value
    shape = shape_of(value)
    if shape is None:
        return value if is_symbolic(value) else tensor(sizes, spec.dtype)
    message = f"the input signature asks for {show(sizes)}, but the argument is {show(shape)}"
    if len(shape) != len(sizes):
        advice = f"give the argument {len(sizes)} axes, or change the signature"
        fault("feed-shape", message, value, spec, advice=advice, raises="TypeError")
    wrong = [axis for axis, size in enumerate(sizes) if differ(size, shape[axis])]
    image = _image_axes(sizes)
    if wrong and all(axis in image for axis in wrong):
        _refuse_image(spec, value, image, wrong[0], trial)
    for given, size in zip(shape, sizes, strict=True):
        if size is not None:
            advice = "write None in the signature for a size that varies"
            require_equal(
                given, size, "feed-shape", message, spec, advice=advice, raises="TypeError"
            )
    return value


def _refuse_image(spec, value, axes, wrong, trial):
    sizes, shape = spec._sizes(), shape_of(value)
    obstacle = first_error(trial, value) or first_error(trial, spec._example(axes))
    if obstacle is None:
        free = show([None if axis in axes else size for axis, size in enumerate(sizes)])
        note = "the body works with None for height and width"
        advice = f"declare the input as {free}"
    else:
        note = f"None for height and width would not help, as the body fixes the size on {obstacle}"
        advice = "resize the image to the declared size, or make that line work at any size"
    fault(
        "pinned-input-size",
        f"the input signature pins the image size to {show(sizes)}, "
        f"but the argument is {show(shape)}",
        spec,
        sizes[wrong],
        shape[wrong],
        notes=[note],
        advice=advice,
        raises="TypeError",
    )


def _is_receiver(args):
    """Whether the first argument is an object, as when a method is called through its class."""
    if not args or is_unknown(args[0]):
        return False
    return not is_nest(args[0]) and not is_tensor(converted(args[0]))


class Function:
    def __init__(self, function, signature, receiver=(), results=None):
        self.python_function = function
        self.__wrapped__ = function
        self.input_signature = signature
        self._receiver = receiver
        self._results = {} if results is None else results

    def __get__(self, instance, owner=None):
        return Function(self.python_function, self.input_signature, (instance,), self._results)

    def __call__(self, *args, **kwargs):
        if SETTINGS["run_eagerly"] is not False:
            return self.python_function(*self._receiver, *args, **kwargs)
        args, kwargs = with_tensors(real((args, kwargs)), False)
        static = self.input_signature is None or not _leaves_sizes_open(self.input_signature)
        if is_nest(self.input_signature):
            args, kwargs = self._fit(args, kwargs)
            if not static and same(len(args), len(self.input_signature)) and not _is_receiver(args):
                self._trace_signature()
        key = self._key(args, kwargs)
        result = None if key is None else self._results.get(key)
        if result is None or is_unknown(result):
            result = (self._run(args, kwargs, static),)
            if key is not None and not is_symbolic(result):
                self._results[key] = result
        return with_tensors(result[0])

    def _run(self, args, kwargs, static):
        if static is not False or not all(map(is_spec, flatten(self.input_signature))):
            return self._trace(args, kwargs, static)
        specs = map_nest(_example, self.input_signature)
        return under_signature(specs, args, lambda: self._trace(args, kwargs, False))

    def _fit(self, args, kwargs):
        signature, names = self.input_signature, parameter_names(self.python_function)
        if not is_constant(len(args)) or len(args) > len(signature) or _is_receiver(args):
            return args, kwargs
        if kwargs and not is_unknown(names):
            for name in names[len(self._receiver) + len(args) :][: len(signature) - len(args)]:
                if name not in kwargs:
                    break
                args += (kwargs.pop(name),)
        fitted = _fitted(signature[: len(args)], args, lambda other: self._trace(other, kwargs))
        return fitted, kwargs

    def _key(self, args, kwargs):
        """Tensors of the same shapes meet the same trace. An iterator may give other shapes."""
        given = flatten((args, kwargs))
        if is_replaying() or not given or not shapes_are_static():
            return None
        for leaf in given:
            if is_unknown(leaf) or not (is_tensor(leaf) or isinstance(leaf, (bool, str))):
                return None
        return fingerprint(self._receiver, args, kwargs)

    def _trace(self, args, kwargs, static=True):
        scope = Scope("function", "this `tf.function`", static)
        hide_values((args, kwargs))
        return scope.call(lambda: self.python_function(*self._receiver, *args, **kwargs))

    def _trace_signature(self):
        """The one trace that TensorFlow makes, in which the open sizes are `None`."""
        key = fingerprint(self._receiver)
        if self._results.get(key) is not True and all(map(is_spec, flatten(self.input_signature))):
            self._results[key] = True
            self._trace(map_nest(_example, self.input_signature), {})

    def get_concrete_function(self, *args, **kwargs):
        if self.input_signature is not None and not args and not kwargs:
            args = self.input_signature
        args, kwargs = with_tensors(map_nest(_example, (args, kwargs)), False)
        return ConcreteFunction(self, flatten((args, kwargs)), self._trace(args, kwargs))


class ConcreteFunction:
    def __init__(self, function, inputs, outputs):
        self._function = function
        self._inputs = inputs
        self.structured_outputs = outputs

    def __call__(self, *args, **kwargs):
        """Not every version checks the arguments, and those left out were bound earlier."""
        given = flatten((args, kwargs))
        if len(given) != len(self._inputs) or not all(map(_agree, given, self._inputs)):
            return unknown()
        return with_tensors(self._function._trace(args, kwargs, False))


def _agree(left, right):
    if (
        not is_tensor(left)
        or not is_tensor(right)
        or shape_of(left) is None
        or shape_of(right) is None
    ):
        return False
    first, second = shape_of(left), shape_of(right)
    return len(first) == len(second) and not any(map(differ, first, second))


@export("tf.function", "tf1.contrib.eager.{defun,function}")
def function(func=None, input_signature=None, *others, **options):
    if func is None:
        return lambda decorated: Function(decorated, input_signature)
    return Function(func, input_signature)
