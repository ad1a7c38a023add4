"""What makes a softmax useless."""

from __future__ import annotations

from dryfit.shapes.checks import Mismatch, Shape, normal_axis, show, warn
from dryfit.sizes import same


def warn_of_single_unit(shape: Shape, axis: int) -> None:
    """A batch of one, or attention from one step to one step, is no mistake."""
    place = normal_axis(axis, shape)
    if place == 0 or not same(shape[place], 1) or (len(shape) > 2 and same(shape[-2], shape[-1])):
        return
    message = f"a softmax over axis {axis} of {show(shape)}, which has length 1, always gives 1"
    advice = "use a sigmoid for one unit, give each class a unit, or choose another axis"
    warn(Mismatch("single-unit-softmax", message, shape[place], advice=advice))
