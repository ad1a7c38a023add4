"""DTensor. A distributed tensor is followed by its global shape."""

import tensorflow as tf
from dryfit.intrinsics import as_tensor, export, is_unknown, shape_of, tensor, unknown
from tf.internal import is_text

UNSHARDED = export("tf.experimental.dtensor.UNSHARDED")("unsharded")


class Mesh:
    def __init__(self, sizes):
        self._sizes = sizes

    def dim_size(self, dim_name):
        return self._sizes[dim_name]

    def num_local_devices(self):
        count = 1
        for size in self._sizes.values():
            count *= size
        return count


@export("tf.experimental.dtensor.create_mesh")
def create_mesh(mesh_dims=None, *settings, **named_settings):
    return unknown() if mesh_dims is None or is_unknown(mesh_dims) else Mesh(dict(mesh_dims))


@export("tf.experimental.dtensor.Layout")
class Layout:
    def __init__(self, sharding_specs, mesh):
        self.sharding_specs, self.mesh = list(sharding_specs), mesh

    @property
    def rank(self):
        return len(self.sharding_specs)

    @classmethod
    def replicated(cls, mesh, rank):
        return cls([UNSHARDED] * rank, mesh)

    @classmethod
    def batch_sharded(cls, mesh, batch_dim, rank, axis=0):
        return cls([batch_dim if at == axis else UNSHARDED for at in range(rank)], mesh)

    def delete(self, dims):
        return Layout([s for at, s in enumerate(self.sharding_specs) if at not in dims], self.mesh)

    def num_shards(self, idx):
        name = self.sharding_specs[idx]
        if not is_text(name):
            return unknown()
        return 1 if name == UNSHARDED else self.mesh.dim_size(name)


@export("tf.experimental.dtensor.{copy_to_mesh,relayout}")
def relayout(tensor, layout, *settings, **named_settings):
    return tf.identity(tensor)


@export("tf.experimental.dtensor.call_with_layout")
def call_with_layout(fn, layout, *args, **kwargs):
    return fn(*args, **kwargs)


@export("tf.experimental.dtensor.DVariable")
def distributed_variable(initial_value, *settings, layout=None, **named_settings):
    return tf.Variable(initial_value, *settings, **named_settings)


@export("tf.experimental.dtensor.pack")
def pack(tensors, layout):
    """Each device gives a part, so that a sharded axis is as long as all its parts."""
    if is_unknown(tensors) or is_unknown(layout):
        return unknown()
    part = as_tensor(tensors[0])
    shape = shape_of(part)
    if shape is None or len(shape) != layout.rank:
        return unknown()
    return tensor([size * layout.num_shards(at) for at, size in enumerate(shape)], part.dtype)
