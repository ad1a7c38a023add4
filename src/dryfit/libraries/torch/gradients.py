"""Autograd, and the switches for gradients and precision, which change no shape."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.mapping import check_scalar_use, mention_elements
from dryfit.libraries.registry import attribute, function
from dryfit.libraries.torch.conversion import require_single
from dryfit.libraries.torch.creation import converted
from dryfit.libraries.torch.naming import free, method
from dryfit.shapes.checks import Mismatch, Undecided, show
from dryfit.sizes import differ
from dryfit.values import Bound, DictValue, Function, Instance, Native, Tensor, Unknown, Value
from dryfit.values.conversions import as_items
from dryfit.values.structures import map_leaves, tensors_in


@method("backward")
def backward(
    input: Tensor,
    gradient: Value = None,
    retain_graph: Value = None,
    create_graph: Value = None,
    inputs: Value = None,
    retain_variables: Value = None,
) -> None:
    if gradient is None:
        require_single(input, "differentiating", "reduce the loss with `mean()` or `sum()`")
    elif isinstance(gradient, Tensor) and gradient.shape is not None and input.shape is not None:
        pairs = zip(gradient.shape, input.shape, strict=False)
        sizes = [size for pair in pairs if differ(*pair) for size in pair]
        # Old releases, whose losses had one axis, accept any single value for another.
        is_single = all(size == 1 for size in gradient.shape + input.shape)
        if sizes or (len(gradient.shape) != len(input.shape) and not is_single):
            message = (
                f"the gradient {show(gradient.shape)} does not fit the output {show(input.shape)}"
            )
            raise Mismatch("shape-mismatch", message, *sizes[:2], gradient)


def _as_sequence(cx: Machine, value: Value) -> tuple[Value, ...] | None:
    if isinstance(value, Unknown):
        return None
    return (value,) if isinstance(value, Tensor) else cx.collect(value).items


@free("autograd.backward", grad_variables="grad_tensors")
def backward_all(cx: Machine, tensors: Value, grad_tensors: Value = None, **options: Value) -> None:
    outputs = _as_sequence(cx, tensors) or ()
    seeds = (None,) * len(outputs) if grad_tensors is None else _as_sequence(cx, grad_tensors)
    for output, seed in zip(outputs, seeds or (), strict=False):
        if isinstance(output, Tensor):
            backward(output, seed)


@free("autograd.grad")
def gradients(
    cx: Machine,
    outputs: Value,
    inputs: Value,
    grad_outputs: Value = None,
    retain_graph: Value = None,
    create_graph: Value = None,
    only_inputs: Value = None,
    allow_unused: Value = None,
    materialize_grads: Value = None,
) -> Value:
    backward_all(cx, outputs, grad_outputs)
    sources = _as_sequence(cx, inputs)
    if sources is None:
        raise Undecided
    return map_leaves(lambda leaf: leaf.like() if isinstance(leaf, Tensor) else Unknown(), sources)


@attribute("torch.Tensor.grad")
def gradient_of(tensor: Tensor) -> Tensor:
    return tensor.like()


@function("torch.Tensor.__set_grad__")
def set_gradient(tensor: Tensor, gradient: Value) -> None:
    if gradient is not None:
        backward(tensor, gradient)


@free("autograd.Variable")
def variable(data: Tensor, *flags: Value, volatile: Value = False) -> Tensor:
    return converted(data, data.dtype)


@function("torch.Tensor.{requires_grad_,detach_,share_memory_}")
def unchanged(tensor: Tensor, requires_grad: Value = True) -> Value:
    return tensor


@function("torch.Tensor.retain_grad")
def retain_gradient(tensor: Value) -> None:
    return None


@function("torch.Tensor.register_hook")
def register_hook(cx: Machine, tensor: Tensor, hook: Value) -> Value:
    """Whether and when the hook runs is not followed, so what it writes becomes unknown."""
    return cx.call(Unknown("torch.Tensor.register_hook"), (hook,))


@function("torch.internal.call_on_elements")
def call_on_elements(
    cx: Machine, func: Value, elements: Value, args: Value, kwargs: DictValue
) -> Value:
    """Call the function that `vmap` maps. Its faults say what an element is."""
    earlier = len(cx.faults)
    named = {str(name): value for name, value in kwargs.entries()}
    result = cx.call(func, as_items(args), named)
    mention_elements(cx.faults[earlier:], elements)
    if all(element.shape == () for element in tensors_in([elements])):
        check_scalar_use(cx, elements, result)
    return result


_DECORATOR = Native("torch.no_grad()", lambda cx, args, kwargs: args[0] if args else Unknown())


@function(
    "torch.{no_grad,enable_grad,inference_mode,set_grad_enabled,autocast}",
    "torch.autograd.{no_grad,set_grad_enabled,detect_anomaly,once_differentiable}",
    "torch.amp.{autocast,custom_fwd,custom_bwd}",
)
def switch(*arguments: Value, **options: Value) -> Value:
    """A context manager that does nothing, and a decorator with or without parentheses."""
    if arguments and isinstance(arguments[0], (Function, Bound, Instance)):
        return arguments[0]
    return _DECORATOR
