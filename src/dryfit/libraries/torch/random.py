"""Random tensors whose shapes take more than a size to tell."""

from __future__ import annotations

from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.numpy.arguments import new_array
from dryfit.libraries.numpy.random import largest_draw
from dryfit.libraries.torch.axes import length_of, with_axis
from dryfit.libraries.torch.dtypes import FLOAT, chosen
from dryfit.libraries.torch.naming import DRAWN, both, free
from dryfit.shapes.checks import Mismatch, Undecided, require_rank, show
from dryfit.sizes import DATA, Size, below, origin_of, symbol
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_size, as_tensor


@free("randint")
def integers(
    *arguments: Value,
    low: Value = 0,
    high: Value = None,
    size: Value = None,
    dtype: Value = None,
) -> Tensor:
    given = [*arguments, *[value for value in (high, size) if value is not None]]
    if len(given) not in (2, 3):
        raise Undecided
    result = new_array(given[-1], chosen(dtype, "int64"))
    try:
        first, last = as_size(given[0] if len(given) == 3 else low), as_size(given[-2]) - 1
    except Undecided:
        return result
    result.top = largest_draw(first, last, result.shape)
    if result.shape in ((), (1,)) and result.dtype == "int64":
        result.values = (symbol("random", DATA, first, last, origin_of(last)),)
    elif result.dtype == "int64":
        result.extras = {DRAWN: (first, last)}
    return result


@free("randperm")
def permutation(n: Size, *, dtype: Value = None) -> Tensor:
    return Tensor((n,), chosen(dtype, "int64"), top=n - 1)


@free("normal")
def normal(mean: Tensor, std: Value = 1.0, size: Value = None, *, dtype: Value = None) -> Tensor:
    if size is not None:
        return new_array(size, chosen(dtype, FLOAT))
    return broadcast_all((mean, as_tensor(std)), FLOAT if mean.shape == () else mean.dtype)


@both("bernoulli")
@free("poisson")
def drawn_for_each(input: Tensor, p: Value = None) -> Tensor:
    return input.like()


@both("multinomial")
def multinomial(input: Tensor, num_samples: Size, replacement: Value = False) -> Tensor:
    if input.shape is not None:
        require_rank(input.shape, 1, 2, "the table of probabilities")
    classes = length_of(input, -1)
    if replacement is False and below(classes, num_samples):
        message = f"{num_samples} different samples cannot be drawn from {show(input.shape)}"
        raise Mismatch("index", message, num_samples, classes)
    return with_axis(input.like("int64"), -1, num_samples)
