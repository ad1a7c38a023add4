"""Fully sharded models, the wrappers that recompute activations, and distributed checkpoints."""

from contextlib import nullcontext

from dryfit.intrinsics import export, is_tensor, is_unknown, tensor, unknown
from torch.nn.internal import add_member, no_effect

from dryfit.libraries.torch.prelude.data_parallel import DistributedDataParallel
from dryfit.libraries.torch.prelude.nn_module import Module
from dryfit.libraries.torch.prelude.nn_optimizers import Optimizer
from dryfit.libraries.torch.prelude.nn_utilities import OptimizedModule


@export(
    "torch.distributed.fsdp.{MixedPrecision,MixedPrecisionPolicy,CPUOffload,CPUOffloadPolicy}",
    "torch.distributed.fsdp.{Full,Sharded,Local}{,Optim}StateDictConfig",
    "torch.distributed.checkpoint.state_dict.StateDictOptions",
)
class Policy:
    """Settings that say where and how precisely tensors are kept."""

    def __init__(self, *args, **options):
        self.__dict__.update(options)


class Enclosure(Module):
    """A module that computes what another does, but whose members and state are arranged otherwise."""

    def __init__(self, module):
        self._enclosed = (module,)
        self._state_is_hooked = True
        add_member(self, None)

    def forward(self, *args, **kwargs):
        return self._enclosed[0](*args, **kwargs)

    def train(self, mode=True):
        self.training = mode
        self._enclosed[0].train(mode)
        return self

    def __getattr__(self, name):
        return getattr(self._enclosed[0], name)

    def __getitem__(self, key):
        return self._enclosed[0][key]


@export("torch.distributed.fsdp.FullyShardedDataParallel")
class FullyShardedDataParallel(Enclosure):
    """The weights are whole while the module runs, and flat pieces at other times."""

    def __init__(self, module, *args, **options):
        Enclosure.__init__(self, module)
        module._state_is_hooked = True

    @property
    def module(self):
        return self._enclosed[0]

    def clip_grad_norm_(self, max_norm, norm_type=2.0):
        return tensor((), "float32", "torch.Tensor")

    def no_sync(self):
        return nullcontext()

    @staticmethod
    def state_dict_type(module, *args, **options):
        return nullcontext()

    summon_full_params = state_dict_type


@export("torch.distributed.fsdp.fully_shard")
def fully_shard(module, **options):
    """The parameters become distributed tensors, whose shapes are still those of the whole."""
    return module


@export("torch.distributed.algorithms._checkpoint.checkpoint_wrapper.{checkpoint,offload}_wrapper")
def checkpoint_wrapper(module, *args, **options):
    return Enclosure(module)


@export(
    "torch.distributed.algorithms._checkpoint.checkpoint_wrapper.apply_activation_checkpointing"
)
def apply_activation_checkpointing(model, *args, **options):
    model._state_is_hooked = True


@export("torch.distributed.optim.ZeroRedundancyOptimizer")
class ZeroRedundancyOptimizer(Optimizer):
    consolidate_state_dict = no_effect

    def __init__(self, params, optimizer_class, *args, **defaults):
        Optimizer.__init__(self, params, unknown())


def _under_plain_names(model):
    """The model whose own keys a distributed checkpoint has, or `None` if wrappers inside change them."""
    if is_unknown(model):
        return None
    if isinstance(model, DistributedDataParallel):
        return _under_plain_names(model.module)
    if isinstance(model, OptimizedModule):
        return _under_plain_names(model._orig_mod)
    wrappers = (DistributedDataParallel, OptimizedModule)
    inside = [is_unknown(part) or isinstance(part, wrappers) for part in model.modules()]
    return None if any(inside) else model


@export("torch.distributed.checkpoint.state_dict.get_model_state_dict")
def get_model_state_dict(model, *, submodules=None, options=None):
    """Options can leave out frozen weights, or all weights on some ranks."""
    plain = _under_plain_names(model) if submodules is None and options is None else None
    return unknown() if plain is None else plain.state_dict()


@export("torch.distributed.checkpoint.state_dict.set_model_state_dict")
def set_model_state_dict(model, model_state_dict, *, options=None):
    plain = _under_plain_names(model)
    if plain is not None:
        plain.load_state_dict(model_state_dict, strict=unknown("bool"))
    return unknown()


@export("torch.distributed.checkpoint.state_dict.get_state_dict")
def get_state_dict(model, optimizers, *, submodules=None, options=None):
    return get_model_state_dict(model, submodules=submodules, options=options), unknown()


@export("torch.distributed.checkpoint.state_dict.set_state_dict")
def set_state_dict(model, optimizers, *, model_state_dict, optim_state_dict, options=None):
    return set_model_state_dict(model, model_state_dict, options=options)


@export("torch.distributed.checkpoint.{load,load_state_dict}")
def load(state_dict, *args, **options):
    """Tensors are filled in place, and keep their shapes. Other entries are replaced."""
    if is_unknown(state_dict):
        return
    for key, value in list(state_dict.items()):
        if is_tensor(value) or is_unknown(value):
            continue
        if isinstance(value, dict):
            load(value)
        elif isinstance(value, (int, float, str, list, tuple)) or value is None:
            state_dict[key] = unknown()
        else:
            value.load_state_dict(unknown())
