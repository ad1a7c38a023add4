"""Devices, and how a sharding divides an array among them."""

from __future__ import annotations

import re
from contextlib import suppress

from dryfit.interpreter import Machine
from dryfit.libraries.jax.tracing import as_array, derived_array, setting
from dryfit.libraries.jax.trees import Path, map_prefix, map_tree
from dryfit.libraries.registry import function
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_equal,
    show,
)
from dryfit.sizes import DATA, OPAQUE, Origin, Size, origins_of, product, symbol, traced
from dryfit.sizes.origins import DEFAULT, NOTE
from dryfit.values import (
    DictValue,
    External,
    Instance,
    ListValue,
    Run,
    Runs,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import read
from dryfit.values.conversions import as_items, as_size, as_tensor
from dryfit.values.joins import is_size
from dryfit.values.tensors import OpenAxes

_HOST_DEVICES = re.compile(r"xla_force_host_platform_device_count=(\d+)")
_ON_CPU = "the program runs on the CPU devices that it asks for"


def _stated_count(cx: Machine) -> Size | None:
    """The number of devices, if the user or the program says."""
    if (count := cx.options.get("devices")) is not None:
        return traced(count, Origin(NOTE, None, (), "--devices", count))
    count = setting(cx, "jax_num_cpu_devices")
    variables = cx.world.resolve("os.environ")
    flags = (
        read(variables.cells.get(("item", "XLA_FLAGS"))) if type(variables) is External else None
    )
    if count is None and isinstance(flags, str) and (found := _HOST_DEVICES.search(flags)):
        count = traced(int(found[1]), getattr(flags, "origin", None))
    if not isinstance(count, int) or count < 1:
        return None
    return traced(count, Origin(DEFAULT, None, origins_of([count]), _ON_CPU, count))


def _fixed_unknown(cx: Machine, name: str) -> Size:
    """The machine is the same on every path, so this is written past the undo log."""
    known = cx.state("jax.machine")
    if name not in known:
        known[name] = symbol(name, OPAQUE, 1)
    return as_size(known[name])


@function("jax.local_device_count")
def local_device_count(cx: Machine, backend: Value = None) -> Size:
    if backend is not None:
        return symbol("devices", OPAQUE, 1)
    return _stated_count(cx) or _fixed_unknown(cx, "devices")


@function("jax.{process_count,host_count}")
def process_count(cx: Machine, backend: Value = None) -> Size:
    return 1 if _stated_count(cx) else _fixed_unknown(cx, "processes")


@function("jax.device_count")
def device_count(cx: Machine, backend: Value = None) -> Size:
    local, processes = local_device_count(cx, backend), process_count(cx)
    return local if processes == 1 else local * processes


@function("jax.{process_index,host_id}")
def process_index(cx: Machine, backend: Value = None) -> Size:
    """Some process takes each side of a test of it."""
    return symbol("process", DATA, 0, process_count(cx) - 1)


def _devices(count: Size) -> Value:
    return ListValue(Runs([Run(count, Unknown("jax.Device"))]))


@function("jax.devices")
def devices(cx: Machine, backend: Value = None) -> Value:
    return _devices(device_count(cx, backend))


@function("jax.local_devices")
def local_devices(cx: Machine, process_index: Value = None, backend: Value = None) -> Value:
    return _devices(local_device_count(cx, backend))


@function("jax.config.update")
def update_setting(cx: Machine, name: str, val: Value) -> None:
    cx.state("jax.config").put(str(name), val)


@function("jax.internal.mesh_axes")
def mesh_axes(grid: Value, axis_names: Value) -> Value:
    """The length of each named axis of an array of devices."""
    names = (axis_names,) if isinstance(axis_names, str) else as_items(axis_names)
    shape = as_tensor(grid).with_rank(len(names))
    if len(shape) != len(names):
        message = (
            f"the devices are laid out as {show(shape)}, but get {counted(len(names), 'name')}"
        )
        raise Mismatch("rank", message, grid)
    if not all(isinstance(name, str) for name in names):
        raise Undecided
    return DictValue(zip(names, shape, strict=True))


def parts_along(cx: Machine, mesh: Value, spec: Value) -> list[Size]:
    """Into how many parts a `PartitionSpec` cuts each of the leading axes."""
    lengths = cx.get_attribute(mesh, "shape")
    if not isinstance(spec, Instance):
        raise Undecided

    def length(name: Value) -> Size:
        found = lengths.get(name) if isinstance(lengths, DictValue) else None
        return found if is_size(found) else symbol("shards", OPAQUE, 1)

    entries = as_items(read(spec.cells.get("_partitions")))
    groups = [() if e is None else e if isinstance(e, tuple) else (e,) for e in entries]
    return [product([length(name) for name in group]) for group in groups]


def shard_shape(shape: Shape, parts: list[Size]) -> Shape:
    """One device's part of an array."""
    if any(count != 1 for count in parts[len(shape) :]):
        message = f"a sharding of {counted(len(parts), 'axis', 'axes')} does not suit {show(shape)}"
        raise Mismatch("rank", message)
    result = list(shape)
    for axis, (size, count) in enumerate(zip(shape, parts, strict=False)):

        def fault(*_: Size, axis: int = axis, size: Size = size, count: Size = count) -> Mismatch:
            message = f"axis {axis} of {show(shape)} cannot be divided evenly among {count} devices"
            advice = f"pad that axis to a multiple of {count}"
            return Mismatch("split-size", message, size, count, advice=advice)

        if count not in (0, 1):
            require_equal(size % count, 0, fault)
            result[axis] = size // count
    return tuple(result)


def check_placement(cx: Machine, tree: Value, shardings: Value) -> None:
    """Demand that each array can be cut as its sharding says."""

    def check(path: Path, sharding: Value, leaf: Value) -> None:
        if isinstance(sharding, Instance) and isinstance(leaf, Tensor) and leaf.shape is not None:
            mesh, spec = (sharding.cells.get(name, Unknown()) for name in ("mesh", "spec"))
            with suppress(Undecided):
                shard_shape(leaf.shape, parts_along(cx, read(mesh), read(spec)))

    map_prefix(cx, check, shardings, tree, "the arrays and their shardings")


@function("jax.device_put")
def device_put(cx: Machine, x: Value, device: Value = None, **options: Value) -> Value:
    if device is not None:
        check_placement(cx, x, device)
    return map_tree(cx, lambda leaf: as_array(cx, leaf), x)


@function("jax.lax.with_sharding_constraint", "jax.reshard")
def constrained(x: Value, shardings: Value = None, out_shardings: Value = None) -> Value:
    return x


@function("jax.device_get")
def device_get(cx: Machine, x: Value) -> Value:
    def fetched(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor):
            return leaf
        array = leaf.copy()
        array.kind, array.extras = "np.ndarray", None
        return array

    return map_tree(cx, fetched, x)


def with_axis(cx: Machine, leaf: Value, length: Size, axis: int = 0) -> Value:
    """Several arrays like this one, side by side on a new axis."""
    array = as_array(cx, leaf)
    if not isinstance(array, Tensor):
        return Unknown()
    if array.shape is not None:
        place = normal_axis(axis, array.shape, extra=1)
        result = Tensor((*array.shape[:place], length, *array.shape[place:]), array.dtype)
    else:
        ends = {i: size for i, size in array.axes.sizes.items() if i < 0 and axis == 0}
        result = Tensor(None, array.dtype, axes=OpenAxes({axis: length, **ends}))
    result.top = array.top
    return derived_array(cx, result, leaf)


@function("jax.device_put_replicated")
def replicated(cx: Machine, x: Value, devices: Value) -> Value:
    count = cx.length(devices)
    return map_tree(cx, lambda leaf: with_axis(cx, leaf, count), x)


@function("jax.device_put_sharded")
def sharded(cx: Machine, shards: Value, devices: Value) -> Value:
    runs = cx.runs(shards)
    if not runs:
        raise Undecided
    count = cx.length(shards)
    return map_tree(cx, lambda leaf: with_axis(cx, leaf, count), runs[0].sample())


@function("jax.make_array_from_process_local_data")
def from_local_data(
    cx: Machine, sharding: Value, local_data: Value, global_shape: Value = None
) -> Value:
    """Each axis that the sharding cuts may be longer by the number of processes."""

    def whole(leaf: Value) -> Value:
        if global_shape is not None or not isinstance(leaf, Tensor) or leaf.shape is None:
            return Unknown()
        if process_count(cx) == 1:
            return device_put(cx, leaf, sharding)
        parts = parts_along(cx, *[cx.get_attribute(sharding, name) for name in ("mesh", "spec")])
        cut = {axis for axis, count in enumerate(parts) if count != 1}
        factor = process_count(cx) if cut == {0} else None
        shape = [
            size * (factor or symbol("processes", OPAQUE, 1)) if axis in cut else size
            for axis, size in enumerate(leaf.shape)
        ]
        return derived_array(cx, Tensor(shape, leaf.dtype), leaf)

    return map_tree(cx, whole, local_data)
