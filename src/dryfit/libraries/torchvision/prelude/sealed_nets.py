"""Classifiers of which only the input's channels and the head are followed."""

from dryfit.intrinsics import (
    axis_of,
    export,
    is_tensor,
    is_unknown,
    require_equal,
    shape_of,
    tensor,
    unknown,
)
from torch import nn

from dryfit.libraries.torchvision.prelude.model_parts import builder, colour, features


class Sealed(nn.Module):
    """Once the program has reached for any other part, it may have changed it, so nothing is known."""

    _opened = False

    def __init__(self, channels, head_name, width, classes):
        self._channels, self._head_name, self._width = channels, head_name, width
        self._escaped = True  # its state has more than the head's entries
        setattr(self, head_name, nn.Linear(width, classes))

    def _open(self, *args, **options):
        self._opened = True
        return unknown()

    __getattr__ = children = named_children = modules = named_modules = apply = _open
    add_module = register_module = get_submodule = set_submodule = _open
    _modules = property(_open)

    def parameters(self, recurse=True):
        return unknown()

    named_parameters = parameters

    def __setattr__(self, name, value):
        object.__setattr__(self, name, value)
        if not name.startswith("_") and name != self._head_name:
            self._open()

    def forward(self, x):
        if self._opened or not (is_tensor(x) or is_unknown(x)):
            return unknown()
        shape = shape_of(x)
        if shape is not None and len(shape) != 4:
            return unknown()
        if shape is not None:
            message = f"this model takes {self._channels} channels, but the images have {shape[1]}"
            require_equal(self._channels, shape[1], "conv-channels", message, raises="RuntimeError")
        pooled = tensor((axis_of(x, 0), self._width), "float32", "torch.Tensor")
        return getattr(self, self._head_name)(pooled)


def _swin(width, num_classes):
    return Sealed(colour(), "head", features(width), num_classes)


swin_t = export("torchvision.models.swin_{,v2_}{t,s}")(builder(_swin, 768))
swin_b = export("torchvision.models.swin_{,v2_}b")(builder(_swin, 1024))
