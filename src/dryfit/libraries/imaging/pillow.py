"""Pillow. An image is followed as the array that NumPy would make of it, with its own methods."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.pictures import (
    CHANNELS,
    channels_of,
    noted,
    picture,
    require_channels,
    sides,
    store_image,
    stored_image,
    unknown_sides,
    width_first,
)
from dryfit.libraries.registry import attribute, constant, function, kind, op
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    require_rank,
    require_same_shape,
    show,
    unknown_size,
)
from dryfit.sizes import DATA, Size, at_most, below, ceil_divide, same, symbol, traced
from dryfit.values import ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_size, as_sizes, as_tensors
from dryfit.values.scalars import unknown_text

KIND = "PIL.Picture"
_DTYPES = {"1": "bool", "I": "int32", "F": "float32", "I;16": "uint16"}
_TRANSPOSITIONS = (
    "FLIP_LEFT_RIGHT", "FLIP_TOP_BOTTOM", "ROTATE_90", "ROTATE_180", "ROTATE_270", "TRANSPOSE",
    "TRANSVERSE",
)  # fmt: skip
_KEEP_SIDES = (0, 1, 3)

kind(KIND)
for _number, _name in enumerate(_TRANSPOSITIONS):
    constant(f"PIL.Image.{{,Transpose.}}{_name}", _number)


def _mode(image: Tensor) -> str:
    """Empty if it is unknown."""
    mode = (image.extras or {}).get("_mode")
    return mode if isinstance(mode, str) else ""


def _image(size: tuple[Size, Size], mode: str, channels: Shape | None) -> Tensor:
    result = picture(*size, channels, _DTYPES.get(mode, "uint8") if mode in CHANNELS else None)
    if channels is None:
        result.axes.least, result.axes.most = 2, 3
    result.kind, result.extras = KIND, {"_mode": mode}
    return result


@function("PIL.internal.in_mode")
def in_mode(cx: Machine, height: Size, width: Size, mode: Value) -> Value:
    if not isinstance(mode, str) or mode not in CHANNELS:
        return _image((height, width), "", None)
    counts = [noted(cx, n, f"the mode {mode} has {n} channels", mode) for n in CHANNELS[mode]]
    return _image((height, width), mode, tuple(counts))


def _resized(image: Tensor, size: tuple[Size, Size]) -> Tensor:
    return _image(size, _mode(image), channels_of(image))


@op("PIL.Image.open")
def open_image(cx: Machine, fp: Value, mode: Value = "r", formats: Value = None) -> Value:
    stored = stored_image(cx, fp)
    channels = CHANNELS.get(stored.mode)
    if channels is not None:
        channels = tuple([traced(count, stored.origin) for count in channels])
    # Releases differ on the mode of a grey image with 16 bits.
    known = "" if stored.mode.startswith("I") else stored.mode
    return _image((stored.height, stored.width), known, channels)


@op("PIL.Image.{new,frombytes,frombuffer}")
def new(cx: Machine, mode: Value, size: Value, *content: Value, **named: Value) -> Value:
    return in_mode(cx, *width_first(cx, size, "ValueError"), mode)


@op("PIL.Image.fromarray")
def from_array(cx: Machine, obj: Tensor, mode: Value = None) -> Value:
    shape = obj.shape
    if mode is not None:
        if shape is not None and isinstance(mode, str) and CHANNELS.get(mode) == ():
            require_rank(shape, 1, 2, f"an image of mode {mode}")
        return in_mode(cx, *sides(obj), mode)
    if shape is not None and len(shape) > 3:
        message = f"an image needs 2 or 3 axes, but {show(shape)} has {len(shape)}"
        raise Mismatch("rank", message, advice="take one image of the batch", raises="TypeError")
    if shape is not None and len(shape) == 3:
        advice = "a grey image has no axis of channels: drop it with [:, :, 0]"
        require_channels(obj, (2, 3, 4), "an image of 3 axes", advice, "TypeError")
    channels = channels_of(obj)
    modes: dict[Shape | None, str] = {(2,): "LA", (3,): "RGB", (4,): "RGBA"}
    found = "L" if channels == () and obj.dtype == "uint8" else modes.get(channels, "")
    return _image(sides(obj), found, channels)


@attribute(f"{KIND}.size")
def size_of(image: Tensor) -> Value:
    return sides(image)[::-1]


@attribute(f"{KIND}.height")
def height_of(image: Tensor) -> Value:
    return sides(image)[0]


@attribute(f"{KIND}.width")
def width_of(image: Tensor) -> Value:
    return sides(image)[1]


@attribute(f"{KIND}.mode")
def mode_of(image: Tensor) -> Value:
    return _mode(image) or unknown_text()


@function(f"{KIND}.__enter__")
def enter(image: Value) -> Value:
    return image


@function(f"{KIND}.{{__exit__,close,show,paste,putpixel,putdata,verify,alpha_composite}}")
def keep_size(image: Value, *args: Value, **named: Value) -> None:
    """These leave the size and the channels as they are."""


@function(f"{KIND}.save")
def save(cx: Machine, image: Tensor, fp: Value, format: Value = None, **options: Value) -> None:
    as_named = format is None and not options.keys() & {"exif", "save_all"}
    store_image(cx, fp, image if as_named else None, _mode(image) in ("L", "RGB", "RGBA"))


@op(f"{KIND}.resize", "PIL.ImageOps.{fit,pad}")
def resize(cx: Machine, image: Tensor, size: Value, *settings: Value, **named: Value) -> Value:
    return _resized(image, width_first(cx, size))


@op(f"{KIND}.transform")
def transform(cx: Machine, image: Tensor, size: Value, *settings: Value, **named: Value) -> Value:
    return _resized(image, width_first(cx, size, "ValueError"))


@op(f"{KIND}.reduce")
def reduce(image: Tensor, factor: Value) -> Value:
    (across, down), (height, width) = as_sizes(factor, 2), sides(image)
    return _resized(image, (ceil_divide(height, down), ceil_divide(width, across)))


@op(f"{KIND}.convert")
def convert(
    cx: Machine, image: Tensor, mode: Value = None, *settings: Value, **named: Value
) -> Value:
    return in_mode(cx, *sides(image), mode)


@op("PIL.ImageOps.grayscale")
def grayscale(image: Tensor) -> Value:
    return _image(sides(image), "L", ())


@op(f"{KIND}.getchannel")
def band(image: Tensor, channel: Value = None) -> Value:
    return _image(sides(image), "L" if channels_of(image) else _mode(image), ())


@op(
    f"{KIND}.{{copy,filter,effect_spread}}",
    "PIL.ImageOps.{autocontrast,flip,invert,mirror,posterize,solarize}",
    "PIL.ImageChops.{invert,offset,duplicate}",
)
def same_size(image: Tensor, *settings: Value, **named: Value) -> Value:
    return _resized(image, sides(image))


@op("PIL.ImageOps.equalize")
def equalize(image: Tensor, mask: Value = None) -> Value:
    """An image with a palette becomes a colour image."""
    kept = channels_of(image) or _mode(image) == "L"
    return same_size(image) if kept else _image(sides(image), "", None)


@op(f"{KIND}.point")
def point(cx: Machine, image: Tensor, lut: Value, mode: Value = None) -> Value:
    return same_size(image) if mode is None else in_mode(cx, *sides(image), mode)


@op("PIL.ImageOps.exif_transpose")
def upright(image: Tensor) -> Value:
    return _resized(image, sides(image) if same(*sides(image)) else unknown_sides())


def _pixel(position: Value) -> Size:
    return round(position) if isinstance(position, float) else as_size(position)


@op(f"{KIND}.crop")
def crop(image: Tensor, box: Value = None) -> Value:
    if box is None:
        return same_size(image)
    corners = () if isinstance(box, Unknown) else as_items(box)
    # Each corner is rounded by itself, so unknown fractions leave the distance open.
    if len(corners) != 4 or any(isinstance(c, Unknown) and c.kind == "float" for c in corners):
        return _resized(image, unknown_sides())
    left, top, right, bottom = map(_pixel, corners)
    if below(right, left) or below(bottom, top):
        raise Undecided  # old releases give an empty image
    return _resized(image, (bottom - top, right - left))


@op("PIL.ImageOps.expand")
def expand(image: Tensor, border: Value = 0, fill: Value = 0) -> Value:
    widths = [as_size(b) for b in border] if isinstance(border, tuple) else [as_size(border)]
    if isinstance(border, Unknown) or len(widths) not in (1, 2, 4):
        return _resized(image, unknown_sides())
    (left, top, right, bottom), (height, width) = (widths * 4)[:4], sides(image)
    return _resized(image, (height + top + bottom, width + left + right))


@op(f"{KIND}.rotate")
def rotate(
    image: Tensor,
    angle: Value,
    resample: Value = None,
    expand: Value = False,
    center: Value = None,
    translate: Value = None,
    fillcolor: Value = None,
) -> Value:
    if expand is None or expand == 0:
        return same_size(image)
    plain = expand == 1 and center is None and translate is None
    if plain and isinstance(angle, (int, float)) and angle % 90 == 0:
        return _resized(image, sides(image)[::-1] if angle % 180 else sides(image))
    return _resized(image, unknown_sides())


@op(f"{KIND}.transpose")
def transpose(image: Tensor, method: Value) -> Value:
    if isinstance(method, int):
        return _resized(image, sides(image) if method in _KEEP_SIDES else sides(image)[::-1])
    return upright(image)


def _forget(image: Tensor, channels: Shape | None) -> None:
    """Forget an image's size on every path: branches that disagree fall back on the first one."""
    image._shape = None if channels is None else (*unknown_sides(), *channels)
    image._axes = image.cells = None


@function(f"{KIND}.thumbnail")
def thumbnail(image: Tensor, size: Value, *settings: Value, **named: Value) -> None:
    height, width = sides(image)
    try:
        most_width, most_height = as_sizes(size, 2)
    except Undecided:
        most_width, most_height = unknown_sides()
    if at_most(height, most_height) and at_most(width, most_width):
        return
    rows, columns = (
        symbol("height", low=1, high=most_height),
        symbol("width", low=1, high=most_width),
    )
    # Where the other side must be rounded, releases differ by a pixel.
    known = all(isinstance(side, int) and side > 0 for side in (height, width))
    if known and at_most(most_width * height, most_height * width):
        if same(most_width * height % width, 0):
            rows, columns = most_width * height // width, most_width
    elif known and at_most(most_height * width, most_width * height):
        if same(most_height * width % height, 0):
            rows, columns = most_height, most_height * width // height
    channels = channels_of(image)
    _forget(image, channels)
    if channels is not None:
        image.assign("shape", (rows, columns, *channels))


@function(f"{KIND}.{{putalpha,putpalette,seek,draft}}")
def change_mode(image: Tensor, *args: Value, **named: Value) -> Value:
    _forget(image, None)
    image.extras = None
    return Unknown()


@op(f"{KIND}.split")
def split(image: Tensor) -> Value:
    channels = channels_of(image)
    count = None if channels is None else (*channels, 1)[0]
    if not isinstance(count, int):
        return ListValue(Runs([Run(unknown_size(1, "bands"), band(image))]), "tuple")
    return tuple([band(image) for _ in range(count)])


@op("PIL.Image.merge")
def merge(cx: Machine, mode: str, bands: Value) -> Value:
    parts = as_tensors(bands)
    if mode in CHANNELS and len(parts) != (CHANNELS[mode] or (1,))[0]:
        message = f"an image of mode {mode} cannot be merged from {len(parts)} bands"
        raise Mismatch("shape-mismatch", message, mode)
    for part in parts[1:]:
        require_same_shape(sides(parts[0]), sides(part), "concat-size", "the bands' sizes")
    return in_mode(cx, *sides(parts[0]), mode)


@op("PIL.Image.{blend,alpha_composite}")
def blend(im1: Tensor, im2: Tensor, alpha: Value = None) -> Value:
    require_same_shape(sides(im1), sides(im2), what="the images' rows and columns")
    return same_size(im1)


@function(f"{KIND}.{{getdata,get_flattened_data}}")
def pixels(image: Tensor, band: Value = None) -> Value:
    (height, width), channels = sides(image), channels_of(image)
    pixel: Value = Unknown(data=True)
    if band is not None or channels == ():
        pixel = _level() if image.dtype == "uint8" else Tensor((), kind="np.ndarray")
    elif channels is not None and isinstance(channels[0], int):
        pixel = tuple([_level() for _ in range(channels[0])])
    return ListValue(Runs([Run(height * width, pixel)]), "tuple")


def _level() -> Size:
    return symbol(kind=DATA, low=0, high=255)
