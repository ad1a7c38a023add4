"""`torch.distributed.rpc`, with the gradients and optimisers that span its workers.

A remote call is followed where it is made, on copies of its arguments.
"""

from copy import deepcopy

import torch
from dryfit.intrinsics import export, is_constant, is_tensor, is_unknown, map_nest, unknown
from torch.nn.internal import add_member, no_effect

from dryfit.libraries.torch.prelude.data_processes import any_rank
from dryfit.libraries.torch.prelude.futures import Future, finished
from dryfit.libraries.torch.prelude.nn_module import Module

# The worker whose code is being followed, and those that the program has named.
STATE = {"here": unknown()}
WORKERS = {}


class WorkerInfo:
    def __init__(self, name, id):
        self.name, self.id = name, id


def _worker(to):
    if is_unknown(to):
        return unknown()
    if isinstance(to, WorkerInfo):
        return to
    if not isinstance(to, str):
        return WorkerInfo(unknown("str"), to)
    if to not in WORKERS:
        WORKERS[to] = WorkerInfo(to, any_rank(None))
    return WORKERS[to]


@export("torch.distributed.rpc.init_rpc")
def init_rpc(name, backend=None, rank=-1, world_size=None, rpc_backend_options=None):
    given = not is_constant(rank) or rank >= 0
    STATE["here"] = WorkerInfo(name, rank if given else any_rank(world_size))
    if not is_unknown(name):
        WORKERS[name] = STATE["here"]


@export("torch.distributed.rpc.shutdown")
def shutdown(graceful=True, timeout=0):
    STATE["here"] = unknown()


@export("torch.distributed.rpc.get_worker_info")
def get_worker_info(worker_name=None):
    return STATE["here"] if worker_name is None else _worker(worker_name)


@export("torch.distributed.rpc.TensorPipeRpcBackendOptions")
class BackendOptions:
    set_device_map = set_devices = no_effect

    def __init__(self, **options):
        self.__dict__.update(options)


def _sent(nest):
    """What arrives at the other end: changing it in place leaves the sender's own as it is."""
    return map_nest(lambda leaf: deepcopy(leaf) if is_tensor(leaf) else leaf, nest)


def _run_on(worker, func, args, kwargs):
    caller, STATE["here"] = STATE["here"], worker
    args, kwargs = _sent((() if args is None else args, {} if kwargs is None else kwargs))
    result = func(*args, **kwargs)
    STATE["here"] = caller
    # A future cannot be sent, so a function that returns one is marked `async_execution`.
    return result.wait() if not is_unknown(result) and isinstance(result, Future) else result


@export("torch.distributed.rpc.rpc_sync")
def rpc_sync(to, func, args=None, kwargs=None, timeout=None):
    return _sent(_run_on(_worker(to), func, args, kwargs))


@export("torch.distributed.rpc.rpc_async")
def rpc_async(to, func, args=None, kwargs=None, timeout=None):
    return finished(rpc_sync(to, func, args, kwargs))


@export("torch.distributed.rpc.remote")
def remote(to, func, args=None, kwargs=None, timeout=None):
    worker = _worker(to)
    reference = RRef(_run_on(worker, func, args, kwargs))
    reference._owner = worker
    return reference


@export("torch.distributed.rpc.functions.async_execution")
def async_execution(fn):
    return fn


class MethodsOf:
    """Calls the methods of a reference's value on its owner, in one of the three ways."""

    def __init__(self, reference, way):
        self._reference, self._way = reference, way

    def __getattr__(self, name):
        def call(*args, **kwargs):
            method = getattr(self._reference._value, name)
            return self._way(self._reference._owner, method, args, kwargs)

        return call


@export("torch.distributed.rpc.RRef")
class RRef:
    _joins_by_field = True

    def __init__(self, value, type_hint=None):
        self._value, self._owner = value, STATE["here"]

    def local_value(self):
        return self._value

    def to_here(self, timeout=None):
        return self._value if self._owner is STATE["here"] else _sent(self._value)

    def owner(self):
        return self._owner

    def owner_name(self):
        return self._owner.name

    def rpc_sync(self, timeout=None):
        return MethodsOf(self, rpc_sync)

    def rpc_async(self, timeout=None):
        return MethodsOf(self, rpc_async)

    def remote(self, timeout=None):
        return MethodsOf(self, remote)

    def backward(self, dist_autograd_ctx_id=-1, retain_graph=False):
        torch.autograd.backward(self._value)


@export("torch.distributed.nn.{,api.remote_module.}RemoteModule")
class RemoteModule(Module):
    def __init__(self, remote_device, module_cls, args=None, kwargs=None):
        self.on = remote_device.split("/")[0]
        self.module_rref = remote(self.on, module_cls, args, kwargs)
        add_member(self, None)

    def forward(self, *args, **kwargs):
        return self.module_rref.rpc_sync().forward(*args, **kwargs)

    def forward_async(self, *args, **kwargs):
        return finished(self.forward(*args, **kwargs))

    def get_module_rref(self):
        return self.module_rref

    def remote_parameters(self, recurse=True):
        return [RRef(each) for each in self.module_rref._value.parameters(recurse)]

    def train(self, mode=True):
        return self.module_rref._value.train(mode)


@export("torch.distributed.autograd.context")
class Context:
    def __enter__(self):
        return unknown(data=True)

    def __exit__(self, *details):
        return None


@export("torch.distributed.autograd.backward")
def backward(context_id, roots, retain_graph=False):
    torch.autograd.backward(roots)


@export("torch.distributed.optim.DistributedOptimizer")
class DistributedOptimizer:
    def __init__(self, optimizer_class, params_rref, *args, **kwargs):
        parameters = [reference.local_value() for reference in params_rref]
        self._optimizer = optimizer_class(parameters, *args, **kwargs)

    def step(self, context_id):
        self._optimizer.step()
