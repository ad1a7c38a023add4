"""NNX's modules, variables and random streams.

A module is no pytree here: transformations pass it on as it is, which is how NNX's own behave.
"""

import jax
import jax.numpy as jnp
from dryfit.intrinsics import built, export, is_tensor, is_unknown, unknown
from flax.internal import absent, call_or_repeat, nodes_in, states_of
from flax.nnx import clone, update

from dryfit.libraries.flax.prelude.linen_module import in_turn


def _plain(value):
    return value.__tensor__ if not is_unknown(value) and isinstance(value, Variable) else value


def _arithmetic(combine):
    """An operator's three methods: the plain one, the reflected one, and the one that works in place."""

    def in_place(self, other):
        self.__tensor__ = combine(self.__tensor__, _plain(other))
        return self

    return (
        lambda self, other: combine(self.__tensor__, _plain(other)),
        lambda self, other: combine(other, self.__tensor__),
        in_place,
    )


@export("flax.nnx.Variable")
class Variable:
    _nnx_variable = _joins_by_field = True
    _tree_fields = ("__tensor__",)

    def __init__(self, value, **metadata):
        self.__tensor__ = value

    @property
    def value(self):
        return self.__tensor__

    @value.setter
    def value(self, value):
        self.__tensor__ = value

    raw_value = value

    def get_value(self):
        return self.__tensor__

    def set_value(self, value):
        self.__tensor__ = value

    def replace(self, value, **metadata):
        return type(self)(value)

    def __getattr__(self, name):
        return getattr(self.__tensor__, name)

    def __getitem__(self, key):
        return self.__tensor__ if key is ... else self.__tensor__[key]

    def __setitem__(self, key, value):
        """Even with `...` the value is broadcast to the shape that the variable has."""
        if is_tensor(self.__tensor__):
            self.__tensor__ = self.__tensor__.at[key].set(_plain(value))

    def __len__(self):
        return len(self.__tensor__)

    def __iter__(self):
        return iter(self.__tensor__)

    def __bool__(self):
        return unknown("bool")

    def __neg__(self):
        return -self.__tensor__

    __add__, __radd__, __iadd__ = _arithmetic(lambda a, b: a + b)
    __sub__, __rsub__, __isub__ = _arithmetic(lambda a, b: a - b)
    __mul__, __rmul__, __imul__ = _arithmetic(lambda a, b: a * b)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(lambda a, b: a / b)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(lambda a, b: a // b)
    __mod__, __rmod__, __imod__ = _arithmetic(lambda a, b: a % b)
    __pow__, __rpow__, __ipow__ = _arithmetic(lambda a, b: a**b)
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(lambda a, b: a @ b)
    __lt__ = _arithmetic(lambda a, b: a < b)[0]
    __le__ = _arithmetic(lambda a, b: a <= b)[0]
    __gt__ = _arithmetic(lambda a, b: a > b)[0]
    __ge__ = _arithmetic(lambda a, b: a >= b)[0]


@export("flax.nnx.Param")
class Param(Variable):
    def __init__(self, value, **metadata):
        built()
        self.__tensor__ = value


@export("flax.nnx.BatchStat")
class BatchStat(Variable):
    pass


@export("flax.nnx.Cache")
class Cache(Variable):
    pass


@export("flax.nnx.Intermediate")
class Intermediate(Variable):
    pass


@export("flax.nnx.{RngState,RngKey,RngCount}")
class RngState(Variable):
    pass


@export("flax.nnx.LoRAParam")
class LoRAParam(Param):
    pass


@export("flax.nnx.Pytree")
class Node:
    """An `_outlined` class leaves some of the real one's variables out."""

    _nnx_node = True


@export("flax.nnx.Module")
class Module(Node):
    _entry_method = "__call__"
    _input_kind = "jax.Array"
    _called_through = call_or_repeat
    __getattr__ = absent

    def set_attributes(self, *filters, raise_if_not_found=True, **attributes):
        for _, module in nodes_in(self):
            for name, value in attributes.items():
                if name in vars(module):
                    setattr(module, name, unknown() if filters else value)

    def train(self, **attributes):
        self.set_attributes(deterministic=False, use_running_average=False, **attributes)

    def eval(self, **attributes):
        self.set_attributes(deterministic=True, use_running_average=True, **attributes)

    def iter_modules(self):
        return iter(nodes_in(self))

    def sow(self, variable_type, name, value, **options):
        setattr(self, name, unknown())
        return unknown("bool")

    def perturb(self, name, value, variable_type=None):
        return value


@export("flax.nnx.iter_modules")
def iter_modules(module, **options):
    return iter(nodes_in(module))


@export("flax.nnx.view")
def view(node, **attributes):
    twin = clone(node)
    Module.set_attributes(twin, **attributes)
    return twin


@export("flax.nnx.List")
def listed(it=()):
    return list(it)


@export("flax.nnx.Dict")
def keyed(*args, **kwargs):
    return dict(*args, **kwargs)


@export("flax.nnx.{data,static}")
def marked(value):
    return value


@export("flax.nnx.Sequential")
class Sequential(Module):
    def __init__(self, *fns):
        self.layers = list(fns)

    def __call__(self, *args, rngs=None, **kwargs):
        return in_turn(self.layers, args, kwargs)


class Stream:
    def __call__(self):
        return jax.random.key(0)

    def __getattr__(self, name):
        return lambda *args, **kwargs: getattr(jax.random, name)(self(), *args, **kwargs)


@export("flax.nnx.Rngs")
class Rngs(Node):
    """`_splits` is how many keys each stream has been split into, if it has."""

    _outlined = True
    _splits = None

    def __init__(self, default=None, **streams):
        for name in streams:
            setattr(self, name, Stream())

    def fork(self, *, split=None):
        twin = clone(self)
        twin._splits = split
        return twin

    def __call__(self):
        return jax.random.key(0)

    def __getattr__(self, name):
        draws = ("normal", "uniform", "bernoulli", "randint", "categorical", "permutation")
        if name in draws:
            return getattr(Stream(), name)
        return Stream() if name in ("params", "dropout", "default") else unknown()

    def __getitem__(self, name):
        return Stream()


class GraphDef:
    _tree_fields, _frozen_copy = (), True

    def __init__(self, node):
        self._node = clone(node)

    def apply(self, *states):
        return _Caller(merge(self, *states))


class _Caller:
    """Calls a module or one of its methods, and gives the module's parts along with the result."""

    def __init__(self, node):
        self._node = node

    def __call__(self, *args, **kwargs):
        return self._node(*args, **kwargs), split(self._node)

    def __getattr__(self, name):
        method = getattr(self._node, name)
        return lambda *args, **kwargs: (method(*args, **kwargs), split(self._node))


@export("flax.nnx.call")
def call(graphdef_state):
    return _Caller(merge(graphdef_state[0], graphdef_state[1]))


@export("flax.nnx.graphdef")
def graphdef(node, **options):
    return GraphDef(node)


@export("flax.nnx.{state,variables,filter_state,split_state}")
def state(node, *filters, **options):
    states = states_of(node, *filters)
    return states if len(filters) > 1 else states[0]


@export("flax.nnx.split")
def split(node, *filters, **options):
    return GraphDef(node), *states_of(node, *filters)


@export("flax.nnx.merge")
def merge(graphdef, *states, **options):
    node = clone(graphdef._node)
    update(node, *states)
    return node


@export("flax.nnx.Optimizer")
class Optimizer(Node):
    """A step changes no shape."""

    _outlined = True

    def __init__(self, model, tx, wrt=Param, **options):
        self.model, self.tx, self.wrt = model, tx, wrt
        self.step = Variable(jnp.zeros((), "uint32"))

    def update(self, *args, **kwargs):
        return None
