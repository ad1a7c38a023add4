"""`tf.TensorArray`. One element stands for all that were written."""

from dryfit.intrinsics import (
    axis_of,
    differ,
    either,
    export,
    fault,
    flatten,
    is_symbolic,
    is_tensor,
    is_unknown,
    shape_of,
    show,
    tensor,
)
from tf.internal import any_row, converted, some_element, some_rows, stack_of

from dryfit.libraries.tensorflow.prelude.tracing import in_graph, shapes_are_static


def arrays_in(nest):
    return [
        leaf for leaf in flatten(nest) if not is_unknown(leaf) and isinstance(leaf, TensorArray)
    ]


@export("tf.TensorArray")
class TensorArray:
    """Writing returns the array itself, which so keeps its identity through loops and branches."""

    def __init__(
        self,
        dtype,
        size=None,
        dynamic_size=None,
        clear_after_read=None,
        tensor_array_name=None,
        handle=None,
        flow=None,
        infer_shape=True,
        element_shape=None,
        colocate_with_first_write_call=True,
        name=None,
    ):
        self.dtype = dtype
        self._size = size if dynamic_size is None or dynamic_size is False else None
        self._alike = infer_shape is True
        self._element = tensor(element_shape, dtype)

    def write(self, index, value, name=None):
        value = converted(value, self.dtype)
        if not is_tensor(value):
            value = tensor(None, self.dtype)
        before, shape = shape_of(self._element), shape_of(value)
        if before is None or is_symbolic(value, self._element):
            self._element = value if self._alike else tensor(None, self.dtype)
            return self
        if shape is not None and self._alike and shapes_are_static():
            _require_alike(before, shape, value)
        self._element = either(self._element, value)
        return self

    def unstack(self, value, name=None):
        return self.write(0, any_row(value))

    def scatter(self, indices, value, name=None):
        return self.unstack(value)

    def read(self, index, name=None):
        return some_element(self._element)

    def stack(self, name=None):
        if self._size is None:
            return some_rows(self._element, True)
        return stack_of(self._element, self._size)

    def gather(self, indices, name=None):
        return stack_of(self._element, axis_of(indices, 0))

    def concat(self, name=None):
        return some_rows(self._element, False)

    def size(self, name=None):
        return tensor((), "int32") if self._size is None else converted(self._size)

    def identity(self):
        return self

    def mark_used(self):
        pass

    def close(self, name=None):
        pass


def _require_alike(before, shape, value):
    # A graph may see None for the rows of a batch, and then lets them differ.
    start = 1 if in_graph() else 0
    if len(before) != len(shape) or any(map(differ, before[start:], shape[start:])):
        fault(
            "loop-shape",
            f"this TensorArray holds elements of shape {show(before)}, but is given {show(shape)}",
            value,
            advice="write elements of one shape, or create it with `infer_shape=False`",
        )
