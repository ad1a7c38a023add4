"""Functions that wrap, compile or reparametrise a module."""

from dryfit.intrinsics import export, is_tensor, is_unknown, shape_of, unknown
from torch import zeros
from torch.nn.internal import spread_over, weight_of

from dryfit.libraries.torch.prelude.nn_module import Module


@export("torch.nn._single")
def single(x):
    return spread_over(x, 1)


@export("torch.nn._pair")
def pair(x):
    return spread_over(x, 2)


@export("torch.nn._triple")
def triple(x):
    return spread_over(x, 3)


def demote(module, name):
    """Make a parameter a plain tensor, which others are now stored in place of. Gives its shape."""
    shape = None if is_unknown(module) else shape_of(getattr(module, name))
    if shape is not None:
        delattr(module, name)
        setattr(module, name, zeros(shape))
    elif not is_unknown(module):
        module._state_is_hooked = True
    return shape


@export("torch.nn.utils.weight_norm")
def weight_norm(module, name="weight", dim=0):
    shape = demote(module, name)
    if shape is not None:
        sizes = [size if axis == dim else 1 for axis, size in enumerate(shape)]
        setattr(module, name + "_g", weight_of(*(() if dim is None or dim == -1 else sizes)))
        setattr(module, name + "_v", weight_of(*shape))
    return module


@export("torch.nn.utils.spectral_norm")
def spectral_norm(module, name="weight", n_power_iterations=1, eps=1e-12, dim=None):
    shape = demote(module, name)
    if shape is not None:
        if dim is None:
            dim = 1 if getattr(module, "transposed", False) else 0
        weight = weight_of(*shape)
        setattr(module, name + "_orig", weight)
        module.register_buffer(name + "_u", zeros(shape[dim]))
        module.register_buffer(name + "_v", zeros(weight.numel() // shape[dim]))
    return module


@export(
    "torch.nn.utils.{remove_weight_norm,remove_spectral_norm}",
    "torch.nn.utils.parametrizations.{weight_norm,spectral_norm,orthogonal}",
    "torch.nn.utils.parametrize.{register_parametrization,remove_parametrizations}",
    "torch.nn.utils.prune.{l1_unstructured,random_unstructured,ln_structured,remove}",
)
def reparametrize(module, *args, **kwargs):
    """The module computes the same shapes, but stores its weights under names that are not followed."""
    module._state_is_hooked = True
    return module


class OptimizedModule(Module):
    def __init__(self, module):
        self._orig_mod = module

    def forward(self, *args, **kwargs):
        return self._orig_mod(*args, **kwargs)

    def __getattr__(self, name):
        return getattr(self._orig_mod, name)


@export("torch.compile")
def compile(model=None, *, disable=False, **options):
    if is_unknown(model):
        return model
    if model is None:
        return compile
    return OptimizedModule(model) if isinstance(model, Module) and not disable else model


@export("torch.jit.{script,export,unused,script_if_tracing,_script_if_tracing}")
def script(obj, *args, **kwargs):
    return obj


@export("torch.jit.ignore")
def ignore(drop=False, **kwargs):
    return drop if callable(drop) else script


def evaluate_once(model, args, kwargs=None):
    """Call a model in evaluation mode, as exporters and summaries do."""
    if not is_unknown(model) and not is_unknown(args) and isinstance(model, Module):
        mode = model.training
        model.eval()(*(args if isinstance(args, (tuple, list)) else (args,)), **(kwargs or {}))
        model.train(mode)
    return unknown()


@export("torch.onnx.export")
def export_onnx(model, args=(), f=None, *rest, kwargs=None, **options):
    if isinstance(args, tuple) and args and isinstance(args[-1], dict):
        return unknown()  # releases differ in whether it holds keywords
    return evaluate_once(model, args if isinstance(args, tuple) else (args,), kwargs)


def samples_of(sizes, batch):
    """A tensor for one size, or for each of several."""
    several = not is_unknown(sizes[0]) and isinstance(sizes[0], (tuple, list))
    return [zeros((*batch, *size)) for size in (sizes if several else [sizes])]


def is_sizes(value):
    return not is_unknown(value) and isinstance(value, (tuple, list)) and not is_tensor(value[0])


@export("torchsummary.summary")
def summary_of_samples(model, input_size=None, batch_size=-1, device=None, **options):
    if is_sizes(input_size) and "batch_dim" not in options:
        evaluate_once(model, samples_of(input_size, (2,)))
    return unknown()


@export("torchinfo.summary")
def summary_of_batch(model, input_size=None, input_data=None, batch_dim=None, *rest, **options):
    if is_tensor(input_data) or (is_sizes(input_size) and batch_dim is None):
        given = input_data if is_tensor(input_data) else samples_of(input_size, ())
        if all(name in SUMMARY_OPTIONS for name in options):  # the model gets any others
            evaluate_once(model, given)
    return unknown()


SUMMARY_OPTIONS = ("col_names", "col_width", "depth", "device", "dtypes", "row_settings", "verbose")


@export("torch.jit.{is_scripting,is_tracing}")
def is_compiling():
    return False


@export("torch.jit.annotate")
def annotate(the_type, the_value):
    return the_value


@export("torch.utils.checkpoint.checkpoint")
def checkpoint(
    function, *args, use_reentrant=None, preserve_rng_state=True, context_fn=None, **kwargs
):
    return function(*args, **kwargs)


@export("torch.utils.checkpoint.checkpoint_sequential")
def checkpoint_sequential(functions, segments, input, use_reentrant=None, **kwargs):
    for function in functions:
        input = function(input)
    return input
