"""Whether what a policy chooses is an action of its environment."""

from __future__ import annotations

from dryfit.libraries.common.labels import label_top
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch
from dryfit.sizes import Size, at_most
from dryfit.values import Value


@function("gym.internal.require_action")
def require_action(action: Value, count: Size) -> None:
    last = label_top(action)
    if last is not None and at_most(count, last):
        message = f"the action is drawn from {last + 1} choices, but the environment has {count}"
        advice = "give the policy `env.action_space.n` outputs"
        raises = "AssertionError IndexError"
        raise Mismatch("label-range", message, last, count, advice=advice, raises=raises)
