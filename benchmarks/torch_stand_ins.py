"""What lets a public PyTorch script run in seconds. Its downloads are stood in for by the oracle."""

import contextlib
import io
import os
import tarfile
import types

import torch
from stand_ins import provide
from torch.utils import data
from torchvision import utils


def _first_and_last_batch(sampler, iterate=data.BatchSampler.__iter__):
    batches = list(iterate(sampler))
    return iter(batches[:1] + batches[1:][-1:])


def _in_one_process(loader, *args, begin=data.DataLoader.__init__, **options):
    begin(loader, *args, **{**options, "num_workers": 0, "persistent_workers": False})


def _save_anywhere(images, path, save=utils.save_image, **options):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    save(images, path, **options)


def _empty_archive(url, **options):
    """The files that it would hold are generated beforehand."""
    content = io.BytesIO()
    tarfile.open(fileobj=content, mode="w:gz").close()
    content.seek(0)
    return contextlib.nullcontext(types.SimpleNamespace(raw=content))


def _unless_huge(fill):
    """Drawing the weights of VGG's dense layers takes longer than the rest of a run."""
    return lambda tensor, *args, **options: (
        tensor if tensor.numel() > 10**7 else fill(tensor, *args, **options)
    )


def install():
    # Scripts that predate `weights_only` load arrays and whole models.
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    provide("requests", get=_empty_archive)
    provide("six")
    provide("six.moves", urllib=None)
    provide("tiktoken")
    for name in ("kaiming_uniform_", "normal_"):
        setattr(torch.nn.init, name, _unless_huge(getattr(torch.nn.init, name)))
    # A worker runs in this process, so that its crash is the program's.
    torch.multiprocessing.Process.start = torch.multiprocessing.Process.run
    torch.multiprocessing.Process.join = lambda self: None
    data.BatchSampler.__iter__ = _first_and_last_batch
    data.DataLoader.__init__ = _in_one_process
    utils.save_image = _save_anywhere
