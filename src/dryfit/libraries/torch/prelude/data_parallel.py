"""The wrappers that run a module on several devices or in several processes."""

from dryfit.intrinsics import assuming, export, is_constant, is_unknown, option, unknown
from torch.utils.data.internal import on_devices, on_some_devices

from dryfit.libraries.torch.prelude.nn_module import Module

_GUESS = "DataParallel has 2 devices; say how many with --devices"


def _in_parallel(module, args, kwargs, device_ids, dim):
    count = None if device_ids is None or is_unknown(device_ids) else len(device_ids)
    if not is_constant(count):
        count = option("devices")
    if not is_constant(dim):
        return unknown()
    if count is None:
        return on_some_devices(module, (args, kwargs), _GUESS, dim)
    if count <= 1:
        return module(*args, **kwargs)
    assumption = f"DataParallel finds its {count} devices"
    return assuming(assumption, on_devices, module, (args, kwargs), count, dim)


@export("torch.nn.{,parallel.,parallel.data_parallel.}DataParallel")
class DataParallel(Module):
    def __init__(self, module, device_ids=None, output_device=None, dim=0):
        super().__init__()
        self.module = module
        self._device_ids = device_ids
        self.dim = dim

    def forward(self, *inputs, **kwargs):
        return _in_parallel(self.module, inputs, kwargs, self._device_ids, self.dim)


@export("torch.nn.parallel.{,data_parallel.}data_parallel")
def data_parallel(module, inputs, device_ids=None, output_device=None, dim=0, module_kwargs=None):
    args = (inputs,) if is_unknown(inputs) or not isinstance(inputs, tuple) else inputs
    return _in_parallel(module, args, module_kwargs or {}, device_ids, dim)


@export("torch.nn.parallel.{,distributed.}DistributedDataParallel")
class DistributedDataParallel(Module):
    """Each process gives it a batch of its own, so nothing is cut."""

    def __init__(self, module, *args, **options):
        super().__init__()
        self.module = module

    def forward(self, *inputs, **kwargs):
        return self.module(*inputs, **kwargs)
