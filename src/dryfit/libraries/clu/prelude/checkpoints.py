"""Restoring a state, which keeps its structure and may get other shapes."""

from dryfit.intrinsics import export, unknown
from flax.serialization import from_state_dict


@export("clu.checkpoint.{Checkpoint,MultihostCheckpoint}")
class Checkpoint:
    def __init__(self, *settings, **options):
        pass

    def restore(self, state, checkpoint=None):
        return from_state_dict(state, unknown())

    restore_or_initialize = restore

    def save(self, state):
        return unknown("str")
