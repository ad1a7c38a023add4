"""What a gradient tape computes, and the variables that a module holds."""

from __future__ import annotations

from collections.abc import Iterator

from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, Undecided, require_equal, require_rank
from dryfit.values import DictValue, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import is_open, read
from dryfit.values.conversions import as_items, as_tensor
from dryfit.values.structures import map_leaves


@op("tf.internal.slopes")
def slopes(target: Value, sources: Value, jacobian: bool = False) -> Value:
    """A gradient for each source. A Jacobian has the target's axes in front."""

    def slope(source: Value) -> Value:
        if not isinstance(source, (Tensor, Instance)):
            return Unknown()
        tensor = as_tensor(source)
        if not jacobian:
            return tensor.like()
        return Tensor((*as_tensor(target).dims, *tensor.dims), tensor.dtype)

    return map_leaves(slope, sources)


@op("tf.internal.batch_jacobian")
def batch_jacobian(target: Tensor, source: Tensor) -> Tensor:
    require_rank(target.dims, 2, None, "the target")
    require_rank(source.dims, 2, None, "the source")
    rows = require_equal(
        target.dims[0],
        source.dims[0],
        lambda a, b: Mismatch("shape-mismatch", f"the target has {a} rows, the source {b}", a, b),
    )
    return Tensor((rows, *target.dims[1:], *source.dims[1:]), source.dtype)


def _held(value: Value) -> Iterator[Value]:
    if isinstance(value, DictValue):
        if value.open:
            raise Undecided
        for _, item in sorted(value.entries(), key=lambda entry: str(entry[0])):
            yield from _held(item)
    elif isinstance(value, tuple) or (isinstance(value, ListValue) and value.kind != "range"):
        for item in as_items(value):
            yield from _held(item)
    elif type(value) is Unknown and not value.kind:
        raise Undecided
    else:
        yield value


@function("tf.internal.module_members")
def module_members(module: Instance, base: Value) -> tuple[ListValue, ListValue]:
    """The variables and the submodules: by attribute name, a module's own before its children's."""
    variables: list[Value] = []
    modules: list[Instance] = []

    def visit(owner: Instance) -> None:
        if is_open(owner.cells):
            raise Undecided
        children = []
        for name in sorted(map(str, owner.cells)):
            for item in _held(read(owner.cells[name])):
                if isinstance(item, Tensor) and item.kind == "tf.Variable":
                    if item not in variables:
                        variables.append(item)
                elif isinstance(item, Instance) and base in item.cls.mro:
                    if item not in (module, *modules):
                        modules.append(item)
                        children.append(item)
                elif isinstance(item, Instance) and not item.cls.complete:
                    if "python_function" not in item.cells:
                        raise Undecided  # whether a Keras layer counts differs between versions
        for child in children:
            visit(child)

    visit(module)
    return ListValue(variables), ListValue(modules)
