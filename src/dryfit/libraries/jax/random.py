"""`jax.random`. A typed key has no axes; one from `PRNGKey` is two integers."""

from __future__ import annotations

from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.jax.models import array_op
from dryfit.libraries.numpy.arguments import element_type, new_array
from dryfit.libraries.numpy.random import largest_draw
from dryfit.shapes.broadcasting import broadcast, broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    show,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import Size, Sym, below, differ, product
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_shape, as_size, as_tensor
from dryfit.values.dtypes import is_integer
from dryfit.values.joins import is_size
from dryfit.values.tensors import OpenAxes

KEY = "key"
_ONE_KEY = "pass one of the keys, or map over them with `jax.vmap`"


def require_one_key(key: Value) -> None:
    """Demand a single key, of either sort."""
    if not isinstance(key, Tensor) or key.shape is None or key.dtype not in (KEY, "uint32"):
        return
    if len(key.shape) > (0 if key.dtype == KEY else 1):
        message = f"one key is needed, but this is an array of keys, {show(key.shape)}"
        raise Mismatch("rank", message, key, advice=_ONE_KEY)
    if key.dtype != KEY and not key.shape:
        message = "a key from `PRNGKey` is two integers, but this is only one of them"
        raise Mismatch("rank", message, key, advice="split the key to get several")


@array_op("jax.random.key")
def typed_key(seed: Value, *, impl: Value = None) -> Tensor:
    if isinstance(seed, Tensor) and seed.shape:
        message = f"a seed is one number, but this is {show(seed.shape)}"
        raise Mismatch("rank", message, seed, advice="map over seeds with `jax.vmap`")
    return Tensor((), KEY)


@array_op("jax.random.PRNGKey")
def raw_key(seed: Value) -> Tensor:
    typed_key(seed)
    return Tensor((2,), "uint32")


def _keys_like(key: Tensor, shape: Shape) -> Tensor:
    require_one_key(key)
    if key.shape is None or key.dtype not in (KEY, "uint32"):
        return Tensor(None, axes=OpenAxes(dict(enumerate(shape))))
    return Tensor((*shape, *key.shape), key.dtype)


@array_op("jax.random.split")
def split(key: Tensor, num: Value = 2) -> Tensor:
    return _keys_like(key, (as_size(num),) if type(num) is Unknown else as_shape(num))


@array_op("jax.random.fold_in")
def fold_in(key: Tensor, data: Value) -> Tensor:
    return _keys_like(key, ())


@array_op("jax.random.clone")
def clone(key: Tensor) -> Tensor:
    return key.like()


@array_op("jax.random.key_data")
def key_data(keys: Tensor) -> Tensor:
    if keys.dtype is None:
        raise Undecided
    return Tensor((*keys.dims, 2) if keys.dtype == KEY else keys.dims, "uint32")


@array_op("jax.random.wrap_key_data")
def wrap_key_data(key_bits_array: Tensor) -> Tensor:
    return Tensor(key_bits_array.dims[:-1], KEY)


def _draw(key: Value, shape: Value, dtype: str | None, *parameters: Value) -> Tensor:
    """Without a shape, the parameters give it; with one, they must broadcast to it."""
    require_one_key(key)
    given = [as_tensor(parameter) for parameter in parameters if parameter is not None]
    if shape is None:
        return broadcast_all(given, dtype) if given else Tensor((), dtype)
    result = new_array(shape, dtype)
    for parameter in given:
        if parameter.shape is not None and result.shape is not None:
            broadcast_to(parameter.shape, result.shape)
    return result


def _floats(dtype: Value) -> str | None:
    return element_type(dtype, "float64")


@array_op("jax.random.{normal,exponential,gumbel,laplace,logistic,cauchy,maxwell}")
def standard(key: Value, shape: Value = (), dtype: Value = None) -> Tensor:
    return _draw(key, shape, _floats(dtype))


@array_op("jax.random.uniform")
def uniform(
    key: Value, shape: Value = (), dtype: Value = None, minval: Value = 0, maxval: Value = 1
) -> Tensor:
    result = _draw(key, shape, _floats(dtype))
    return broadcast_all((result, as_tensor(minval), as_tensor(maxval)), result.dtype)


@array_op("jax.random.randint")
def integers(key: Value, shape: Value, minval: Value, maxval: Value, dtype: Value = None) -> Tensor:
    result = _draw(key, shape, element_type(dtype, "int64"), minval, maxval)
    if is_size(minval) and is_size(maxval):
        result.top = largest_draw(minval, maxval - 1, result.shape)
    return result


@array_op("jax.random.rademacher")
def signs(key: Value, shape: Value = (), dtype: Value = None) -> Tensor:
    return _draw(key, shape, element_type(dtype, "int64"))


@array_op("jax.random.bits")
def bits(key: Value, shape: Value = (), dtype: Value = None) -> Tensor:
    return _draw(key, shape, element_type(dtype, "uint32"))


@array_op("jax.random.bernoulli")
def bernoulli(key: Value, p: Value = 0.5, shape: Value = None) -> Tensor:
    return _draw(key, shape, "bool", p)


@array_op(
    "jax.random.{gamma,loggamma,chisquare,t,pareto,rayleigh}",
    renamed={"df": "a", "b": "a", "scale": "a"},
)
def of_one_parameter(key: Value, a: Value, shape: Value = None, dtype: Value = None) -> Tensor:
    return _draw(key, shape, _floats(dtype), a)


@array_op("jax.random.lognormal")
def lognormal(key: Value, sigma: Value = 1.0, shape: Value = None, dtype: Value = None) -> Tensor:
    return _draw(key, shape, _floats(dtype), sigma)


@array_op("jax.random.{poisson,geometric}", renamed={"p": "lam"})
def counts(key: Value, lam: Value, shape: Value = None, dtype: Value = None) -> Tensor:
    return _draw(key, shape, element_type(dtype, "int64"), lam)


@array_op(
    "jax.random.{beta,truncated_normal,binomial}",
    renamed={"lower": "a", "upper": "b", "n": "a", "p": "b"},
)
def of_two_parameters(
    key: Value, a: Value, b: Value, shape: Value = None, dtype: Value = None
) -> Tensor:
    return _draw(key, shape, _floats(dtype), a, b)


@array_op("jax.random.categorical")
def categorical(key: Value, logits: Tensor, axis: int = -1, shape: Value = None) -> Tensor:
    rows = Tensor(None if logits.shape is None else replaced(logits.shape, axis))
    return _draw(key, shape, "int64", rows)


def _vectors(key: Value, shape: Value, length: Size, *batches: Shape) -> Tensor:
    rows = _draw(key, shape, "float64", Tensor(broadcast(*batches)))
    return Tensor((*rows.dims, length), "float64")


@array_op("jax.random.dirichlet")
def dirichlet(key: Value, alpha: Tensor, shape: Value = None, dtype: Value = None) -> Tensor:
    require_rank(alpha.dims, 1, None, "alpha")
    return _vectors(key, shape, alpha.dims[-1], alpha.dims[:-1])


@array_op("jax.random.multivariate_normal")
def correlated(
    key: Value,
    mean: Tensor,
    cov: Tensor,
    shape: Value = None,
    dtype: Value = None,
    method: Value = None,
) -> Tensor:
    require_rank(mean.dims, 1, None, "the mean")
    require_rank(cov.dims, 2, None, "the covariance")

    def fault(*sizes: Size) -> Mismatch:
        message = f"the covariance {show(cov.dims)} does not suit the mean {show(mean.dims)}"
        return Mismatch("shape-mismatch", message, *sizes)

    for size in cov.dims[-2:]:
        require_equal(size, mean.dims[-1], fault)
    return _vectors(key, shape, mean.dims[-1], mean.dims[:-1], cov.dims[:-2])


@array_op("jax.random.orthogonal")
def orthogonal(key: Value, n: Size, shape: Shape = ()) -> Tensor:
    return _draw(key, (*shape, n, n), "float64")


def _population(x: Value) -> Tensor:
    """An array, or the numbers below a count."""
    if isinstance(x, Unknown) and Sym not in x.memo:
        raise Undecided
    array = as_tensor(as_size(x) if isinstance(x, Unknown) else x)
    if array.shape == () and is_integer(array.dtype):
        return Tensor((as_size(array),), "int64", top=as_size(array) - 1)
    return array


@array_op("jax.random.{permutation,shuffle}")
def permutation(key: Value, x: Value, axis: int = 0, independent: Value = False) -> Tensor:
    require_one_key(key)
    source = _population(x)
    normal_axis(axis, source.dims)
    return Tensor(source.dims, source.dtype, top=source.top)


@array_op("jax.random.choice")
def choice(
    key: Value,
    a: Value,
    shape: Shape = (),
    replace: Value = True,
    p: Tensor | None = None,
    axis: int = 0,
) -> Tensor:
    require_one_key(key)
    source = _population(a)
    offered, drawn = source.dims[normal_axis(axis, source.dims)], product(shape)
    if replace is False and below(offered, drawn):
        message = f"{drawn} different items cannot be drawn from {offered}"
        raise Mismatch("shape-mismatch", message, drawn, offered)
    if p is not None and p.shape is not None and (len(p.shape) != 1 or differ(p.shape[0], offered)):
        message = f"the probabilities are {show(p.shape)}, but there are {offered} items"
        raise Mismatch("shape-mismatch", message, *p.shape[-1:], offered)
    return Tensor(replaced(source.dims, axis, *shape), source.dtype)
