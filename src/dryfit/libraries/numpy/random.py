"""Random arrays. A `RandomState` is the module `np.random`, which has the same functions."""

from __future__ import annotations

from functools import reduce

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.numpy.arguments import element, element_type, new_array
from dryfit.libraries.registry import function, op
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import (
    DATA,
    Size,
    below,
    lower,
    maximum,
    minimum,
    origin_of,
    product,
    symbol,
    traced,
)
from dryfit.values import ListValue, Run, Runs, Tensor, Unknown, Value, unknown_number
from dryfit.values.conversions import as_size, as_tensor
from dryfit.values.dtypes import is_integer
from dryfit.values.joins import join_all

_BOTH = "np.random.{,Generator.}"
# The chance, at most, that the largest of some random labels is below what is claimed for it.
_RISK = 0.02
# So few integers are followed one by one, as they are often the corner of a crop.
_MOST_COORDINATES = 4
# The parameters of each distribution, before `size`.
_CONTINUOUS = {
    "{normal,laplace,logistic,gumbel}": ("loc", "scale"),
    "uniform": ("low", "high"),
    "lognormal": ("mean", "sigma"),
    "{exponential,rayleigh}": ("scale",),
    "beta": ("a", "b"),
    "gamma": ("shape", "scale"),
    "{chisquare,standard_t}": ("df",),
    "{weibull,pareto,power}": ("a",),
    "triangular": ("left", "mode", "right"),
    "vonmises": ("mu", "kappa"),
    "standard_gamma": ("shape",),
}
_DISCRETE = {
    "{binomial,negative_binomial}": ("n", "p"),
    "poisson": ("lam",),
    "geometric": ("p",),
    "zipf": ("a",),
}


@function("np.random.RandomState")
def random_state(cx: Machine, seed: Value = None) -> Value:
    return cx.world.resolve("numpy.random")


@function("np.random.{default_rng,Generator}")
def generator(cx: Machine, seed: Value = None) -> Value:
    return cx.world.resolve("numpy.random.Generator")


@function("np.random.seed")
def set_seed(seed: Value = None) -> None:
    return None


def drawn(size: Value, parameters: list[Tensor], dtype: str | None) -> Tensor:
    """Draws in the shape `size`, or one for each set of parameters."""
    if size is None:
        return broadcast_all(parameters, dtype)
    result = new_array(size, dtype)
    for parameter in parameters:
        if parameter.shape and result.shape is not None:
            broadcast_to(parameter.shape, result.shape)
    return result


def _number_or_array(result: Tensor) -> Value:
    if result.shape != ():
        return result
    return symbol(kind=DATA) if is_integer(result.dtype) else unknown_number()


def _register_distribution(names: str, parameters: tuple[str, ...], dtype: str) -> None:
    @op(_BOTH + names)
    def draw(*args: Value, **kwargs: Value) -> Value:
        given = dict(zip((*parameters, "size"), args, strict=False)) | kwargs
        size = given.pop("size", None)
        return _number_or_array(drawn(size, [as_tensor(p) for p in given.values()], dtype))


for _table, _dtype in ((_CONTINUOUS, "float64"), (_DISCRETE, "int64")):
    for _names, _parameters in _table.items():
        _register_distribution(_names, _parameters, _dtype)


@op(
    _BOTH + "{random,standard_normal,standard_exponential,standard_cauchy}",
    "np.random.{random_sample,ranf,sample}",
)
def standard(size: Value = None, dtype: Value = None) -> Value:
    return _number_or_array(drawn(size, [], element_type(dtype, "float64")))


@op("np.random.{rand,randn}")
def of_sizes(*sizes: Value) -> Value:
    return standard(sizes)


def largest_draw(low: Size, last: Size, shape: Shape | None) -> Size | None:
    """The largest of uniform integers from `low` to `last`, within practically certain bounds."""
    count = 0 if shape is None else lower(product(shape))
    if not isinstance(low, int) or not isinstance(last, int) or count < 1 or last < low:
        return None
    reached = min(low + int((last - low + 1) * _RISK ** (1 / count)), last)
    return traced(symbol("largest", DATA, reached, last), origin_of(last))


def _bound(value: Value) -> Size | None:
    if isinstance(value, float):
        return int(value)
    return (
        as_size(value) if as_tensor(value).shape == () and not isinstance(value, Unknown) else None
    )


@op("np.random.randint", "np.random.Generator.integers")
def integers(
    low: Value, high: Value = None, size: Value = None, dtype: Value = None, endpoint: bool = False
) -> Value:
    if high is None:
        low, high = 0, low
    ends = [as_tensor(low), as_tensor(high)]
    # Arrays of bounds are so rare that an unknown bound is taken for a number.
    result = drawn(size, [end for end in ends if end.shape], element_type(dtype, "int64"))
    first, last = _bound(low), _bound(high)
    last = last if last is None or endpoint else last - 1
    if result.shape == ():
        return symbol("random", DATA, first, last, origin_of(last))
    if first is not None and last is not None:
        result.top = largest_draw(first, last, result.shape)
        count = result.shape[0] if result.shape and len(result.shape) == 1 else None
        if isinstance(count, int) and count <= _MOST_COORDINATES:
            result.values = tuple([symbol("random", DATA, first, last) for _ in range(count)])
    return result


@op("np.random.random_integers")
def closed_integers(low: Value, high: Value = None, size: Value = None) -> Value:
    ends = (1, low) if high is None else (low, high)
    return integers(*ends, size, endpoint=True)


def _require_enough(result: Shape, length: Size) -> None:
    count = product(result)
    if below(length, count):
        message = f"{count} different items cannot be drawn from {length}"
        raise Mismatch("sample-count", message, count, length)


def _choose(pool: Tensor, size: Value, replace: Value, p: Tensor | None, axis: int) -> Value:
    counted_up = pool.shape == ()
    shape = (as_size(pool),) if counted_up else pool.dims
    length = shape[normal_axis(axis, shape)]
    dtype = "int64" if counted_up else pool.dtype

    def fault(count: Size, wanted: Size) -> Mismatch:
        message = f"{count} probabilities are given for {wanted} items"
        return Mismatch("shape-mismatch", message, count, wanted)

    if p is not None and p.shape is not None:
        require_rank(p.shape, 1, what="the probabilities")
        require_equal(p.shape[0], length, fault)
    picks = drawn(size, [], None).dims
    if replace is False:
        _require_enough(picks, length)
    result = Tensor(replaced(shape, axis, *picks), dtype)
    if result.shape == () and counted_up:
        return symbol("random", DATA, 0, length - 1)
    if result.shape == () and pool.values and is_integer(dtype):
        return symbol("random", DATA, reduce(minimum, pool.values), reduce(maximum, pool.values))
    if counted_up and p is None:
        result.top = largest_draw(0, length - 1, picks)
    return element(result)


@op("np.random.choice")
def choice(a: Tensor, size: Value = None, replace: Value = True, p: Tensor | None = None) -> Value:
    if a.shape is None:
        return element(drawn(size, [], None))
    require_rank(a.shape, 0, 1, "what is chosen from")
    return _choose(a, size, replace, p, 0)


@op("np.random.Generator.choice")
def choice_along(
    a: Tensor,
    size: Value = None,
    replace: Value = True,
    p: Tensor | None = None,
    axis: int = 0,
    shuffle: Value = True,
) -> Value:
    return _choose(a, size, replace, p, axis)


@op(_BOTH + "permutation")
def permutation(x: Tensor, axis: Value = 0) -> Tensor:
    if x.shape == ():
        return Tensor((as_size(x),), "int64", top=as_size(x) - 1)
    return Tensor(x.dims, x.dtype, top=x.top)


@function(_BOTH + "shuffle")
def shuffle(x: Value, axis: Value = 0) -> None:
    if isinstance(x, Tensor):
        x.values = None
    elif isinstance(x, ListValue) and x.runs:
        x.replace(Runs([Run(x.length, join_all([run.sample() for run in x.runs]))]))


def _vectors(size: Value, parameter: Tensor, dtype: str) -> Tensor:
    if len(parameter.with_rank(1)) != 1:
        raise Undecided
    return Tensor(drawn(size, [], None).dims + parameter.with_rank(1), dtype)


@op(_BOTH + "multinomial")
def multinomial(n: Size, pvals: Tensor, size: Value = None) -> Tensor:
    return _vectors(size, pvals, "int64")


@op(_BOTH + "dirichlet")
def dirichlet(alpha: Tensor, size: Value = None) -> Tensor:
    return _vectors(size, alpha, "float64")


@op(_BOTH + "multivariate_normal")
def multivariate_normal(mean: Tensor, cov: Tensor, size: Value = None) -> Tensor:
    require_rank(mean.with_rank(1), 1, what="the mean")
    if cov.shape is not None:
        what = "the covariance and the square of the mean's length"
        require_same_shape(cov.shape, mean.with_rank(1) * 2, what=what)
    return _vectors(size, mean, "float64")
