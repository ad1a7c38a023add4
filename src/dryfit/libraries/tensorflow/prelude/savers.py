"""Version 1's `Saver`, and the functions that read a checkpoint by its variables' names."""

from dryfit.intrinsics import (
    export,
    in_fragment,
    is_unknown,
    path_text,
    tensor,
    unknown,
)
from tf.internal import (
    assigned_variables,
    checkpoint_prefix,
    holds_checkpoint,
    is_text,
    lacks_only_slots,
    numbered_prefix,
    restore_named,
    save_named,
    stored_dtype,
    stored_shapes,
)
from tf.train import latest_checkpoint

from dryfit.libraries.tensorflow.prelude.exports import read_graph, write_graph
from dryfit.libraries.tensorflow.prelude.graph import default_graph, has_resources
from dryfit.libraries.tensorflow.prelude.variables import global_variables, names_are_sure


def _frozen(var_list):
    """A copy of a `var_list`, as far as its names are known."""
    if var_list is None:
        var_list = global_variables()
    if lacks_only_slots(var_list) and not in_fragment():
        return var_list
    if is_unknown(var_list) or in_fragment():
        return unknown()
    if isinstance(var_list, dict):
        return dict(var_list)
    return list(var_list) if names_are_sure() else unknown()


@export("tf1.train.Saver")
class Saver:
    def __init__(self, var_list=None, reshape=False, *options, defer_build=False, **more):
        self._variables = _frozen(var_list)
        self._reshape = reshape
        self._pads = more.get("pad_step_number", False)
        if defer_build is not False or more.get("saver_def") is not None:
            self._variables = unknown()

    def save(
        self,
        sess,
        save_path,
        global_step=None,
        latest_filename=None,
        meta_graph_suffix="meta",
        write_meta_graph=True,
        write_state=True,
        **options,
    ):
        if global_step is not None and self._pads is not False:
            global_step = unknown()
        prefix = numbered_prefix(save_path, global_step)
        state_file = None if write_state is False else latest_filename or "checkpoint"
        save_named(prefix, self._variables, state_file)
        if write_meta_graph is not False and meta_graph_suffix == "meta":
            write_graph(prefix)
        return prefix

    def restore(self, sess, save_path):
        restore_named(save_path, self._variables, self._reshape, False, has_resources())


@export("tf1.train.import_meta_graph")
def import_meta_graph(meta_graph_or_file, clear_devices=False, import_scope=None, **options):
    """Variables and placeholders come back with their shapes. Other tensors are unknown."""
    read_graph(meta_graph_or_file if import_scope is None and not options else None)
    return Saver(unknown())


def resume_from(folder, saves=True):
    """What managed sessions and estimators do: restore a folder's latest checkpoint, and add one."""
    folder = path_text(folder)
    if folder is None:
        return
    saver = Saver()
    if holds_checkpoint(folder):
        saver.restore(None, latest_checkpoint(folder))
    if saves:
        saver.save(None, folder + "/model.ckpt", unknown())


class CheckpointState:
    def __init__(self, latest):
        self.model_checkpoint_path = latest


@export("tf.train.get_checkpoint_state")
def get_checkpoint_state(checkpoint_dir, latest_filename=None):
    latest = latest_checkpoint(checkpoint_dir, latest_filename)
    return unknown() if is_unknown(latest) else CheckpointState(latest)


@export("tf1.{train,python.pywrap_tensorflow,pywrap_tensorflow}.NewCheckpointReader")
class CheckpointReader:
    def __init__(self, filepattern):
        self._prefix = filepattern
        self._shapes = stored_shapes(filepattern)

    def get_variable_to_shape_map(self):
        return stored_shapes(self._prefix)

    def has_tensor(self, tensor_str):
        return tensor_str in self._shapes

    def get_tensor(self, tensor_str):
        if is_unknown(self._shapes) or not is_text(tensor_str):
            return unknown()
        dtype = stored_dtype(self._prefix, tensor_str)
        if dtype == "string":
            return unknown()
        return tensor(self._shapes[tensor_str], dtype, "np.ndarray")


@export("tf.train.load_checkpoint", "tf1.contrib.framework.load_checkpoint")
def load_checkpoint(ckpt_dir_or_file):
    return CheckpointReader(checkpoint_prefix(ckpt_dir_or_file))


@export("tf.train.list_variables", "tf1.contrib.framework.list_variables")
def list_variables(ckpt_dir_or_file):
    shapes = stored_shapes(checkpoint_prefix(ckpt_dir_or_file))
    return shapes if is_unknown(shapes) else list(shapes.items())


@export("tf.train.load_variable", "tf1.contrib.framework.load_variable")
def load_variable(ckpt_dir_or_file, name):
    if is_text(name) and name.endswith(":0"):
        name = name[:-2]
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name)


@export("tf1.{train,contrib.framework}.init_from_checkpoint")
def init_from_checkpoint(ckpt_dir_or_file, assignment_map):
    # Only the variables of `get_variable` can be named.
    shared = default_graph()._shared if names_are_sure() else unknown()
    variables = assigned_variables(assignment_map, shared)
    restore_named(checkpoint_prefix(ckpt_dir_or_file), variables, False, False, has_resources())


@export("tf1.contrib.{slim,framework}.assign_from_checkpoint_fn")
def assign_from_checkpoint_fn(
    model_path, var_list, ignore_missing_vars=False, reshape_variables=False
):
    variables = _frozen(var_list)

    def restore(session):
        restore_named(model_path, variables, reshape_variables, ignore_missing_vars)

    return restore


@export("tf1.contrib.{slim,framework}.get_variables_to_restore")
def get_variables_to_restore(include=None, exclude=None):
    found = []
    for scope in [None] if include is None else include:
        found = found + global_variables(scope)
    for scope in exclude or ():
        excluded = global_variables(scope)
        if is_unknown(found) or is_unknown(excluded):
            return unknown()
        names = [variable.name for variable in excluded]
        found = [variable for variable in found if variable.name not in names]
    return found
