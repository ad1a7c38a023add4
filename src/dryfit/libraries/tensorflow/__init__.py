"""TensorFlow.

A model named "tf.…" has version 2's signature, or one that both versions share. "tf1.…" is what
`tf.compat.v1` holds where that differs, or has no successor.
"""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.values.containers import read

EXCEPTIONS = ("ValueError", "InvalidArgumentError", "OpError")
# Calls that neither take nor make a tensor whose shape could be wrong.
INERT = (
    "tf.summary", "tf.logging", "tf.get_logger", "tf.config", "tf.io.gfile", "tf.gfile", "tf.app",
    "tf.flags", "tf.test", "tf.device", "tf.name_scope", "tf.ConfigProto", "tf.GPUOptions",
    "tf.random.set_seed", "tf.set_random_seed", "tf.profiler", "tf.autograph", "tf.data.Options",
    "tf.scalar_summary", "tf.histogram_summary", "tf.image_summary", "tf.merge_summary",
    "tf.merge_all_summaries", "tf.train.SummaryWriter", "tf.contrib.slim.model_analyzer",
    "tf.print", "tf.train.start_queue_runners", "tf.train.add_queue_runner", "tf.train.QueueRunner",
    "tf.train.ClusterSpec", "tf.train.Server", "tf.distribute.Server", "tf.train.write_graph",
    "tf.distribute.cluster_resolver", "tf.tpu.experimental.initialize_tpu_system", "tf.RunOptions",
    "tf.RunMetadata", "tf.saved_model.SaveOptions", "tf.saved_model.LoadOptions",
    "tf.saved_model.utils", "tf.saved_model.signature_def_utils", "tf.python.ops.resources",
    "tf.contrib.learn.RunConfig", "tf.errors", "tf.train.Coordinator",
    "tf.train.LoggingTensorHook", "tf.train.StopAtStepHook", "tf.train.replica_device_setter",
    "tf.contrib.boosted_trees.proto", "tf.random.set_random_seed", "tf.io.write_file",
    "tf.train.global_step", "tf.train.Scaffold", "tf.Summary", "tf.io.TFRecordOptions",
)  # fmt: skip

_KERAS_HOMES = (
    "keras",
    "contrib.keras.api.keras",
    "contrib.keras.python.keras",
    "contrib.keras",
    "python.keras",
)
_KERAS_PARTS = ("optimizers", "losses", "metrics", "initializers")
# Namespaces whose functions are also, or were once, directly under `tf`.
_FLATTENED = ("math", "linalg", "dtypes", "debugging")
# Modules of `tf.python.ops`, and where version 1 offers their functions.
_PRIVATE_MODULES = {
    **dict.fromkeys(("array_ops", "math_ops", "random_ops", "clip_ops", "state_ops"), ""),
    **dict.fromkeys(("variable_scope", "init_ops"), ""),
    **dict.fromkeys(("nn_ops", "nn", "embedding_ops"), "nn."),
}


def spellings(cx: Machine, path: str) -> list[str]:
    root, _, name = path.partition(".")
    version_1 = root == "tf1" or (root != "tf" and cx.profile.has("tf-version-1-names"))
    if root == "tf_slim":
        name, version_1 = f"contrib.slim.{name}".rstrip("."), True
    while name.startswith(("compat.v1.", "compat.v2.")):
        version_1, name = name.startswith("compat.v1."), name[len("compat.v1.") :]
    for home in _KERAS_HOMES:
        if name.startswith(home + "."):
            return list(cx.world.spellings("keras" + name[len(home) :]))
    module, _, last = name.removeprefix("python.ops.").partition(".")
    if name.startswith("python.ops.") and module in _PRIVATE_MODULES and last:
        name, version_1 = _PRIVATE_MODULES[module] + last, True
    first, _, rest = name.partition(".")
    names = [name, rest] if first in _FLATTENED and rest else [name]
    prefixes = ("tf1", "tf") if version_1 else ("tf", "tf1")
    found = [f"{prefix}.{spelling}" for prefix in prefixes for spelling in names]
    if first in _KERAS_PARTS and rest:
        keras = list(cx.world.spellings(f"keras.{name}"))
        return found + keras if version_1 else keras + found
    return found


def builds_graph(cx: Machine) -> bool:
    """Whether ops add to a version-1 graph, as opposed to running at once or being traced."""
    mode = read(cx.state("tensorflow").get("graph_mode"))
    return cx.profile.has("tf-graph-by-default") if mode is None else mode is True
