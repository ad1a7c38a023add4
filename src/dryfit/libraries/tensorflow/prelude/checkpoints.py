"""Checkpoints of objects: `tf.train.Checkpoint` and its manager."""

from dryfit.intrinsics import export, is_unknown, path_text, unknown
from tf.internal import (
    assert_restored,
    builds_graph,
    is_text,
    numbered_prefix,
    restore_objects,
    save_objects,
)
from tf.train import latest_checkpoint


class LoadStatus:
    def __init__(self, root, prefix):
        self._root, self._prefix = root, prefix

    def _assert(self, demand):
        if self._prefix is not None:
            assert_restored(self._root, self._prefix, demand)
        return self

    def assert_consumed(self):
        return self._assert("consumed")

    def assert_existing_objects_matched(self):
        return self._assert("existing")

    def assert_nontrivial_match(self):
        return self._assert("nontrivial")

    def expect_partial(self):
        return self

    def run_restore_ops(self, session=None):
        if self._prefix is not None:
            restore_objects(self._root, self._prefix)

    def initialize_or_restore(self, session=None):
        self.run_restore_ops(session)


@export("tf.train.Checkpoint", "tf1.contrib.eager.Checkpoint")
class Checkpoint:
    def __init__(self, root=None, **kwargs):
        for name, value in kwargs.items():
            setattr(self, name, value)
        # A root's children are merged with the keywords', which is not followed.
        self._root = root if root is None or not kwargs else unknown()

    def _target(self):
        return self if self._root is None else self._root

    def _write(self, prefix, state_file):
        save_objects(self._target(), prefix, state_file)
        return prefix

    def write(self, file_prefix, *options, **more):
        return self._write(file_prefix, None)

    def save(self, file_prefix, *options, **more):
        # The count of saves is itself restored, so only a run knows it.
        return self._write(numbered_prefix(file_prefix, unknown()), "checkpoint")

    def restore(self, save_path, options=None):
        status = LoadStatus(self._target(), save_path)
        if not builds_graph():
            status.run_restore_ops()
        return status

    def read(self, save_path, options=None):
        return self.restore(save_path)


@export("tf.train.CheckpointManager", "tf1.contrib.checkpoint.CheckpointManager")
class CheckpointManager:
    def __init__(
        self,
        checkpoint,
        directory,
        max_to_keep=None,
        keep_checkpoint_every_n_hours=None,
        checkpoint_name="ckpt",
        *options,
        **more,
    ):
        self.checkpoint, self.directory = checkpoint, directory
        self.latest_checkpoint = latest_checkpoint(directory)
        folder = path_text(directory)
        is_known = is_text(folder, checkpoint_name)
        self._prefix = folder + "/" + checkpoint_name if is_known else unknown("str")

    def save(self, checkpoint_number=None, *options, **more):
        number = unknown() if checkpoint_number is None else checkpoint_number
        prefix = self.latest_checkpoint = numbered_prefix(self._prefix, number)
        if is_unknown(self.checkpoint):
            save_objects(self.checkpoint, prefix, "checkpoint")
        else:
            self.checkpoint._write(prefix, "checkpoint")
        return prefix

    def restore_or_initialize(self):
        self.checkpoint.restore(self.latest_checkpoint)
        return self.latest_checkpoint
