"""Live objects as abstract values. Only types, shapes and plain data are read."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from dryfit.interpreter import Machine
from dryfit.shapes.checks import show
from dryfit.sizes import Origin, Place, Sym, simplify, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import (
    MISSING,
    DictValue,
    Instance,
    ListValue,
    Run,
    Runs,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.dtypes import dtype_named
from dryfit.values.host import from_host

# A module, its class of tensors, and the kind that models them.
_TENSORS = (
    ("torch", "Tensor", "torch.Tensor"),
    ("jax", "Array", "jax.Array"),
    ("tensorflow", "Variable", "tf.Variable"),
    ("tensorflow.python.framework.ops", "EagerTensor", "tf.Tensor"),
)
_PLAIN = (type(None), bool, int, float, str)
_MOST_ITEMS = 256
_DEEPEST = 3


def _is_a(found: object, module: str, name: str) -> bool:
    """A library that the session has not imported has no objects in it."""
    return issubclass(type(found), getattr(sys.modules.get(module), name, ()))


def _tensor_facts(found: Any) -> tuple[str, tuple[int, ...], str] | None:
    """The kind, the shape and the dtype of an ordinary dense tensor."""
    kinds = [kind for module, name, kind in _TENSORS if _is_a(found, module, name)]
    # Subclasses of an array, such as a matrix, have rules of their own.
    if _is_a(found, "numpy", "ndarray") and type(found).__name__ in ("ndarray", "memmap"):
        kinds = ["np.ndarray"]
    try:
        dtype = kinds and dtype_named(getattr(found.dtype, "name", str(found.dtype).split(".")[-1]))
        return (kinds[0], tuple(map(int, found.shape)), dtype) if dtype else None
    except (RuntimeError, TypeError, ValueError):  # it is lazy or ragged, and has no shape to give
        return None


def is_fixed(found: object) -> bool:
    """Whether what dryfit reads of an object is as it was when the object was made."""
    return type(found) in _PLAIN or _tensor_facts(found) is not None


class Reader:
    """Reads the variable of one name. `place` is where its sizes are said to come from."""

    def __init__(self, cx: Machine, name: str, place: Place | None) -> None:
        self.cx, self.name, self.place = cx, name, place

    def value(self, found: Any, followed: Value = MISSING, depth: int = _DEEPEST) -> Value:
        """What was `followed` from the session's code is kept where it agrees: it knows its origins."""
        if _is_a(found, "numpy", "generic"):
            found = found.item()
        if type(found) in _PLAIN:
            agrees = isinstance(followed, type(found)) and followed == found
            return followed if agrees else from_host(found, self._origin(f"{found!r:.40}", found))
        if (facts := _tensor_facts(found)) is not None:
            kind, shape, dtype = facts
            if isinstance(followed, Tensor) and _settled(followed.shape) == shape:
                return followed
            return self._tensor(shape, dtype, kind)
        if type(found) in (tuple, list, dict) and depth:
            return self._container(found, followed, depth - 1)
        if _is_a(found, "pandas", "DataFrame") or _is_a(found, "pandas", "Series"):
            return self._table(found, followed)
        if followed is MISSING and isinstance(found, ModuleType) and "._" not in found.__name__:
            return self.cx.world.resolve(found.__name__)
        return Unknown(self.name) if _contradicts(followed, found) else followed

    def _origin(self, text: str, value: object) -> Origin:
        return Origin(NOTE, self.place, (), f"`{self.name}` holds {text} in this session", value)

    def _tensor(self, shape: tuple[int, ...], dtype: str | None, kind: str) -> Tensor:
        origin = self._origin(f"shape {show(shape)}", shape)
        tensor = Tensor([traced(size, origin) for size in shape], dtype, kind=kind)
        tensor.origin = origin
        return tensor

    def _container(self, found: Any, followed: Value, depth: int) -> Value:
        if isinstance(found, dict):
            if len(found) > _MOST_ITEMS or any(type(key) not in (int, str) for key in found):
                return followed if isinstance(followed, DictValue) else Unknown(self.name)
            known = dict(followed.entries()) if isinstance(followed, DictValue) else {}
            return DictValue(
                [(k, self.value(v, known.get(k, MISSING), depth)) for k, v in found.items()]
            )
        if len(found) > _MOST_ITEMS:
            return _unknown_items(len(found), type(found).__name__)
        before = followed.items if isinstance(followed, ListValue) else followed
        if not isinstance(before, tuple) or len(before) != len(found):
            before = (MISSING,) * len(found)
        items = [self.value(item, old, depth) for item, old in zip(found, before, strict=True)]
        return tuple(items) if isinstance(found, tuple) else ListValue(items)

    def _table(self, found: Any, followed: Value) -> Value:
        cx, shape = self.cx, tuple(found.shape)
        if (
            isinstance(followed, Instance)
            and _settled(cx.get_attribute(followed, "shape")) == shape
        ):
            return followed
        keywords: dict[str, Value] = {"index": self._tensor(shape[:1], None, "np.ndarray")}
        if len(shape) == 2:
            names = list(found.columns)
            plain = all(type(name) in (int, str) for name in names)
            keywords["columns"] = ListValue(names) if plain else Unknown()
        maker = cx.world.resolve("pandas.DataFrame" if len(shape) == 2 else "pandas.Series")
        return cx.call(maker, [self._tensor(shape, None, "np.ndarray")], keywords)


def _unknown_items(length: int, kind: str = "list") -> ListValue:
    return ListValue(Runs([Run(length, Unknown(data=True))]), kind)


def _settled(shape: object) -> tuple[object, ...] | None:
    if not isinstance(shape, tuple):
        return None
    return tuple([simplify(size) if isinstance(size, Sym) else size for size in shape])


def _contradicts(followed: Value, found: object) -> bool:
    """Whether code that was not seen has put another kind of object under the name."""
    if isinstance(followed, Instance) and not followed.cls.module.library:
        return followed.cls.name not in [cls.__name__ for cls in type(found).__mro__]
    return followed is MISSING or isinstance(followed, _PLAIN)
