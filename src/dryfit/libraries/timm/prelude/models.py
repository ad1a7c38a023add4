"""`create_model`."""

from dryfit.intrinsics import as_size, export, is_unknown, new_size, noted, same, unknown
from torch import nn

from dryfit.libraries.torchvision.prelude.sealed_nets import Sealed

# How the names of some families begin, by the attribute that holds their last layer.
_HEADS = {
    "fc": ("resnet", "resnext", "seresnet", "seresnext", "wide_resnet"),
    "classifier": ("efficientnet_", "tf_efficientnet", "densenet", "mobilenetv"),
}
_APART = ("ts", "q")
_HARMLESS = ("checkpoint_path", "drop_path_rate", "drop_rate")


def _head_of(name):
    """Its name, or one that no program uses. Some models in these families are built otherwise."""
    if (
        not is_unknown(name)
        and "resnetv2" not in name
        and not name.partition(".")[0].endswith(_APART)
    ):
        for head, families in _HEADS.items():
            if name.startswith(families):
                return head
    return "_head"


@export("timm.{,models.}create_model")
def create_model(model_name, pretrained=False, *, num_classes=None, in_chans=None, **options):
    if any(name not in _HARMLESS for name in options) or is_unknown(num_classes):
        return unknown()
    head = _head_of(model_name)
    channels = noted(3, "timm's models take 3 channels") if in_chans is None else as_size(in_chans)
    # The number of classes comes with the weights, which are not looked up.
    classes = new_size(low=1, name="classes") if num_classes is None else num_classes
    model = Sealed(channels, head, new_size(low=1, name="features"), classes)
    if same(classes, 0):
        setattr(model, head, nn.Identity())
    return model
