"""Built-in functions that are loops."""

from dryfit.intrinsics import export


@export("iterator.__counted__")
def counted(iterable, number):
    """`enumerate` of a generator, which must run in step with its consumer."""
    for item in iterable:
        yield number, item
        number += 1


@export("builtins.map")
def map_items(function, *iterables):
    return iter([function(*items) for items in zip(*iterables, strict=False)])


@export("builtins.filter")
def filter_items(function, iterable):
    return iter([item for item in iterable if (item if function is None else function(item))])


@export("builtins.sum")
def add_up(iterable, start=0):
    for item in iterable:
        start = start + item
    return start


@export("builtins.reduce")
def fold(function, iterable, *initial):
    items = [*initial, *iterable]
    result = items[0]
    for item in items[1:]:
        result = function(result, item)
    return result
