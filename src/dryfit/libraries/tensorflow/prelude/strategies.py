"""`tf.distribute`: how many replicas there are, and running a step on each one's share."""

import tensorflow as tf
from dryfit.intrinsics import (
    assumed,
    export,
    fault,
    flatten,
    is_constant,
    is_tensor,
    is_unknown,
    map_nest,
    new_size,
    on_replica,
    option,
    require_equal,
    shape_of,
    shares_of,
    show,
    supposing,
    tensor,
    unknown,
)
from tf.internal import alike, all_reduce, dealt_stream, map_stream

from dryfit.libraries.tensorflow.prelude.datasets import Dataset, as_dataset

# "CPU" and "GPU" hold the number of logical devices of each physical one that was configured.
STATE = {"strategy": None, "replica": None, "CPU": {}, "GPU": {}}
MOST_REPLICAS = 64


class PerReplica:
    def __init__(self, values):
        self.values = tuple(values)


def _is_spread(value):
    return not is_unknown(value) and isinstance(value, PerReplica)


def _select(nest, index):
    if not any(_is_spread(leaf) for leaf in flatten(nest)):
        return nest
    return map_nest(lambda leaf: leaf.values[index] if _is_spread(leaf) else leaf, nest)


def _regroup(nests):
    """One nest of per-replica values, from a nest for each replica."""
    columns = [flatten(nest) for nest in nests]
    if len(nests) == 1:
        return nests[0]
    if any(is_unknown(nest) for nest in nests) and not all(is_unknown(nest) for nest in nests):
        return unknown()
    if any(len(column) != len(columns[0]) for column in columns):
        return unknown()
    rows = iter(list(zip(*columns, strict=True)))

    def together(leaf):
        values = next(rows)
        return PerReplica(values) if is_tensor(leaf) else leaf

    return map_nest(together, nests[0])


def _distribute(dataset, regroup):
    static = map_nest(lambda leaf: unknown(), dataset._static)
    return Dataset(map_stream(dataset._stream, regroup), static, dataset._counted)


class Scope:
    def __init__(self, strategy):
        self.strategy = strategy

    def __enter__(self):
        self.outer, STATE["strategy"] = STATE["strategy"], self.strategy
        return self.strategy

    def __exit__(self, *exception):
        STATE["strategy"] = self.outer
        return False


@export("tf.distribute.{ReplicaContext,ValueContext}")
class ReplicaContext:
    def __init__(self, strategy):
        self.strategy = strategy
        self.num_replicas_in_sync = strategy.num_replicas_in_sync
        self.replica_id_in_sync_group = tensor((), "int32")

    def all_reduce(self, reduce_op, value, options=None):
        return map_nest(all_reduce, value)

    def all_gather(self, value, axis, options=None):
        def gathered(leaf):
            shape = shape_of(leaf)
            if shape is None or not is_constant(axis) or not 0 <= axis < len(shape):
                return unknown()
            return tensor((*shape[:axis], new_size("data"), *shape[axis + 1 :]), leaf.dtype)

        return map_nest(gathered, value)


@export("tf.distribute.InputContext")
class InputContext:
    def __init__(self, num_input_pipelines=1, input_pipeline_id=0, num_replicas_in_sync=1):
        self.num_input_pipelines = num_input_pipelines
        self.input_pipeline_id = input_pipeline_id
        self.num_replicas_in_sync = num_replicas_in_sync

    def get_per_replica_batch_size(self, global_batch_size):
        replicas = self.num_replicas_in_sync
        message = f"a batch of {global_batch_size} cannot be split evenly over {replicas} replicas"
        require_equal(global_batch_size % replicas, 0, "split-size", message, global_batch_size)
        return global_batch_size // replicas


@export("tf.distribute.Strategy")
class Strategy:
    """`_guess` is what had to be assumed about the number of replicas, or `None`."""

    _guess = None
    num_replicas_in_sync = 1

    def _use(self, count, likely=2):
        """Take the program's number of devices, else the user's, else a likely one."""
        if count is None or not is_constant(count) or not 0 < count <= MOST_REPLICAS:
            count = option("devices")
        if count is None:
            self._guess = f"the strategy has {likely} replicas; say how many with --devices"
            count = assumed(likely, self._guess)
        self.num_replicas_in_sync = count

    def scope(self):
        return Scope(self)

    def experimental_distribute_dataset(self, dataset, options=None):
        count = self.num_replicas_in_sync
        if count == 1:
            return dataset
        return _distribute(as_dataset(dataset), lambda batch: _regroup(shares_of(batch, count)))

    def distribute_datasets_from_function(self, dataset_fn, options=None):
        """Each replica takes a batch of its own. When they run out, the others get no rows."""
        count = self.num_replicas_in_sync
        dataset = as_dataset(dataset_fn(InputContext(1, 0, count)))
        if count == 1:
            return dataset
        return _distribute(Dataset(dealt_stream(dataset._stream, count), dataset._static), _regroup)

    experimental_distribute_datasets_from_function = distribute_datasets_from_function

    def experimental_distribute_values_from_function(self, value_fn):
        return _regroup([value_fn(ReplicaContext(self)) for _ in range(self.num_replicas_in_sync)])

    def _each(self, step, shares):
        """A step's result for each share. Replicas with alike shares are followed once."""
        outer = STATE["strategy"], STATE["replica"]
        STATE["strategy"], STATE["replica"] = self, ReplicaContext(self)
        results = []

        def run_all():
            for index, share in enumerate(shares):
                again = index > 0 and alike(shares[index - 1], share)
                results.append(results[-1] if again else step(share))

        try:
            run_all() if self._guess is None else supposing(self._guess, run_all)
        finally:
            STATE["strategy"], STATE["replica"] = outer
        return results

    def run(self, fn, args=(), kwargs=None, options=None):
        given = (args, {} if kwargs is None else kwargs)
        shares = [_select(given, index) for index in range(self.num_replicas_in_sync)]
        return _regroup(self._each(lambda s: on_replica(lambda: fn(*s[0], **s[1])), shares))

    experimental_run_v2 = run

    def _checked(self, action):
        return action() if self._guess is None else supposing(self._guess, action)

    def reduce(self, reduce_op, value, axis=None):
        return self._checked(lambda: map_nest(lambda leaf: _reduce(leaf, axis), value))

    def gather(self, value, axis):
        def gathered(leaf):
            return tf.concat(list(leaf.values), axis) if _is_spread(leaf) else leaf

        return self._checked(lambda: map_nest(gathered, value))

    def experimental_local_results(self, value):
        if is_unknown(value):
            return unknown()
        if not any(_is_spread(leaf) for leaf in flatten(value)):
            return (value,)
        if not _is_spread(value):
            return unknown()
        return value.values

    unwrap = experimental_local_results


def _reduce(value, axis):
    if is_unknown(value):
        return value
    parts = value.values if _is_spread(value) else (value,)
    if axis is not None:
        parts = [tf.reduce_sum(part, axis) for part in parts]
    first = shape_of(parts[0])
    for part in parts[1:]:
        shape = shape_of(part)
        if first is None or shape is None:
            return unknown()
        message = f"values of the shapes {show(first)} and {show(shape)} cannot be added up"
        advice = "reduce along the batch too, with axis=0"
        if len(first) != len(shape):
            fault("shape-mismatch", message, parts[0], part, advice=advice)
        for mine, theirs in zip(first, shape, strict=True):
            require_equal(mine, theirs, "shape-mismatch", message, advice=advice)
    return all_reduce(parts[0])


def _logical_gpus():
    return sum(STATE["GPU"].values()) if STATE["GPU"] else None


@export("tf.distribute.MirroredStrategy", "tf.contrib.distribute.MirroredStrategy")
class MirroredStrategy(Strategy):
    def __init__(self, devices=None, cross_device_ops=None, num_gpus=None, **options):
        if devices is not None:
            self._use(None if is_unknown(devices) else len(devices))
        else:
            self._use(_logical_gpus() if num_gpus is None else num_gpus)


@export(
    "tf.distribute.{MultiWorkerMirroredStrategy,experimental.MultiWorkerMirroredStrategy}",
    "tf.distribute.experimental.CentralStorageStrategy",
)
class MultiWorkerMirroredStrategy(Strategy):
    """The replicas of all workers are followed as if one process held them."""

    def __init__(self, *args, **options):
        self._use(None)

    def experimental_local_results(self, value):
        return unknown()


@export("tf.distribute.{TPUStrategy,experimental.TPUStrategy}")
class TPUStrategy(Strategy):
    def __init__(self, *args, **options):
        self._use(None, 8)


@export("tf.distribute.OneDeviceStrategy")
class OneDeviceStrategy(Strategy):
    def __init__(self, device):
        pass


DEFAULT_STRATEGY = Strategy()


def current_strategy():
    return STATE["strategy"]


def on_replicas(strategy, step, batch):
    """The results of a step on each replica's share of a batch."""
    if strategy is None or is_unknown(strategy) or strategy.num_replicas_in_sync == 1:
        return [step(batch)]
    return strategy._each(step, shares_of(batch, strategy.num_replicas_in_sync))


@export("tf.distribute.get_strategy")
def get_strategy():
    return DEFAULT_STRATEGY if STATE["strategy"] is None else STATE["strategy"]


@export("tf.distribute.has_strategy")
def has_strategy():
    return STATE["strategy"] is not None


@export("tf.distribute.get_replica_context")
def get_replica_context():
    return ReplicaContext(get_strategy()) if STATE["replica"] is None else STATE["replica"]


@export("tf.nn.compute_average_loss")
def compute_average_loss(per_example_loss, sample_weight=None, global_batch_size=None):
    """Without a global batch size it divides by this replica's rows, times the replicas."""
    if global_batch_size is None:
        return tf.reduce_mean(per_example_loss)
    return tf.reduce_sum(per_example_loss) / tf.cast(global_batch_size, "float32")


@export("tf.nn.scale_regularization_loss")
def scale_regularization_loss(regularization_loss):
    return tf.reduce_sum(regularization_loss)


class Device:
    def __init__(self, kind, index):
        self.device_type = kind
        self.index = index
        self.name = unknown("str")


@export("tf.config.{list_physical_devices,experimental.list_physical_devices}")
def list_physical_devices(device_type=None):
    if device_type == "CPU":
        return [Device("CPU", 0)]
    count = option("devices")
    if device_type == "GPU" and count is not None:
        return [Device("GPU", index) for index in range(count)]
    return unknown()


@export("tf.config.{list_logical_devices,experimental.list_logical_devices}")
def list_logical_devices(device_type=None):
    if device_type not in ("CPU", "GPU") or not STATE[device_type]:
        return list_physical_devices(device_type)
    return [Device(device_type, index) for index in range(sum(STATE[device_type].values()))]


@export(
    "tf.config.{set_logical_device_configuration,experimental.set_virtual_device_configuration}"
)
def set_logical_device_configuration(device, logical_devices):
    if not is_unknown(device):
        STATE[device.device_type][device.index] = len(logical_devices)
