"""Abstract values, the heap that holds them, and how they are merged."""

from dryfit.values.containers import DictValue, ListValue, Run, Runs
from dryfit.values.heap import HEAP, MISSING, Cells
from dryfit.values.objects import (
    Bound,
    Class,
    Descriptor,
    Function,
    Generator,
    Instance,
    Module,
    Native,
    Record,
)
from dryfit.values.scalars import External, Unknown, Value, unknown_number, unknown_text
from dryfit.values.tensors import Node, OpenShape, ShapeTuple, Tensor

__all__ = [
    "HEAP", "MISSING",
    "Bound", "Cells", "Class", "Descriptor", "DictValue", "External", "Function", "Generator",
    "Instance", "ListValue", "Module", "Native", "Node", "OpenShape", "Record", "Run", "Runs",
    "ShapeTuple", "Tensor", "Unknown", "Value", "unknown_number", "unknown_text",
]  # fmt: skip
