"""The input shapes that ready-made image models accept, and the sizes that they give."""

from __future__ import annotations

from dryfit.graphs.nodes import ancestors
from dryfit.interpreter import Machine
from dryfit.libraries.keras.configuration import image_data_format
from dryfit.libraries.keras.layer_settings import Settings
from dryfit.libraries.keras.layer_windows import read_image
from dryfit.libraries.registry import function, op
from dryfit.shapes import windows
from dryfit.shapes.checks import Mismatch, Pattern, counted, show
from dryfit.sizes import Size, below, differ
from dryfit.values import Instance, ListValue, Tensor, Unknown, Value
from dryfit.values import conversions as read_as

_COLOURS = 3
_IMAGENET_CLASSES = 1000


@function("keras._layers.application_input")
def application_input(
    cx: Machine,
    title: str,
    given: Pattern | None,
    default: Size | None,
    least: Size,
    top: bool,
    pretrained: bool,
) -> Value:
    """The shape of one image. `default` is the size that the classifier needs, if it needs one."""
    first = read_as.as_str(image_data_format(cx))
    side = default if top else None
    usual = (_COLOURS, side, side) if first == "channels_first" else (side, side, _COLOURS)
    if given is None:
        return usual
    if len(given) != len(usual):
        message = f"{title} needs the 3 sizes of one image, but its input_shape is {show(given)}"
        raise Mismatch("layer-input", message, *given[:1])
    channel = usual.index(_COLOURS)
    for axis, size in enumerate(given):
        if axis == channel:
            if pretrained:
                _require_colours(title, size)
        elif side is not None and (size is None or (pretrained and differ(size, side))):
            message = f"the classifier of {title} needs {show(usual)}, but is given {show(given)}"
            advice = "pass include_top=False and add a classifier, or resize the images"
            raise Mismatch("pinned-input-size", message, size, advice=advice)
        elif size is not None and below(size, least):
            message = f"{title} needs at least {least}x{least} pixels, but is given {show(given)}"
            raise Mismatch("layer-input", message, size, advice="resize the images")
    return given


def _require_colours(title: str, channels: Size | None) -> None:
    if channels is not None and differ(channels, _COLOURS):
        message = f"the ImageNet weights of {title} need 3 channels, but are given {channels}"
        advice = "repeat a grey channel three times, or pass weights=None"
        raise Mismatch("layer-input", message, channels, advice=advice)


@function("keras._layers.require_imagenet_classes")
def require_imagenet_classes(title: str, classes: Size) -> None:
    if differ(classes, _IMAGENET_CLASSES):
        message = f"the ImageNet weights of {title} are for 1000 classes, not {classes}"
        advice = "pass include_top=False and add a classifier, or pass weights=None"
        raise Mismatch("checkpoint-shape", message, classes, advice=advice)


@function("keras._layers.source_inputs")
def source_inputs(x: Tensor) -> Value:
    """The inputs that a symbolic tensor is computed from."""
    every = [x, *[given for node in ancestors([x]) for given in node.inputs]]
    sources = {t.node: t for t in every if t.node is not None and t.node.callee is None}
    found = list(sources.values())
    return found[0] if len(found) == 1 else ListValue(found)


@op("keras._layers.downsample")
def downsample(cx: Machine, layer: Instance, x: Tensor, stages: Value, channels: Size) -> Tensor:
    """`stages` holds (window, stride, padding) for each step that changes the size."""
    settings = Settings(cx, layer)
    image = read_image(settings, x)
    settings.require_built_for(x.shape, image.channels, settings.size("_channels"), "channels")
    sizes = image.sizes
    for window, stride, padding in map(read_as.as_items, read_as.as_items(stages)):
        step = (read_as.as_size(window), read_as.as_size(stride), read_as.as_str(padding))
        pairs = zip(sizes, windows.axis_names(2), strict=True)
        sizes = tuple([windows.slide(size, *step, unit=unit) for size, unit in pairs])
    return image.resized(sizes, channels)


@op("keras.applications.preprocess_input")
def preprocess_input(x: Tensor, data_format: Value = None, mode: Value = None) -> Tensor:
    result = Tensor(x.shape) if x.shape is not None else x.like("float32")
    result.kind = x.kind if x.kind.startswith("np.") else ""
    return result


@function("keras.applications.decode_predictions")
def decode_predictions(preds: Tensor, top: Value = 5) -> Value:
    shape = preds.dims
    if len(shape) != 2 or differ(shape[1], _IMAGENET_CLASSES):
        has = counted(shape[1], "class", "classes") if len(shape) == 2 else "no such two axes"
        message = f"decode_predictions needs (batch, 1000), but {show(shape)} has {has}"
        advice = "it names ImageNet's classes only; for others, look up the argmax in your labels"
        raise Mismatch("shape-mismatch", message, *shape[-1:], advice=advice)
    return Unknown()
