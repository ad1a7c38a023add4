"""Meshes of devices, shardings, and the context managers that change how JAX runs."""

import math

import jax
from dryfit.intrinsics import differ, export, fault, show, tensor, unknown
from jax.internal import mesh_axes

STATE = {"mesh": None}


class Context:
    def __enter__(self):
        return self

    def __exit__(self, *problem):
        return False


@export("jax.sharding.Mesh")
class Mesh(Context):
    def __init__(self, devices, axis_names, axis_types=None):
        self.devices = devices
        self.axis_names = (axis_names,) if isinstance(axis_names, str) else tuple(axis_names)
        self.shape = mesh_axes(devices, axis_names)

    @property
    def size(self):
        return math.prod(self.shape.values())


@export("jax.experimental.mesh_utils.create_device_mesh")
def create_device_mesh(mesh_shape, devices=None, **options):
    count = jax.device_count() if devices is None else len(devices)
    if differ(math.prod(mesh_shape), count):
        message = f"a mesh of {show(tuple(mesh_shape))} does not hold {count} devices"
        fault("reshape-size", message, *mesh_shape, count)
    return tensor(mesh_shape, "object", "np.ndarray")


@export("jax.make_mesh")
def make_mesh(axis_shapes, axis_names, axis_types=None, **options):
    return Mesh(tensor(axis_shapes, "object", "np.ndarray"), axis_names)


@export("jax.set_mesh")
class CurrentMesh(Context):
    def __init__(self, mesh):
        self._before, STATE["mesh"] = STATE["mesh"], mesh

    def __exit__(self, *problem):
        STATE["mesh"] = self._before
        return False


@export("jax.sharding.get_abstract_mesh")
def current_mesh():
    return unknown() if STATE["mesh"] is None else STATE["mesh"]


@export("jax.sharding.PartitionSpec")
class PartitionSpec:
    def __init__(self, *partitions, **options):
        self._partitions = partitions

    def __getitem__(self, index):
        return self._partitions[index]

    def __iter__(self):
        return iter(self._partitions)

    def __len__(self):
        return len(self._partitions)

    def __eq__(self, other):
        return unknown("bool")


@export("jax.sharding.NamedSharding")
class NamedSharding:
    def __init__(self, mesh, spec, **options):
        self.mesh, self.spec = mesh, spec


@export("jax.disable_jit")
def disable_jit(disable=True):
    """It is taken to last, since a fault that needs a tracer may then go unreported but not be false."""
    jax.config.update("jax_disable_jit", disable)
    return Context()


@export("jax.ensure_compile_time_eval")
def ensure_compile_time_eval():
    jax.config.update("<eager>", True)
    return Context()


@export("jax.enable_x64")
def enable_x64(new_val=True):
    jax.config.update("jax_enable_x64", unknown("bool"))
    return Context()
