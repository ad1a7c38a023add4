"""`tf.nest`, and the conversion of the nests that cross the border of a traced function."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.libraries.signatures import DType
from dryfit.libraries.tensorflow.arguments import own_dtype
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Sym
from dryfit.values import DictValue, ListValue, Record, ShapeTuple, Tensor, Unknown, Value
from dryfit.values.conversions import as_dtype, as_items, as_tensor
from dryfit.values.objects import record
from dryfit.values.structures import map_leaves


def _may_be_nest(value: Value) -> bool:
    return isinstance(value, Unknown) and not value.kind and as_dtype(value) is None


def _is_sequence(value: Value) -> bool:
    if isinstance(value, ListValue):
        return value.kind in ("list", "tuple")
    return isinstance(value, tuple) and not (
        isinstance(value, ShapeTuple) and value.kind != "tuple"
    )


def _sorted_keys(mapping: DictValue) -> list[Value]:
    keys = [key for key, _ in mapping.entries()]
    if mapping.open or not any(all(isinstance(key, cls) for key in keys) for cls in (str, int)):
        raise Undecided
    return sorted(keys, key=lambda key: (key,))


def map_together(change: Callable[[Sequence[Value]], Value], nests: Sequence[Value]) -> Value:
    """The first nest, with each leaf made from what all have there. Keys go in sorted order."""
    first = nests[0]
    if isinstance(first, DictValue) and first.kind != "set":
        keys = _sorted_keys(first)
        mappings = [nest for nest in nests if isinstance(nest, DictValue)]
        if len(mappings) < len(nests) or any(_sorted_keys(nest) != keys for nest in mappings):
            raise Undecided
        made = {key: map_together(change, [nest.get(key) for nest in mappings]) for key in keys}
        return DictValue([(key, made[key]) for key, _ in first.entries()], first.kind)
    if not _is_sequence(first):
        return change(nests)
    rows = [as_items(nest) for nest in nests if _is_sequence(nest)]
    if len(rows) < len(nests) or any(len(row) != len(rows[0]) for row in rows):
        raise Undecided
    items = [map_together(change, column) for column in zip(*rows, strict=True)]
    if isinstance(first, ListValue):
        return ListValue(items, first.kind)
    return record(first.cls, items) if isinstance(first, Record) else tuple(items)


@function("tf.nest.flatten")
def flatten(structure: Value, expand_composites: Value = False) -> ListValue:
    found: list[Value] = []
    map_together(lambda leaves: found.append(leaves[0]), [structure])
    if any(map(_may_be_nest, found)):
        raise Undecided
    return ListValue(found)


@function("tf.nest.map_structure")
def map_structure(cx: Machine, func: Value, *structure: Value, **options: Value) -> Value:
    def change(leaves: Sequence[Value]) -> Value:
        result = cx.call(func, leaves)
        return Unknown() if all(map(_may_be_nest, leaves)) else result

    if not structure:
        raise Undecided
    return map_together(change, structure)


@function("tf.nest.pack_sequence_as")
def pack_sequence_as(
    structure: Value, flat_sequence: Value, expand_composites: Value = False
) -> Value:
    items = list(as_items(flat_sequence))
    if len(items) != flatten(structure).length:
        raise Undecided
    return map_together(lambda _: items.pop(0), [structure])


@function("tf.internal.is_nest")
def is_nest(value: Value) -> bool:
    """Whether it is certainly a nest."""
    return _is_sequence(value) or (isinstance(value, DictValue) and value.kind != "set")


@function("tf.nest.is_nested")
def is_nested(seq: Value) -> bool:
    if _may_be_nest(seq):
        raise Undecided
    return is_nest(seq)


@function("tf.internal.converted")
def converted(cx: Machine, value: Value, dtype: DType = None) -> Value:
    """A number, a list or an array as one TensorFlow tensor. Anything else stays as it is."""
    if isinstance(value, Unknown) and not value.kind:
        return value
    try:
        tensor = as_tensor(value)
    except Undecided:
        return value
    if tensor.kind.startswith(("tf.", "keras.")) or tensor.node is not None:
        return value
    result = tensor.copy()
    result.kind, result.dtype = "tf.Tensor", dtype or own_dtype(tensor)
    return result if result.origin else cx.stamp(result, "tf.Tensor")


@function("tf.internal.with_tensors")
def with_tensors(cx: Machine, nest: Value, numbers: bool = True) -> Value:
    """The nest with its arrays, and perhaps its numbers, as TensorFlow tensors."""

    def convert(leaf: Value) -> Value:
        number = isinstance(leaf, (int, float, Sym)) or (
            isinstance(leaf, Unknown) and leaf.kind == "float"
        )
        return converted(cx, leaf) if isinstance(leaf, Tensor) or (numbers and number) else leaf

    return map_leaves(convert, nest)


@function("tf.internal.with_arrays")
def with_arrays(nest: Value) -> Value:
    """The nest with NumPy's arrays in place of tensors."""

    def convert(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor):
            return leaf
        if leaf.dtype == "string" and leaf.shape == ():
            return Unknown(kind="bytes", data=True)
        array = leaf.copy()
        array.kind, array.extras = "np.ndarray", None
        return array

    return map_leaves(convert, nest)
