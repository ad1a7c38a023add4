"""Linen's `Module`, and the functions that initialise and apply one."""

import jax
from dryfit.intrinsics import export, is_unknown, unknown
from flax.internal import (
    after_setup,
    assign,
    bound_copy,
    declare,
    fill_fields,
    get_variable,
    has_variable,
    is_initializing,
    is_mutable,
    parameter,
    put_variable,
    register,
    run_method,
    unbound_copy,
    variables_of,
)
from flax.linen import compact

_KEEP = ["keep"]


class Variable:
    def __init__(self, module, collection, name):
        self._module, self.collection, self.name = module, collection, name

    @property
    def value(self):
        return get_variable(self._module, self.collection, self.name, unknown())

    @value.setter
    def value(self, value):
        put_variable(self._module, self.collection, self.name, value)

    def is_mutable(self):
        return is_mutable(self._module, self.collection)


@export("flax.linen.Module")
class Module:
    _linen = True
    _entry_method = "__call__"
    _input_kind = "jax.Array"
    _detached = unbound_copy
    name = None
    parent = None

    def __init__(self, /, *args, **kwargs):
        fill_fields(self, args, kwargs)
        self.__post_init__()

    def __post_init__(self):
        register(self)

    def __setattr__(self, name, value):
        assign(self, name, value)

    __getattr__ = after_setup
    has_variable = has_variable
    get_variable = get_variable
    put_variable = put_variable
    is_initializing = is_initializing
    is_mutable_collection = is_mutable
    variables = property(variables_of)

    def param(self, name, init_fn, *args, unbox=True, **kwargs):
        return parameter(self, name, init_fn(jax.random.key(0), *args, **kwargs))

    def variable(self, col, name, init_fn=None, *args, unbox=True, **kwargs):
        declare(self, col, name, lambda: init_fn(*args, **kwargs))
        return Variable(self, col, name)

    def sow(self, col, name, value, reduce_fn=_KEEP, init_fn=None):
        if is_mutable(self, col) and not (col == "intermediates" and is_initializing(self)):
            earlier = get_variable(self, col, name, ())
            put_variable(self, col, name, (*earlier, value) if reduce_fn is _KEEP else unknown())
        return unknown("bool")

    def perturb(self, name, value, collection="perturbations"):
        if is_mutable(self, collection):
            put_variable(self, collection, name, value)
        return value

    def make_rng(self, name="params"):
        return unknown()

    def has_rng(self, name):
        return unknown("bool")

    def init_with_output(self, rngs, *args, method=None, mutable=True, **kwargs):
        kwargs.pop("capture_intermediates", None)
        return run_method(bound_copy(self, {}, mutable, True), method, args, kwargs)

    def init(self, rngs, *args, **kwargs):
        return self.init_with_output(rngs, *args, **kwargs)[1]

    def apply(self, variables, *args, rngs=None, method=None, mutable=False, **kwargs):
        capturing = kwargs.pop("capture_intermediates", False)
        result = run_method(bound_copy(self, variables, mutable), method, args, kwargs)
        if capturing is not False:
            return result[0], unknown()
        return result[0] if mutable is False else result

    def bind(self, variables, *args, rngs=None, mutable=False):
        return bound_copy(self, variables, mutable)

    def unbind(self):
        return unbound_copy(self), variables_of(self)

    def clone(self, *, parent=None, **updates):
        twin = unbound_copy(self)
        for name, value in updates.items():
            object.__setattr__(twin, name, value)
        return twin

    def copy(self, *, name=None, **updates):
        twin = self.clone(name=name, **updates)
        register(twin)
        return twin

    def tabulate(self, rngs, *args, **kwargs):
        for option in ("depth", "console_kwargs", "compute_flops", "compute_vjp_flops"):
            kwargs.pop(option, None)
        self.init(rngs, *args, **kwargs)
        return unknown("str")


@export("flax.linen.apply")
def apply(fn, module, mutable=False):
    return lambda *args, **kwargs: module.apply(*args, method=fn, mutable=mutable, **kwargs)


@export("flax.linen.init")
def init(fn, module, mutable=True):
    return lambda *args, **kwargs: module.init(*args, method=fn, mutable=mutable, **kwargs)


@export("flax.linen.tabulate")
def tabulate(module, rngs, *settings, **options):
    return lambda *args, **kwargs: module.tabulate(rngs, *args, **kwargs)


@export("flax.linen.merge_param")
def merge_param(name, a, b):
    return b if is_unknown(a) or a is None else a


@export(
    "flax.linen.{nowrap,named_call,unbox,with_logical_constraint}",
    "flax.{linen,nnx}.with_partitioning",
    "flax.linen.with_logical_partitioning",
)
def unchanged(first, *settings, **options):
    """How an array is laid out on devices is not followed, so nothing is put in a box."""
    return first


@export("flax.{linen,nnx}.initializers.{zeros_init,ones_init}")
def filling():
    return jax.nn.initializers.zeros


def in_turn(layers, args, kwargs):
    """Call each layer on what the one before it gave."""
    for index, layer in enumerate(layers):
        if index == 0:
            result = layer(*args, **kwargs)
        elif is_unknown(result) or not isinstance(result, (tuple, dict)):
            result = layer(result)
        else:
            result = layer(*result) if isinstance(result, tuple) else layer(**result)
    return result


@export("flax.linen.Sequential")
class Sequential(Module):
    layers: list

    def __call__(self, *args, **kwargs):
        return self._in_turn(args, kwargs)

    @compact
    def _in_turn(self, args, kwargs):
        return in_turn(self.layers, args, kwargs)
