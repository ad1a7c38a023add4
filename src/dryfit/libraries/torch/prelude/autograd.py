"""Custom autograd functions, the gradient scaler, and the transforms of `torch.func`."""

import torch
from dryfit.intrinsics import (
    axis_of,
    export,
    fault,
    flatten,
    is_tensor,
    is_unknown,
    map_nest,
    quietly,
    require_equal,
    shape_of,
    show,
    unknown,
)
from torch.internal import call_on_elements


class Context:
    def save_for_backward(self, *tensors):
        self.saved_tensors = tensors


@export("torch.autograd.Function")
class Function:
    setup_context = None

    @classmethod
    def apply(cls, *args, **kwargs):
        if cls.setup_context is None:
            return cls.forward(Context(), *args, **kwargs)
        return cls.forward(*args, **kwargs)


@export("torch.amp.GradScaler")
class GradScaler:
    def __init__(self, *args, **kwargs):
        pass

    def scale(self, outputs):
        return outputs

    def step(self, optimizer, *args, **kwargs):
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale=None):
        pass

    def unscale_(self, optimizer):
        pass


def _with_batch(output, dim, batch):
    if not is_tensor(output) or shape_of(output) is None or dim is None:
        return unknown()
    return torch.stack([output] * batch, dim)


@export("torch.vmap", "torch.func.vmap")
def vmap(func, in_dims=0, out_dims=0, randomness="error", chunk_size=None):
    def mapped(*args, **kwargs):
        dims = in_dims if isinstance(in_dims, tuple) else (in_dims,) * len(args)
        lengths, rows, taken = [], [], []
        for arg, dim in zip(args, dims):
            if dim is not None and (not isinstance(dim, int) or is_unknown(arg)):
                arg = unknown()
            elif dim is not None:
                lengths += [axis_of(leaf, dim) for leaf in flatten(arg) if is_tensor(leaf)]
                arg = map_nest(lambda leaf, dim=dim: torch.select(leaf, dim, 0), arg)
                taken.append(arg)
            rows.append(arg)
        for length in lengths[1:]:
            message = f"the mapped axes have the lengths {lengths[0]} and {length}"
            require_equal(lengths[0], length, "shape-mismatch", message)
        outputs = call_on_elements(func, tuple(taken), rows, kwargs)
        if not lengths or not isinstance(out_dims, int):
            return unknown()
        return map_nest(lambda output: _with_batch(output, out_dims, lengths[0]), outputs)

    return mapped


def _selected(args, argnums):
    return args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in argnums)


@export("torch.func.grad_and_value")
def grad_and_value(func, argnums=0, has_aux=False):
    def both(*args, **kwargs):
        result = func(*args, **kwargs)
        value = result[0] if has_aux else result
        if is_tensor(value) and shape_of(value):
            message = f"a gradient needs a result with no axes, but it is {show(value)}"
            fault("rank", message, value, advice="reduce the result with `sum()` or `mean()`")
        return map_nest(torch.zeros_like, _selected(args, argnums)), result

    return both


@export("torch.func.grad")
def grad(func, argnums=0, has_aux=False):
    def gradient(*args, **kwargs):
        found, result = grad_and_value(func, argnums, has_aux)(*args, **kwargs)
        return (found, result[1]) if has_aux else found

    return gradient


def _derivatives(outputs, inputs):
    def of_output(output):
        return map_nest(lambda input: torch.zeros(output.shape + input.shape), inputs)

    return map_nest(of_output, outputs)


@export("torch.func.{jacrev,jacfwd}")
def jacobian_of(func, argnums=0, has_aux=False, **options):
    def derivative(*args):
        result = func(*args)
        found = _derivatives(result[0] if has_aux else result, _selected(args, argnums))
        return (found, result[1]) if has_aux else found

    return derivative


@export("torch.func.hessian")
def hessian_of(func, argnums=0):
    return jacobian_of(jacobian_of(func, argnums), argnums)


def _as_arguments(inputs):
    return inputs if isinstance(inputs, tuple) else (inputs,)


@export("torch.autograd.functional.jacobian")
def jacobian(func, inputs, *options, **named):
    return _derivatives(func(*_as_arguments(inputs)), inputs)


@export("torch.autograd.functional.hessian")
def hessian(func, inputs, *options, **named):
    func(*_as_arguments(inputs))
    return _derivatives(inputs, inputs)


@export("torch.func.functional_call")
def functional_call(module, parameter_and_buffer_dicts, args=(), kwargs=None, **options):
    """The given parameters may have other shapes than the module's own, so nothing is reported."""
    if is_unknown(args):
        return unknown()
    return quietly(module, *_as_arguments(args), **(kwargs or {}))
