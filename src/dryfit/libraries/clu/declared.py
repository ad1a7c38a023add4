"""The metrics of a collection, which its class declares as annotations."""

from __future__ import annotations

import ast

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.values import Class, DictValue, Value


@function("clu.internal.annotations_of")
def annotations_of(cx: Machine, cls: Class) -> Value:
    """Their values, evaluated where the class is being defined."""
    node = cls.place.node if cls.place else None
    fields = [line for line in getattr(node, "body", ()) if isinstance(line, ast.AnnAssign)]
    own = cx.frame
    while cx.frame.library and cx.frame.parent is not None:
        cx.frame = cx.frame.parent
    try:
        return DictValue([(ast.unparse(f.target), cx.evaluate(f.annotation)) for f in fields])
    finally:
        cx.frame = own
