"""`torch.hub`, as far as it gives torchvision's models."""

from dryfit.intrinsics import export, is_unknown, unknown
from torchvision.models import get_model


@export("torch.hub.load")
def load(repo_or_dir, model, *args, force_reload=False, verbose=True, trust_repo=None, **options):
    if args or is_unknown(repo_or_dir) or repo_or_dir.partition(":")[0] != "pytorch/vision":
        return unknown()
    return get_model(model, **options)
