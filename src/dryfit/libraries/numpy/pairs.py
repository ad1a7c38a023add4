"""Arrays of objects that are made from a list of examples, such as [image, label] pairs."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.shapes.checks import Shape, Undecided
from dryfit.sizes import Size, differ
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_items, as_runs, as_tensor
from dryfit.values.joins import join_all

_CONTENTS = "contents"


class _Contents(NamedTuple):
    """`parts` is shared by all views, and emptied by a write. A `column` is one part of them."""

    parts: list[Value]
    column: int | None = None


def _holding(shape: Shape, contents: _Contents) -> Tensor:
    return Tensor(shape, "object", extras={_CONTENTS: contents})


def array_of_objects(shape: Shape, element: Value) -> Tensor:
    """An array whose elements are all like one object."""
    return _holding(shape, _Contents([element], 0))


def rearranged(array: Tensor, shape: Shape) -> Tensor:
    """The array in another shape. If its objects are all alike, they stay known."""
    contents = (array.extras or {}).get(_CONTENTS)
    if isinstance(contents, _Contents) and contents.column is not None:
        return _holding(shape, contents)
    return array.rearranged(shape)


def held_by(array: Tensor) -> Value | None:
    """What each element of an array of objects is like, if that is known."""
    contents = (array.extras or {}).get(_CONTENTS)
    if isinstance(contents, _Contents) and contents.parts and contents.column is not None:
        return contents.parts[contents.column]
    return None


def table_of_examples(rows: Value, length: Size) -> Tensor | None:
    """NumPy stops at the second axis if the parts of an example differ in length."""
    examples = [run.sample() for run in as_runs(rows)]
    if not all(isinstance(example, (tuple, ListValue)) for example in examples):
        return None
    try:
        listed = [as_items(example) for example in examples]
        starts = [as_tensor(part).dims[:1] for part in listed[0]]
    except Undecided:
        return None
    first = starts[0] if starts else ()
    uneven = any(len(s) != len(first) or any(map(differ, s, first)) for s in starts)
    if not uneven or any(len(parts) != len(starts) for parts in listed):
        return None
    parts = [join_all(column) for column in zip(*listed, strict=True)]
    return _holding((length, len(parts)), _Contents(parts))


def with_contents(array: Tensor, key: Value, selected: Tensor) -> Value | None:
    """What a subscript of such an array holds, or `None` if that is not known."""
    contents, shape = (array.extras or {}).get(_CONTENTS), selected.shape
    keys = key if isinstance(key, tuple) else (key,)
    if not isinstance(contents, _Contents) or not contents.parts or shape is None:
        return None
    if any(part is None or part is ... for part in keys):
        return None
    if contents.column is None and len(keys) == len(array.dims):
        if not isinstance(keys[-1], int):
            return None
        contents = contents._replace(column=keys[-1])
    if shape or contents.column is None:
        return _holding(shape, contents)
    return contents.parts[contents.column]


def forget_contents(array: Tensor) -> None:
    """To know less is safe, so this needs no undo."""
    if isinstance(contents := (array.extras or {}).get(_CONTENTS), _Contents):
        contents.parts.clear()
