"""Meshes of devices, and the tensors that are spread over them.

A distributed tensor is followed as a tensor with the shape of the whole, which is what it reports.
"""

import torch
from dryfit.intrinsics import (
    as_size,
    dtype_of,
    export,
    is_constant,
    is_unknown,
    new_size,
    noted,
    same,
    shape_of,
    tensor,
    unknown,
)

from dryfit.libraries.torch.prelude.data_processes import any_rank, get_rank

# Whether the program's own code may hold distributed tensors, which then look like any other.
STATE = {"loose": False}
# The pieces that were cut for an unknown number of ranks: (piece, ranks, whole).
CUTS = []


class DeviceMesh:
    def __init__(self, shape, names):
        self.shape, self.ndim, self.mesh_dim_names = shape, len(shape), names

    def _axis(self, mesh_dim):
        return self.mesh_dim_names.index(mesh_dim) if isinstance(mesh_dim, str) else mesh_dim

    def size(self, mesh_dim=None):
        return torch.Size(self.shape).numel() if mesh_dim is None else self.shape[mesh_dim]

    def __getitem__(self, names):
        if is_unknown(names):
            return unknown()
        names = (names,) if isinstance(names, str) else tuple(names)
        if not all(name in self.mesh_dim_names for name in names):
            return unknown()  # an axis that was made by flattening others
        return DeviceMesh(tuple(self.shape[self._axis(name)] for name in names), names)

    def get_rank(self):
        return get_rank()

    def get_local_rank(self, mesh_dim=None):
        return any_rank(self.size(self._axis(mesh_dim)))


@export("torch.distributed.{,device_mesh.,tensor.}init_device_mesh")
def init_device_mesh(device_type, mesh_shape, *, mesh_dim_names=None, backend_override=None):
    if is_unknown(mesh_shape):
        return unknown()
    names = None if mesh_dim_names is None else tuple(mesh_dim_names)
    return DeviceMesh(tuple(as_size(size) for size in mesh_shape), names)


@export("torch.distributed.tensor.Shard")
class Shard:
    def __init__(self, dim):
        self.dim = dim


@export("torch.distributed.tensor.Replicate")
class Replicate:
    pass


@export("torch.distributed.tensor.Partial")
class Partial:
    def __init__(self, reduce_op="sum"):
        self.reduce_op = reduce_op


def piece_of(whole, ranks):
    """A rank's share of an axis. Where that does not divide, the last ranks get less."""
    if is_constant(whole) and is_constant(ranks) and whole % ranks:
        return new_size(high=whole // ranks + 1)
    piece = whole // ranks
    if is_constant(piece):
        return noted(piece, f"each of {ranks} ranks holds {piece} of these {whole}", whole, ranks)
    CUTS.append((piece, ranks, whole))
    return piece


def whole_of(piece, ranks):
    for cut, count, whole in CUTS:
        if same(cut, piece) and same(count, ranks):
            return whole
    return piece * ranks if is_constant(piece) else new_size(low=1)


def resized(value, placement, ranks, change, **marks):
    """The tensor with `change(size, ranks)` as the size of the axis that a placement cuts."""
    shape = shape_of(value)
    if shape is None or is_unknown(placement) or is_unknown(ranks):
        return unknown()
    sizes = list(shape)
    if isinstance(placement, Shard):
        axis = placement.dim
        if not is_constant(axis) or not -len(sizes) <= axis < len(sizes):
            return unknown()
        sizes[axis] = change(sizes[axis], ranks)
    return tensor(sizes, dtype_of(value), "torch.Tensor", **marks)


@export("torch.distributed.tensor.distribute_tensor")
def distribute_tensor(tensor, device_mesh=None, placements=None, *, src_data_rank=0):
    STATE["loose"] = True
    return torch.clone(tensor)


@export("torch.distributed.tensor.DTensor.from_local")
def from_local(local_tensor, device_mesh=None, placements=None, *, shape=None, **options):
    STATE["loose"] = True
    if shape is not None:
        return tensor(shape, dtype_of(local_tensor), "torch.Tensor")
    if placements is None:
        return torch.clone(local_tensor)
    if device_mesh is None or is_unknown(placements):
        return unknown()
    for axis, placement in enumerate(placements):
        local_tensor = resized(local_tensor, placement, device_mesh.size(axis), whole_of)
    return local_tensor
