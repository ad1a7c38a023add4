"""Concrete integers that remember their origin through arithmetic."""

from __future__ import annotations

from collections.abc import Callable

from dryfit.sizes.origins import Origin, derived


def _tracking(
    operation: Callable[[int, int], int], neutral: int | None = None
) -> Callable[[Int, int], int]:
    def method(self: Int, other: int) -> int:
        if not isinstance(other, int):
            return NotImplemented
        if other == neutral:
            return self
        result = Int(operation(self, other))
        result.origin = derived(self, other)
        return result

    return method


class Int(int):
    """An `int` in every respect; the origin takes no part in equality."""

    origin: Origin | None = None

    __add__ = __radd__ = _tracking(int.__add__, 0)
    __mul__ = __rmul__ = _tracking(int.__mul__, 1)
    __sub__ = _tracking(int.__sub__, 0)
    __rsub__ = _tracking(int.__rsub__)
    __floordiv__ = _tracking(int.__floordiv__, 1)
    __rfloordiv__ = _tracking(int.__rfloordiv__)
    __mod__ = _tracking(int.__mod__)
    __rmod__ = _tracking(int.__rmod__)

    def __neg__(self) -> int:
        result = Int(int.__neg__(self))
        result.origin = self.origin
        return result
