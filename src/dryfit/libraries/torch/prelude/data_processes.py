"""`torch.distributed` and `torch.multiprocessing`. One process is followed, which stands for any rank."""

from dryfit.intrinsics import (
    export,
    is_constant,
    is_tensor,
    is_unknown,
    new_size,
    option,
    repeated,
    unknown,
)
from torch.utils.data.internal import require_pieces, require_whole

STATE = {"ranks": None, "rank": None, "started": False}


def _known(count):
    return is_constant(count) and count > 0


@export("torch.distributed.init_process_group")
def init_process_group(
    backend=None, init_method=None, timeout=None, world_size=-1, rank=-1, **rest
):
    STATE["started"] = True
    if _known(world_size):
        STATE["ranks"] = world_size
        STATE["rank"] = rank if is_constant(rank) and rank >= 0 else None


@export("torch.distributed.destroy_process_group")
def destroy_process_group(group=None):
    STATE["started"] = False


@export("torch.distributed.is_initialized")
def is_initialized():
    # Code that is not followed may have started the group.
    return STATE["started"] or unknown("bool")


@export("torch.distributed.get_world_size")
def get_world_size(group=None):
    if group is not None:
        return new_size(low=1, name="ranks")
    if STATE["ranks"] is None:
        count = option("devices")
        STATE["ranks"] = new_size(low=1, name="ranks") if count is None else count
    return STATE["ranks"]


def any_rank(ranks):
    """Some process has each rank, so a test of it goes both ways in one run."""
    return new_size("data", 0, ranks - 1 if _known(ranks) else None, "rank")


@export("torch.distributed.get_rank")
def get_rank(group=None):
    if group is not None:
        return any_rank(None)
    if STATE["rank"] is None:
        STATE["rank"] = any_rank(get_world_size())
    return STATE["rank"]


@export("torch.distributed.{is_available,is_nccl_available,is_gloo_available}")
def is_available():
    return unknown("bool")


@export("torch.distributed.{get_backend,get_default_backend_for_device}")
def backend_name(*args, **options):
    return unknown("str")


@export(
    "torch.distributed.{barrier,all_reduce,reduce,broadcast,send,recv,isend,irecv}",
    "torch.distributed.{gather,scatter,all_to_all_single,monitored_barrier}",
)
def exchange(*args, **options):
    """These leave every shape as it is."""
    return unknown("Work")


@export("torch.distributed.all_gather")
def all_gather(tensor_list, tensor, group=None, async_op=False):
    if group is None and not is_unknown(tensor_list) and is_tensor(tensor):
        require_pieces(tensor_list, tensor, get_world_size())
    return unknown("Work")


@export("torch.distributed.{all_gather_into_tensor,all_gather_single}")
def all_gather_into_tensor(output_tensor, input_tensor, group=None, async_op=False):
    require_whole(output_tensor, input_tensor, get_world_size(group))
    return unknown("Work")


@export("torch.distributed.{reduce_scatter_tensor,reduce_scatter_single}")
def reduce_scatter_tensor(output, input, op=None, group=None, async_op=False):
    require_whole(input, output, get_world_size(group))
    return unknown("Work")


@export("torch.distributed.{all_gather_object,broadcast_object_list,recv_object_list}")
def fill_objects(object_list, *args, **options):
    if not is_unknown(object_list):
        object_list[:] = repeated([(unknown(), len(object_list))])


@export("torch.distributed.gather_object")
def gather_object(obj, object_gather_list=None, *args, **options):
    if object_gather_list is not None:
        fill_objects(object_gather_list)


@export("torch.multiprocessing.{spawn,start_processes}")
def spawn(fn, args=(), nprocs=1, join=True, daemon=False, start_method="spawn"):
    fn(any_rank(nprocs), *args)


@export("torch.multiprocessing.Process")
class Process:
    def __init__(self, group=None, target=None, name=None, args=(), kwargs={}, daemon=None):
        self._target, self._args, self._kwargs = target, args, kwargs

    def run(self):
        if self._target is not None:
            self._target(*self._args, **self._kwargs)

    def start(self):
        self.run()

    def join(self, timeout=None):
        return None


@export("torch.multiprocessing.{set_start_method,set_sharing_strategy,freeze_support}")
def set_up(*args, **options):
    return None
