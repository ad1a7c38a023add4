"""Applying a stated shape: it fills in what is unknown, and is checked against what is known."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from dryfit.interpreter.names import load_name
from dryfit.interpreter.places import locate
from dryfit.shapes.checks import Mismatch, show, unknown_size
from dryfit.sizes import MERGED, OPAQUE, Origin, Place, Size, Sym, differ, kinds, traced
from dryfit.sizes.origins import NOTE, OPERATION
from dryfit.sizes.polynomial import named_symbol
from dryfit.source.stated import ANY_AXES, Stated
from dryfit.values import Instance, Tensor, Unknown, Value
from dryfit.values.objects import Scope
from dryfit.values.tensors import OpenAxes

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

# The cell in which a call, or a module for its comments, keeps the sizes of named axes.
_NAMES = "<axis>"
_OPERATORS: dict[type[ast.operator], Callable[[Size, Size], Size]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.FloorDiv: lambda a, b: unknown_size() if b == 0 else a // b,
}


def apply_to_parameters(cx: Machine, spec: ast.arguments, scope: Scope) -> None:
    """Known arguments come first, since they give the named axes their sizes."""
    marked = [p for p in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs) if "stated" in vars(p)]
    for parameter in sorted(marked, key=lambda p: not isinstance(scope.cells[p.arg], Tensor)):
        value = apply(cx, vars(parameter)["stated"], scope.cells[parameter.arg])
        scope.cells.put(parameter.arg, value)


def apply(cx: Machine, stated: Stated, value: Value) -> Value:
    place = locate(cx, stated.node)
    if isinstance(value, Tensor) and value.shape is not None:
        return _checked(cx, stated, value)
    if isinstance(value, Tensor):
        if value.node is not None:
            return value
        kind = value.kind
    elif isinstance(value, Unknown) and not value.kind:
        array = None if stated.array is None else cx.evaluate(stated.array)
        cx.here = place or cx.here
        maker = array.cls if isinstance(array, Instance) else array or value
        kind = cx.world.tensor_kind(getattr(maker, "name", ""))
    else:
        return value
    return stated_tensor(cx, stated, kind)


def stated_tensor(cx: Machine, stated: Stated, kind: str) -> Tensor:
    sizes = {index: _size(cx, stated, axis, None) for index, axis in _indexed(stated)}
    if ANY_AXES in stated.axes:
        tensor = Tensor(None, stated.dtype, kind=kind, axes=OpenAxes(sizes))
    else:
        tensor = Tensor(list(sizes.values()), stated.dtype, kind=kind)
    tensor.origin = Origin(OPERATION, cx.here, (), "", tensor.shape)
    return tensor


def _indexed(stated: Stated) -> list[tuple[int, str]]:
    """The axes with their positions. Those after `...` count from the end."""
    axes = stated.axes
    gap = axes.index(ANY_AXES) if ANY_AXES in axes else len(axes)
    return [(i if i < gap else i - len(axes), axis) for i, axis in enumerate(axes) if i != gap]


def _checked(cx: Machine, stated: Stated, tensor: Tensor) -> Tensor:
    shape, wanted = list(tensor.dims), _indexed(stated)
    culprits: tuple[Size, ...] | None = None
    if len(shape) < len(wanted) or (len(shape) > len(wanted) and ANY_AXES not in stated.axes):
        culprits = ()
    for index, axis in wanted if culprits is None else ():
        size = _size(cx, stated, axis, shape[index])
        if differ(size, shape[index]):
            culprits = (shape[index], size)
            break
        if isinstance(shape[index], Sym) and kinds(shape[index]) <= {OPAQUE, MERGED}:
            shape[index] = size
    if culprits is not None:
        message = f"the stated shape is {show(stated.axes)}, but this is {show(tensor.dims)}"
        message += f": {culprits[0]} is not {culprits[1]}" if culprits else ""
        mismatch = Mismatch("shape-assertion", message, *culprits, raises="TypeError")
        (cx.fail if stated.enforced else cx.warn)(mismatch, [tensor])
        return tensor
    if tensor.node is not None or tuple(shape) == tensor.dims:
        return tensor
    refined = Tensor(shape, tensor.dtype, top=tensor.top, kind=tensor.kind)
    refined.origin = tensor.origin
    return refined


def _size(cx: Machine, stated: Stated, axis: str, actual: Size | None) -> Size:
    """The size that an axis stands for. A name that is new takes the `actual` size, if there is one."""
    try:
        tree = ast.parse(axis, mode="eval").body
    except (SyntaxError, ValueError):
        tree = ast.Name("_")
    if isinstance(tree, ast.Name) and tree.id == "_":
        return unknown_size(1) if actual is None else actual
    size = _value(cx, stated, tree, actual)
    if size is actual or getattr(size, "origin", None) is not None:
        return size
    place = Place(cx.here.path, stated.node)
    return traced(
        size, Origin(NOTE, place, (), f"the shape is stated as {show(stated.axes)}", size)
    )


def _value(cx: Machine, stated: Stated, node: ast.expr, actual: Size | None = None) -> Size:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        operands = (_value(cx, stated, part) for part in (node.left, node.right))
        return _OPERATORS[type(node.op)](*operands)
    if stated.array is None and isinstance(found := _variable(cx, node), (int, Sym)):
        return found
    cells = cx.frame.module.cells if stated.array is None else cx.frame.scope.cells
    name = ast.unparse(node)
    if not isinstance(cells.get(_NAMES + name), (int, Sym)):
        cells.put(_NAMES + name, named_symbol(name) if actual is None else actual)
    size: Size = cells[_NAMES + name]
    return size


def _variable(cx: Machine, node: ast.expr) -> Value:
    if isinstance(node, ast.Attribute):
        return cx.get_attribute(_variable(cx, node.value), node.attr)
    if not isinstance(node, ast.Name):
        return Unknown()
    scope: Scope | None = cx.frame.scope
    while scope is not None and node.id not in scope.cells:
        scope = scope.parent
    defined = scope is not None or node.id in cx.frame.module.cells
    return load_name(cx, node.id) if defined else Unknown()
