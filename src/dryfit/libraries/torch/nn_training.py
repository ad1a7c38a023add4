"""Initialisers, gradient clipping, and what an optimiser holds."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.numpy.arguments import forget_values
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, require_rank
from dryfit.values import DictValue, ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.containers import unknown_runs
from dryfit.values.scalars import unknown_number


@function("torch.nn.init.{uniform,normal,constant}{,_}", "torch.nn.init.{trunc_normal,ones,zeros}_")
def fill(tensor: Value, *rest: Value, **options: Value) -> Value:
    if isinstance(tensor, Tensor):
        forget_values(tensor)
    return tensor


def _define_ranked(names: str, low: int, high: int | None) -> None:
    @function(f"torch.nn.init.{names}")
    def fill_ranked(tensor: Value, *rest: Value, **options: Value) -> Value:
        if isinstance(tensor, Tensor) and tensor.shape is not None:
            try:
                require_rank(tensor.shape, low, high, "this initialiser")
            except Mismatch as mismatch:
                mismatch.advice = "leave out biases and the weights of normalisation layers"
                raise
        return fill(tensor)


_define_ranked(
    "{xavier_uniform,xavier_normal,kaiming_uniform,kaiming_normal,orthogonal}{,_}", 2, None
)
_define_ranked("{eye_,sparse_}", 2, 2)
_define_ranked("dirac_", 3, 5)


@function("torch.nn.init.calculate_gain")
def calculate_gain(nonlinearity: Value, param: Value = None) -> Value:
    return Unknown(kind="float")


@function("torch.nn.utils.{clip_grad_norm_,clip_grad_norm}")
def clip_grad_norm(*args: Value, **options: Value) -> Value:
    return unknown_number()


@function("torch.nn.utils.clip_grad_value_")
def clip_grad_value(*args: Value, **options: Value) -> None:
    return None


@function("torch.nn.internal.parameter_groups")
def parameter_groups(cx: Machine, params: Value) -> Value:
    """An optimiser's groups. Only their number, and that each is a dictionary, is followed."""

    def group() -> DictValue:
        return DictValue([("lr", unknown_number())], open=True)

    items = [] if isinstance(params, Unknown) else [run.sample() for run in cx.collect(params).runs]
    if items and all(isinstance(item, Tensor) for item in items):
        return ListValue([group()])
    if items and all(isinstance(item, DictValue) for item in items):
        return ListValue(Runs([Run(cx.length(cx.collect(params)), group())]))
    return ListValue(unknown_runs(group()))
