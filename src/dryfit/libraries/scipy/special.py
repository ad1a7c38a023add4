"""The functions of `scipy.special` that models use on their outputs."""

from __future__ import annotations

from dryfit.libraries.registry import alias, op
from dryfit.libraries.signatures import Axes
from dryfit.shapes.checks import normal_axis
from dryfit.values import Tensor

alias("scipy.special.{expit,logit,erf,erfc,erfinv,gamma,gammaln,digamma}", "np.exp")


@op("scipy.special.{softmax,log_softmax}")
def softmax(x: Tensor, axis: Axes | None = None) -> Tensor:
    if x.shape:
        for each in axis or ():
            normal_axis(each, x.shape)
    result = x.like()
    result.dtype = x.dtype if x.dtype in ("float32", "float64") else None
    return result
