"""Pretrained weights: whether they are asked for, and the size of the images that they expect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from dryfit.interpreter import Machine
from dryfit.libraries.registry import constant, function
from dryfit.shapes.checks import Undecided
from dryfit.values import External, Native, Value

_USUAL_SIDE = 224
_SIDES = {
    "EfficientNet_B1": 240, "EfficientNet_B2": 288, "EfficientNet_B3": 300, "EfficientNet_B4": 380,
    "EfficientNet_B5": 456, "EfficientNet_B6": 528, "EfficientNet_B7": 600,
    "EfficientNet_V2_S": 384, "EfficientNet_V2_M": 480, "EfficientNet_V2_L": 480,
    "Inception_V3": 299, "Swin_V2_T": 256, "Swin_V2_S": 256, "Swin_V2_B": 256,
}  # fmt: skip
# The weights that were tuned end to end on larger images. They are the default of the last two.
_TUNED_SIDES = {
    "ViT_B_16": 384, "ViT_L_16": 512, "RegNet_Y_16GF": 384, "RegNet_Y_32GF": 384,
    "ViT_H_14": 518, "RegNet_Y_128GF": 384,
}  # fmt: skip
_TUNED_BY_DEFAULT = ("ViT_H_14", "RegNet_Y_128GF")
_PRESET = "torchvision.internal.preset_for_"


def _side(model: str, member: str) -> int:
    tuned = "E2E" in member or (member == "DEFAULT" and model in _TUNED_BY_DEFAULT)
    return (_TUNED_SIDES if tuned else _SIDES).get(model, _USUAL_SIDE)


def preset_named(words: Sequence[str]) -> str:
    """The model of a path such as `models.ResNet18_Weights.DEFAULT.transforms`, if it is one."""
    if len(words) < 4 or words[-1] != "transforms" or "segmentation" in words:
        return ""
    model, suffix, _ = words[-3].partition("_Weights")
    return f"{_PRESET}{_side(model, words[-2])}" if suffix else ""


def _preset(side: int, cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
    preset = cx.world.resolve("torchvision.internal.ImageClassification")
    return cx.call(preset, (kwargs.get("crop_size", side),))


for _length in {_USUAL_SIDE, *_SIDES.values(), *_TUNED_SIDES.values()}:
    constant(f"{_PRESET}{_length}", Native(f"{_PRESET}{_length}", partial(_preset, _length)))


@function("torchvision.internal.names_weights")
def names_weights(weights: Value) -> Value:
    """Whether this argument asks for pretrained weights; `None` if that is not known."""
    if weights is None or isinstance(weights, (bool, str)):
        return bool(weights)
    return True if isinstance(weights, External) and "_Weights." in weights.name else None


@function("torchvision.internal.side_for")
def side_for(model: str, weights: Value) -> Value:
    """The side of the images on which these weights were trained."""
    if weights is None or isinstance(weights, bool):
        return _USUAL_SIDE
    name = weights.name if isinstance(weights, External) else weights
    if not isinstance(name, str):
        if model in _TUNED_SIDES:
            raise Undecided
        return _USUAL_SIDE
    return _side(model, name.rpartition(".")[2])
