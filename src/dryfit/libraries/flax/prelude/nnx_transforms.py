"""NNX's transformations: JAX's own, for functions that may take modules."""

import jax
from dryfit.intrinsics import export, is_constant, is_unknown, unknown
from flax.internal import arrays_in, is_node, with_arrays
from jax.internal import scan_along

from dryfit.libraries.flax.prelude.nnx_module import Param, Rngs, state


def _decorating(transform):
    """The function may be given at once, or to the result."""

    def decorate(f=None, **options):
        options.pop("graph", None)
        options.pop("transform_metadata", None)
        return (lambda f: transform(f, **options)) if f is None else transform(f, **options)

    return decorate


@export("flax.nnx.eval_shape")
def eval_shape(f, *args, **kwargs):
    return jax.eval_shape(f, *args, **kwargs)


@export("flax.nnx.cached_partial")
def cached_partial(f, *cached, **options):
    return lambda *args, **kwargs: f(*cached, *args, **kwargs)


@export("flax.nnx.capture")
def capture(fn, *kinds, **options):
    return lambda *args, **kwargs: (fn(*args, **kwargs), *[unknown() for _ in kinds])


@export("flax.nnx.split_rngs")
def split_rngs(node=None, *, splits=None, **options):
    if node is not None:
        return unknown()
    return lambda f: lambda *args, **kwargs: f(*[_split(arg, splits) for arg in args], **kwargs)


def _is_rngs(value):
    return not is_unknown(value) and isinstance(value, Rngs) is True


def _split(arg, count):
    return arg.fork(split=count) if _is_rngs(arg) else arg


def _stream_count(args, axes):
    """The length of the mapped axis, if random streams were split for it."""
    for arg, axis in zip(args, axes):
        if _is_rngs(arg) and is_constant(axis) and is_constant(arg._splits):
            return arg._splits
    return None


@export("flax.nnx.DiffState")
class DiffState:
    def __init__(self, argnum, filter):
        self.argnum, self.filter = argnum, filter


def _value_and_grad(f, argnums=0, has_aux=False, **options):
    several = isinstance(argnums, (tuple, list))
    chosen = argnums if several else [argnums]
    chosen = [one if isinstance(one, DiffState) else DiffState(one, Param) for one in chosen]
    differentiated = jax.value_and_grad(f, tuple([one.argnum for one in chosen]), has_aux)

    def run(*args, **kwargs):
        value, slopes = differentiated(*args, **kwargs)
        slopes = [
            state(args[one.argnum], one.filter) if is_node(args[one.argnum]) else slopes[index]
            for index, one in enumerate(chosen)
        ]
        return value, tuple(slopes) if several else slopes[0]

    return run


def _grad(f, argnums=0, has_aux=False, **options):
    both = _value_and_grad(f, argnums, has_aux)

    def run(*args, **kwargs):
        value, slopes = both(*args, **kwargs)
        return (slopes, value[1]) if has_aux else slopes

    return run


class Packed:
    """A module as a pytree of its arrays, so that an axis can be added to them all or taken off."""

    _tree_fields = ("arrays",)

    def __init__(self, node, step):
        self.node, self.arrays, self.step = node, arrays_in(node), step


def _stacking(value):
    return Packed(value, 1) if is_node(value) else value


def _slicing(value, axis):
    """Only of a module that was seen to be stacked are the leading axes certain."""
    stacked = is_node(value) and vars(value).get("_stacked_axes", 0)
    return Packed(value, -1) if stacked and isinstance(axis, int) is True else value


def _unpacked(value):
    if is_unknown(value) or isinstance(value, Packed) is not True:
        return value
    node = with_arrays(value.node, value.arrays)
    node._stacked_axes = vars(node).get("_stacked_axes", 0) + value.step
    return node


def _each_result(change, result):
    return tuple([change(part) for part in result]) if _is_tuple(result) else change(result)


def _is_tuple(value):
    return not is_unknown(value) and (type(value) is tuple) is True


def _vmap(f, in_axes=0, out_axes=0, axis_size=None, **options):
    def one(*args, **kwargs):
        return _each_result(_stacking, f(*[_split(_unpacked(arg), None) for arg in args], **kwargs))

    def run(*args, **kwargs):
        axes = in_axes if _is_tuple(in_axes) else [in_axes for _ in args]
        length = _stream_count(args, axes) if axis_size is None else axis_size
        mapped = jax.vmap(one, in_axes, out_axes, axis_size=length, **options)
        if len(axes) == len(args):
            args = [_slicing(arg, axis) for arg, axis in zip(args, axes)]
        return _each_result(_unpacked, mapped(*args, **kwargs))

    return run


@export("flax.nnx.Carry")
class Carry:
    pass


def _without_carry(axes, items):
    return tuple([item for axis, item in zip(axes, items) if axis is not Carry])


def _carry_of(axes, items):
    return ([item for axis, item in zip(axes, items) if axis is Carry] or [None])[0]


def _with_carry(axes, carry, items):
    rest = list(items)
    return tuple([carry if axis is Carry else rest.pop(0) for axis in axes])


def _scan(f, in_axes=(Carry, 0), out_axes=(Carry, 0), length=None, **options):
    if is_unknown(in_axes) or is_unknown(out_axes):
        return unknown()
    several = isinstance(out_axes, (tuple, list))
    leaving = out_axes if several else (out_axes,)

    def run(*args):
        entering = in_axes if isinstance(in_axes, (tuple, list)) else [in_axes for _ in args]

        def step(carry, xs):
            result = f(*_with_carry(entering, carry, [_unpacked(x) for x in xs]))
            result = result if several else (result,)
            if is_unknown(result):
                return result, result
            outputs = [_stacking(part) for part in _without_carry(leaving, result)]
            return _carry_of(leaving, result), tuple(outputs)

        axes = _without_carry(entering, entering), _without_carry(leaving, leaving)
        start, xs = _carry_of(entering, args), _without_carry(entering, args)
        xs = tuple([_slicing(x, axis) for x, axis in zip(xs, axes[0])])
        carry, outputs = scan_along(step, start, xs, *axes, length)
        result = _with_carry(leaving, carry, _each_result(_unpacked, outputs))
        return result if several else result[0]

    return run


JIT = export("flax.nnx.jit")(_decorating(jax.jit))
REMAT = export("flax.nnx.remat")(_decorating(jax.checkpoint))
VMAP = export("flax.nnx.vmap")(_decorating(_vmap))
PMAP = export("flax.nnx.pmap")(_decorating(jax.pmap))
GRAD = export("flax.nnx.grad")(_decorating(_grad))
VALUE_AND_GRAD = export("flax.nnx.value_and_grad")(_decorating(_value_and_grad))
SCAN = export("flax.nnx.scan")(_decorating(_scan))
