"""`vmap`, `pmap`, `shard_map` and `vectorize`: functions that see one element of their arguments."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.common.mapping import check_scalar_use, mention_elements
from dryfit.libraries.jax.compiled import traced_once
from dryfit.libraries.jax.models import transformed
from dryfit.libraries.jax.placement import local_device_count, parts_along, shard_shape, with_axis
from dryfit.libraries.jax.staging import Statics
from dryfit.libraries.jax.tracing import (
    Trace,
    as_tracer,
    derived_array,
    mark,
    marker,
    staging,
    tracing,
)
from dryfit.libraries.jax.trees import Path, map_prefix, map_tree, place_in
from dryfit.libraries.registry import function
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_equal,
    require_rank,
    show,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import LENGTH, Size, Sym, below, symbol
from dryfit.values import MISSING, DictValue, ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_axes, as_items, as_size, as_tensor
from dryfit.values.scalars import Spread
from dryfit.values.tensors import OpenAxes

_UNMAPPED = "give `None` in `in_axes` for an argument that is the same for every element"
_CORE_AXES = re.compile(r"\(([^()]*)\)")


class Elements:
    """Takes one axis off arrays that are gone through together, and demands one length of all."""

    def __init__(self, cx: Machine, trace: Trace, length: Size | None, advice: str) -> None:
        self.cx, self.trace, self.advice = cx, trace, advice
        self._length = length
        self._first = "the stated length is"
        self.taken: list[Tensor] = []

    @property
    def length(self) -> Size:
        if self._length is None:
            self._length = symbol("n", LENGTH)
        return self._length

    def of(self, leaf: Value, axis: Value, name: str) -> Value:
        """One element. With `None` for the axis, every element is the leaf itself."""
        if axis is None:
            return leaf
        if not isinstance(axis, int) or not isinstance(leaf, (Tensor, int, float, Sym)):
            return Unknown()
        array = as_tensor(leaf)
        shape = array.shape
        if shape is not None and not -len(shape) <= axis < len(shape):
            message = f"`{self.trace.name}` goes along axis {axis}, but {name} is {show(shape)}"
            raise Mismatch("rank", message, self.trace.made, leaf, advice=self.advice)
        self._require(array.axes.axis(axis) if shape is None else shape[axis], name)
        if shape is None:
            ends = {i: size for i, size in array.axes.sizes.items() if i < 0 and axis == 0}
            element = Tensor(None, array.dtype, axes=OpenAxes(ends))
        else:
            element = Tensor(replaced(shape, axis), array.dtype, top=array.top)
        self.taken.append(mark(self.cx, derived_array(self.cx, element, leaf), self.trace))
        return element

    def _require(self, size: Size, name: str) -> None:
        def fault(first: Size, other: Size) -> Mismatch:
            message = (
                f"`{self.trace.name}` needs one length along its axis, "
                f"but {self._first} {first} and {name} has {other}"
            )
            culprits = (other, first, self.trace.made)
            return Mismatch("shape-mismatch", message, *culprits, advice=self.advice)

        if self._length is None:
            self._length, self._first = size, f"{name} has"
        else:
            self._length = require_equal(self._length, size, fault)

    def explaining(self, call: Callable[[], Value]) -> Value:
        """The result of the function. Faults that the elements lead to say what an element is."""
        start = len(self.cx.faults)
        try:
            return call()
        finally:
            faults = self.cx.faults[start:]
            told = [len(fault.mismatch.notes) for fault in faults]
            mention_elements(faults, tuple(self.taken))
            for fault, count in zip(faults, told, strict=True):
                if len(fault.mismatch.notes) > count:
                    fault.mismatch.culprits = (*fault.mismatch.culprits, self.trace.made)

    def results(self, tree: Value, out_axes: Value) -> Value:
        """The results for all the elements, from those for one."""

        def stacked(path: Path, axis: Value, leaf: Value) -> Value:
            if axis is None:
                return as_tracer(self.cx, leaf, None)
            if not isinstance(axis, int):
                return Unknown()
            result = with_axis(self.cx, leaf, self.length, axis)
            return mark(self.cx, result, staging()) if isinstance(result, Tensor) else result

        return map_prefix(self.cx, stacked, out_axes, tree, "the results and `out_axes`")


def _argument(path: Path) -> str:
    key = path[0][1]
    start = f"argument {key}" if isinstance(key, int) else f"`{key}`"
    return f"`{place_in(path[1:])}` of {start}" if path[1:] else start


def _per_argument(settings: Value, count: int, what: str, made: Value) -> Value:
    if isinstance(settings, ListValue):
        settings = tuple(as_items(settings))
    if isinstance(settings, tuple) and len(settings) != count:
        given = counted(count, "positional argument")
        entries = counted(len(settings), "entry", "entries")
        message = f"`{what}` has {entries}, but the function is given {given}"
        advice = "give one entry for each positional argument; keyword arguments go along axis 0"
        raise Mismatch("shape-mismatch", message, made, advice=advice)
    return settings


class Mapped:
    """What `vmap` and `pmap` return."""

    def __init__(self, cx: Machine, name: str, fun: Value, in_axes: Value, out_axes: Value) -> None:
        self.name, self.fun, self.in_axes, self.out_axes = name, fun, in_axes, out_axes
        self.made = marker(cx, f"the `in_axes` of this `{name}` say which axes are taken off")
        self.axis_name: Value = None
        self.axis_size: Size | None = None
        self.statics = Statics(fun, None)

    def run(self, cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if args and isinstance(args[-1], Spread):
            raise Undecided
        with tracing(cx, self.name, self.made, staged=self.name == "pmap") as trace:
            elements = Elements(cx, trace, self.axis_size, _UNMAPPED)
            given, keywords = self._elements(elements, args, kwargs)
            trace.length = trace.axes[self.axis_name] = elements.length
            if self.name == "pmap":
                _require_devices(cx, elements.length, self.made)
            result = elements.explaining(lambda: cx.call(self.fun, given, keywords))
        if all(element.shape == () for element in elements.taken):
            check_scalar_use(cx, tuple(elements.taken), result)
        return elements.results(result, self.out_axes)

    def _elements(
        self, elements: Elements, args: Sequence[Value], kwargs: dict[str, Value]
    ) -> tuple[Sequence[Value], dict[str, Value]]:
        cx, count = elements.cx, len(args)

        def element(path: Path, axis: Value, leaf: Value) -> Value:
            return elements.of(leaf, axis, _argument(path))

        axes = _per_argument(self.in_axes, count, "in_axes", self.made)
        if not self.statics.known:
            axes = Unknown()
        elif self.statics.numbers:
            each = axes if isinstance(axes, tuple) else (axes,) * count
            axes = tuple([None if self.statics.holds(i, count) else each[i] for i in range(count)])
        what = "the arguments and `in_axes`"
        given = as_items(map_prefix(cx, element, axes, tuple(args), what))
        keywords = map_prefix(cx, element, 0, DictValue(kwargs.items()), what)
        assert isinstance(keywords, DictValue)
        return given, {str(word): value for word, value in keywords.entries()}


def _require_devices(cx: Machine, length: Size, made: Value) -> None:
    count = local_device_count(cx)
    if isinstance(count, int) and below(count, length):
        message = f"`pmap` needs a device for each of {length} rows, but there are only {count}"
        advice = f"reshape the batch to ({count}, -1, ...)"
        raise Mismatch("shape-mismatch", message, length, count, made, advice=advice)


@function("jax.vmap")
def vmap(
    cx: Machine,
    fun: Value,
    in_axes: Value = 0,
    out_axes: Value = 0,
    axis_name: Value = None,
    axis_size: Size | None = None,
    spmd_axis_name: Value = None,
) -> Value:
    mapped = Mapped(cx, "vmap", fun, in_axes, out_axes)
    mapped.axis_name, mapped.axis_size = axis_name, axis_size
    return transformed("vmap", mapped.run)


@function("jax.pmap")
def pmap(
    cx: Machine,
    fun: Value,
    axis_name: Value = None,
    *,
    in_axes: Value = 0,
    out_axes: Value = 0,
    static_broadcasted_argnums: Value = None,
    **options: Value,
) -> Value:
    mapped = Mapped(cx, "pmap", fun, in_axes, out_axes)
    mapped.axis_name, mapped.statics = axis_name, Statics(fun, static_broadcasted_argnums)
    return transformed("pmap", traced_once(mapped.run, mapped.statics.holds))


@function("jax.lax.map")
def map_in_turn(cx: Machine, f: Value, xs: Value, *, batch_size: Value = None) -> Value:
    with tracing(cx, "lax.map") as trace:
        elements = Elements(cx, trace, None, "close over what is the same for every element")
        element = map_tree(cx, lambda leaf: elements.of(leaf, 0, "an input"), xs)
        result = elements.explaining(lambda: cx.call(f, (element,)))
    return elements.results(result, 0)


@function("jax.numpy.apply_along_axis")
def apply_along_axis(
    cx: Machine, func1d: Value, axis: int, arr: Tensor, *args: Value, **kwargs: Value
) -> Value:
    line = Tensor((arr.dims[normal_axis(axis, arr.dims)],), arr.dtype)
    result = as_tensor(cx.call(func1d, (derived_array(cx, line, arr), *args), kwargs))
    return derived_array(cx, Tensor(replaced(arr.dims, axis, *result.dims), result.dtype), arr)


@function("jax.shard_map")
def shard_map(
    cx: Machine,
    f: Value = MISSING,
    mesh: Value = None,
    in_specs: Value = MISSING,
    out_specs: Value = MISSING,
    **options: Value,
) -> Value:
    if f is MISSING:
        return transformed(
            "shard_map",
            lambda cx, args, _: shard_map(cx, args[0], mesh, in_specs, out_specs, **options),
        )
    made = marker(cx, "the `in_specs` of this `shard_map` say which axes are divided")

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        grid = cx.call(cx.world.resolve("jax.sharding.get_abstract_mesh")) if mesh is None else mesh
        if args and isinstance(args[-1], Spread):
            raise Undecided

        def changed(change: Callable[[Shape, list[Size]], Shape]) -> Callable[..., Value]:
            def one(path: Path, spec: Value, leaf: Value) -> Value:
                if spec is None or not isinstance(leaf, Tensor):
                    return leaf if spec is None else Unknown()
                try:
                    shape = change(leaf.dims, parts_along(cx, grid, spec))
                except Undecided:
                    shape = None
                return derived_array(cx, Tensor(shape, leaf.dtype), leaf)

            return one

        specs = _per_argument(in_specs, len(args), "in_specs", made)
        shards = map_prefix(
            cx, changed(shard_shape), specs, tuple(args), "the arguments and `in_specs`"
        )
        with tracing(cx, "shard_map", made, staged=False) as trace:
            lengths = cx.get_attribute(grid, "shape")
            if isinstance(lengths, DictValue):
                trace.axes.update({name: as_size(size) for name, size in lengths.entries()})
            result = cx.call(f, as_items(shards), kwargs)
        return map_prefix(
            cx, changed(_whole_shape), out_specs, result, "the results and `out_specs`"
        )

    return transformed("shard_map", run)


def _whole_shape(shard: Shape, parts: list[Size]) -> Shape:
    require_rank(shard, len(parts), None, "a result with these `out_specs`")
    return (
        tuple([size * count for size, count in zip(shard, parts, strict=False)])
        + shard[len(parts) :]
    )


@function("jax.numpy.vectorize")
def vectorize(pyfunc: Value, *, excluded: Value = (), signature: str | None = None) -> Value:
    if isinstance(excluded, DictValue):
        excluded = tuple([key for key, _ in excluded.entries()])
    kept = as_axes(excluded)
    cores = [_names(group) for group in _CORE_AXES.findall((signature or "").partition("->")[0])]

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        places = [i for i, arg in enumerate(args) if i not in kept and arg is not None]
        if signature is not None and len(cores) != len(places):
            raise Undecided
        given = list(args)
        batch: Shape = ()
        sizes: dict[str, Size] = {}
        for place, names in zip(places, cores or [[]] * len(places), strict=True):
            array = as_tensor(args[place])
            require_rank(array.dims, len(names), None, f"an argument of '{signature}'")
            split = len(array.dims) - len(names)
            batch = broadcast(batch, array.dims[:split])
            _name_sizes(sizes, names, array.dims[split:], signature)
            given[place] = derived_array(cx, Tensor(array.dims[split:], array.dtype), array)

        def whole(leaf: Value) -> Value:
            core = as_tensor(leaf)
            shape = None if core.shape is None else (*batch, *core.shape)
            return derived_array(cx, Tensor(shape, core.dtype), leaf)

        return map_tree(cx, whole, cx.call(pyfunc, given, kwargs))

    return transformed("vectorize", run)


def _names(group: str) -> list[str]:
    return group.replace(",", " ").split()


def _name_sizes(
    sizes: dict[str, Size], names: list[str], core: Shape, signature: str | None
) -> None:
    for name, size in zip(names, core, strict=True):

        def fault(first: Size, second: Size, name: str = name) -> Mismatch:
            message = f"in '{signature}', '{name}' is both {first} and {second}"
            return Mismatch("shape-mismatch", message, second, first)

        sizes[name] = require_equal(sizes.get(name, size), size, fault)
