"""What `tf.train.Checkpoint` does when it saves, restores and asserts."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common import object_graphs, saved
from dryfit.libraries.common.object_graphs import Restoration
from dryfit.libraries.common.tf_saved import save_bundle
from dryfit.libraries.registry import function
from dryfit.shapes import checks
from dryfit.values import Instance, Value

_NOTHING_RESTORED = "nothing is restored, and TensorFlow does not complain"


@function("tf.internal.save_objects")
def save_objects(cx: Machine, root: Value, prefix: Value, state_file: Value = None) -> None:
    save_bundle(cx, prefix, object_graphs.snapshot(cx, root), state_file)


@function("tf.internal.restore_objects")
def restore_objects(cx: Machine, root: Instance, prefix: Value) -> None:
    restoration = object_graphs.restore(cx, root, prefix)
    if restoration.matches_nothing() and (mismatch := next(restoration.unrestored(), None)):
        mismatch.notes = [_NOTHING_RESTORED]
        checks.warn(mismatch)


@function("tf.internal.assert_restored")
def assert_restored(cx: Machine, root: Instance, prefix: Value, demand: str) -> None:
    """`demand` is "consumed", "existing" or "nontrivial", after the assertions' names."""
    restoration = Restoration(cx, root, prefix)
    if demand == "nontrivial" and not restoration.matches_nothing():
        return
    found = list(restoration.unrestored())
    if demand == "consumed" and not found:
        found = list(restoration.unused())
    if found:
        # The error replaces the warning that said the same.
        said = (found[0].message, [_NOTHING_RESTORED])
        cx.faults[:] = [f for f in cx.faults if (f.mismatch.message, f.mismatch.notes) != said]
    saved.first_of(cx, found, "object")
