"""Optimisers and integrators, which call the program's functions on a vector many times."""

import numpy as np
from dryfit.intrinsics import (
    export,
    is_tensor,
    is_unknown,
    new_size,
    require_equal,
    shape_of,
    tensor,
    unknown,
)


def _vector(start):
    return tensor(shape_of(np.ravel(start)), "float64", "np.ndarray")


def _search(start, args, *functions):
    """The point that is found. Whatever its start's shape, it is flat."""
    point = _vector(start)
    if is_unknown(args):
        return point
    extra = args if isinstance(args, tuple) else (args,)
    for _ in range(new_size("length", 1)):
        for function in functions:
            if not is_unknown(function) and callable(function):
                function(point.copy(), *extra)
    return point


def _hand_over(*settings):
    """Callbacks and other functions that are not followed may be called at any time."""
    unknown()(*[setting for setting in settings if not is_unknown(setting) and callable(setting)])


def _spread(args):
    """The older functions take any sequence of further arguments."""
    return unknown() if is_unknown(args) or is_tensor(args) else tuple(args)


class Solution:
    def __init__(self, point):
        self.x = point

    def __getitem__(self, name):
        return unknown() if is_unknown(name) else getattr(self, name)


@export("scipy.optimize.minimize")
def minimize(fun, x0, args=(), method=None, jac=None, **options):
    _hand_over(jac, *options.values())
    return Solution(_search(x0, args, fun))


@export("scipy.optimize.fmin")
def fmin(func, x0, args=(), full_output=False, retall=False, **options):
    _hand_over(*options.values())
    point = _search(x0, _spread(args), func)
    return unknown() if full_output or retall else point


@export("scipy.optimize.{fmin_bfgs,fmin_cg}")
def fmin_by_gradient(f, x0, fprime=None, args=(), full_output=False, retall=False, **options):
    _hand_over(*options.values())
    point = _search(x0, _spread(args), f, fprime)
    return unknown() if full_output or retall else point


@export("scipy.optimize.{fmin_tnc,fmin_l_bfgs_b}")
def fmin_within_bounds(func, x0, fprime=None, args=(), **options):
    _hand_over(*options.values())
    return _search(x0, _spread(args), func, fprime), unknown(data=True), unknown(data=True)


@export("scipy.integrate.odeint")
def odeint(func, y0, t, args=(), tfirst=False, full_output=False, **options):
    state, time = _vector(y0), unknown("float")
    for _ in range(new_size("length", 1)):
        rates = shape_of(func(time, state, *args) if tfirst else func(state, time, *args))
        if rates is not None and len(rates) == 1:
            message = f"the function gives {rates[0]} derivatives for {len(state)} values"
            require_equal(rates[0], len(state), "shape-mismatch", message, raises="RuntimeError")
    return unknown() if full_output else tensor((len(t), len(state)), "float64", "np.ndarray")
