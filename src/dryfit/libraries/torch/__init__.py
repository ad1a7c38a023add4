"""PyTorch. Models are named "torch.…", and the methods of tensors "torch.Tensor.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("RuntimeError", "IndexError", "ValueError", "AssertionError", "NotImplementedError")
# Where fewer are possible. A key is a rule's name, followed by what the mismatch says that it raises.
EXCEPTIONS_BY_RULE = {
    "axis IndexError": ("IndexError",),
    "label-range IndexError": ("IndexError",),
    "conv-channels": ("RuntimeError",),
    "reshape-size": ("RuntimeError",),
}
INERT = (
    "torch.accelerator", "torch.amp", "torch.autocast", "torch.autograd.profiler",
    "torch.autograd.set_", "torch.backends", "torch.cuda", "torch.device", "torch.get_",
    "torch.Generator", "torch.hub.set_dir", "torch.initial_seed", "torch.manual_seed", "torch.mps",
    "torch.optim", "torch.profiler", "torch.random", "torch.seed",
    "torch.serialization", "torch.set_", "torch.use_deterministic_algorithms",
    "torch.utils.tensorboard", "torch.version", "torch.__version__", "torch.xpu", "torch._dynamo",
)  # fmt: skip

# Modules whose names are offered by a shorter path too.
_MOVED = (
    ("torch.cuda.amp.", "torch.amp."),
    ("torch.cpu.amp.", "torch.amp."),
    ("torch.autograd.variable.", "torch.autograd."),
    ("torch.autograd.function.", "torch.autograd."),
    ("torch.autograd.grad_mode.", "torch."),
    ("torch.functional.", "torch."),
    ("torch.nn.parameter.", "torch.nn."),
    ("torch.distributed._tensor.device_mesh.", "torch.distributed."),
    ("torch.distributed.tensor.device_mesh.", "torch.distributed."),
    ("torch.distributed._tensor.", "torch.distributed.tensor."),
    ("torch.distributed._shard.checkpoint.", "torch.distributed.checkpoint."),
    ("torch.distributed._composable.fsdp.", "torch.distributed.fsdp."),
    ("torch.distributed.tensor.placement_types.", "torch.distributed.tensor."),
)
# Packages that offer the classes of all their modules.
_FLATTENED = (
    "torch.nn.modules.", "torch.distributions.", "torch.utils.data.", "torch.optim.", "torch.fx.",
    "torch.distributed.fsdp.", "torch.distributed.tensor.parallel.",
)  # fmt: skip


def spellings(cx: Machine, path: str) -> list[str]:
    last = path.rpartition(".")[2]
    if path == f"torch.cuda.{last}" and last.endswith("Tensor"):
        return [f"torch.{last}"]
    names = [path, *[new + path.removeprefix(old) for old, new in _MOVED if path.startswith(old)]]
    for package in _FLATTENED:
        if path.startswith(package):
            names.append(package.removesuffix("modules.") + last)
    return names
