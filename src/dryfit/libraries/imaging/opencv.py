"""OpenCV. Its sizes are (width, height), and a result with one channel has no axis for it."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.pictures import (
    channels_of,
    noted,
    picture,
    require_channels,
    scaled,
    sides,
    store_image,
    stored_image,
    unknown_sides,
    width_first,
)
from dryfit.libraries.registry import constant, function, op
from dryfit.shapes.checks import Shape, Undecided, require_same_shape
from dryfit.sizes import Size, below, differ, same
from dryfit.values import External, Tensor, Unknown, Value, unknown_number
from dryfit.values.conversions import as_shape, as_tensors

_ERROR = "error"
_UNCHANGED, _COLOR, _ANY_DEPTH, _ANY_COLOR, _GDAL, _AS_STORED, _RGB = -1, 1, 2, 4, 8, 128, 256
_REDUCED = 16 | 32 | 64
# Beyond this many, some releases no longer take the last axis for channels.
_MOST_CHANNELS = 128
_CONSTANTS = {
    "{IMREAD,CV_LOAD_IMAGE}_UNCHANGED": _UNCHANGED, "{IMREAD,CV_LOAD_IMAGE}_GRAYSCALE": 0,
    "{IMREAD,CV_LOAD_IMAGE}_COLOR": _COLOR, "IMREAD_COLOR_BGR": _COLOR, "IMREAD_COLOR_RGB": _RGB,
    "IMREAD_ANYDEPTH": _ANY_DEPTH, "IMREAD_ANYCOLOR": _ANY_COLOR,
    "IMREAD_IGNORE_ORIENTATION": _AS_STORED, "ROTATE_90_CLOCKWISE": 0, "ROTATE_180": 1,
    "ROTATE_90_COUNTERCLOCKWISE": 2,
}  # fmt: skip
_SPACES = {
    "GRAY": 1, "BGRA": 4, "RGBA": 4,
    **dict.fromkeys(("BGR", "RGB", "HSV", "HLS", "LAB", "LUV", "XYZ", "YUV", "YCRCB", "YCR_CB"), 3),
}  # fmt: skip
_PRIMARIES = ("BGR", "RGB", "BGRA", "RGBA")
_NUMBERED_CONVERSIONS = (
    "BGR2BGRA", "BGRA2BGR", "BGR2RGBA", "RGBA2BGR", "BGR2RGB", "BGRA2RGBA", "BGR2GRAY", "RGB2GRAY",
    "GRAY2BGR", "GRAY2BGRA", "BGRA2GRAY", "RGBA2GRAY",
)  # fmt: skip

for _name, _value in _CONSTANTS.items():
    constant(f"cv2.{_name}", _value)


def _sides(image: Tensor) -> tuple[Size, Size]:
    """Releases differ on arrays that are not images."""
    channels = channels_of(image)
    if channels and (len(channels) > 1 or below(_MOST_CHANNELS, channels[0])):
        raise Undecided
    return sides(image)


def _channels(image: Tensor) -> Shape | None:
    channels = channels_of(image)
    if not channels or differ(channels[0], 1):
        return channels
    return () if same(channels[0], 1) else None


def _resized(image: Tensor, size: tuple[Size, Size]) -> Tensor:
    _sides(image)
    return picture(*size, _channels(image), image.dtype)


@op("cv2.{imread,imdecode}", renamed={"buf": "filename"})
def read(cx: Machine, filename: Value, flags: Value = _COLOR) -> Tensor:
    stored = stored_image(cx, filename)
    size = (stored.height, stored.width)
    if not isinstance(flags, int) or (flags != _UNCHANGED and flags & (_GDAL | _REDUCED)):
        return picture(*unknown_sides(), None, None)
    if flags == _UNCHANGED:
        return picture(*size, stored.channels(), None)
    if stored.turned and not flags & _AS_STORED:
        text = "OpenCV turns the photo upright, as its EXIF orientation says"
        size = (noted(cx, stored.width, text), noted(cx, stored.height, text))
    channels: Shape | None = ()
    if flags & _ANY_COLOR:
        channels = None
    elif flags & (_COLOR | _RGB):
        channels = (noted(cx, 3, "OpenCV reads 3 channels, even from a grey file", flags),)
    return picture(*size, channels, None if flags & _ANY_DEPTH else "uint8")


@function("cv2.imwrite")
def write(cx: Machine, filename: Value, img: Tensor, params: Value = None) -> Value:
    store_image(cx, filename, img, params is None and img.dtype == "uint8")
    return Unknown(kind="bool")


def _is_unset(size: Value) -> bool:
    return size is None or (not isinstance(size, Unknown) and as_shape(size) == (0, 0))


@op("cv2.resize")
def resize(
    cx: Machine,
    src: Tensor,
    dsize: Value,
    dst: Value = None,
    fx: Value = 0,
    fy: Value = 0,
    interpolation: Value = None,
) -> Tensor:
    if not _is_unset(dsize):
        return _resized(src, width_first(cx, dsize, _ERROR))
    height, width = sides(src)
    return _resized(src, (scaled(height, fy), scaled(width, fx)))


@op("cv2.{warpAffine,warpPerspective}")
def warp(cx: Machine, src: Tensor, M: Value, dsize: Value, *rest: Value, **named: Value) -> Tensor:
    return _resized(src, sides(src) if _is_unset(dsize) else width_first(cx, dsize, _ERROR))


@op("cv2.{getRotationMatrix2D,getAffineTransform}")
def affine_matrix(*args: Value, **named: Value) -> Tensor:
    return Tensor((2, 3), "float64")


@op("cv2.getPerspectiveTransform")
def perspective_matrix(*args: Value, **named: Value) -> Tensor:
    return Tensor((3, 3), "float64")


def _conversion(code: Value) -> str:
    if isinstance(code, int) and 0 <= code < len(_NUMBERED_CONVERSIONS):
        return _NUMBERED_CONVERSIONS[code]
    if isinstance(code, External):
        return code.name.rpartition(".COLOR_")[2].upper().removesuffix("_FULL")
    raise Undecided


@op("cv2.cvtColor")
def convert_color(cx: Machine, src: Tensor, code: Value, dst: Value = None) -> Tensor:
    conversion = _conversion(code)
    source, _, target = conversion.partition("2")
    if source not in _SPACES or target not in _SPACES:
        raise Undecided
    size = _sides(src)
    allowed: tuple[int, ...] = (_SPACES[source],)
    if source in _PRIMARIES:
        allowed = (1, 3, 4) if target in _PRIMARIES else (3, 4)
    advice = "the image is in colour already" if source == "GRAY" else ""
    if target == "GRAY" and _channels(src) == ():
        advice = "the image is grey already, so drop the conversion"
    require_channels(src, allowed, f"the conversion {conversion}", advice, _ERROR)
    count = _SPACES[target]
    channels = (noted(cx, count, f"{conversion} gives {count} channels"),) if count > 1 else ()
    return picture(*size, channels, src.dtype)


@op(
    "cv2.{flip,blur,GaussianBlur,medianBlur,bilateralFilter,erode,dilate,morphologyEx}",
    "cv2.{equalizeHist,adaptiveThreshold,bitwise_not,fastNlMeansDenoising}",
    "cv2.fastNlMeansDenoisingColored",
)
def same_size(src: Tensor, *settings: Value, **named: Value) -> Tensor:
    return _resized(src, sides(src))


@op("cv2.{filter2D,boxFilter,Sobel,Scharr,Laplacian,normalize,convertScaleAbs}")
def other_depth(src: Tensor, *settings: Value, **named: Value) -> Tensor:
    return picture(*_sides(src), _channels(src), None)


@op("cv2.threshold")
def threshold(src: Tensor, *settings: Value, **named: Value) -> Value:
    return unknown_number(), same_size(src)


@op("cv2.{Canny,inRange}", renamed={"image": "src"})
def mask(src: Tensor, *settings: Value, **named: Value) -> Tensor:
    return picture(*_sides(src), (), "uint8")


@op("cv2.applyColorMap")
def color_map(src: Tensor, colormap: Value) -> Tensor:
    return picture(*_sides(src), (3,), "uint8")


@op("cv2.{rectangle,circle,line,putText,ellipse,polylines,fillPoly,drawContours}")
def draw(img: Tensor, *settings: Value, **named: Value) -> Tensor:
    return img.like()


def _is_image(array: Tensor) -> bool:
    """An operand of up to four numbers may stand for one colour."""
    return (
        array.shape is not None and len(array.shape) > 1 and all(below(1, s) for s in _sides(array))
    )


@op("cv2.{add,subtract,multiply,absdiff,bitwise_and,bitwise_or,bitwise_xor}")
def combine(src1: Tensor, src2: Tensor, *settings: Value, **named: Value) -> Tensor:
    if not (_is_image(src1) and _is_image(src2)):
        raise Undecided
    first, second = other_depth(src1), other_depth(src2)
    if len(first.dims) != len(second.dims):
        raise Undecided  # new releases spread a grey image over the channels
    return Tensor(require_same_shape(first.dims, second.dims, what="the images' shapes"))


@op("cv2.addWeighted")
def add_weighted(src1: Tensor, alpha: Value, src2: Tensor, *rest: Value, **named: Value) -> Tensor:
    return combine(src1, src2)


@op("cv2.transpose")
def transpose(src: Tensor) -> Tensor:
    return _resized(src, sides(src)[::-1])


@op("cv2.rotate")
def rotate(src: Tensor, rotateCode: int) -> Tensor:
    return transpose(src) if rotateCode in (0, 2) else same_size(src)


@op("cv2.pyrDown")
def halve(src: Tensor) -> Tensor:
    height, width = sides(src)
    return _resized(src, ((height + 1) // 2, (width + 1) // 2))


@op("cv2.pyrUp")
def double(src: Tensor) -> Tensor:
    height, width = sides(src)
    return _resized(src, (height * 2, width * 2))


@op("cv2.copyMakeBorder")
def add_border(
    src: Tensor, top: Size, bottom: Size, left: Size, right: Size, *rest: Value, **named: Value
) -> Tensor:
    height, width = sides(src)
    return _resized(src, (height + top + bottom, width + left + right))


@op("cv2.split")
def split(m: Tensor) -> Value:
    size, count = _sides(m), (*m.dims[2:], 1)[0]
    if not isinstance(count, int):
        raise Undecided
    return tuple([picture(*size, (), m.dtype) for _ in range(count)])


@op("cv2.merge")
def merge(mv: Value) -> Tensor:
    planes = as_tensors(mv)
    if not planes:
        raise Undecided
    count: Size = sum((*plane.dims[2:], 1)[0] for plane in planes)
    for plane in planes:
        require_same_shape(_sides(planes[0]), _sides(plane), "concat-size", "the planes' sizes")
    return same_size(picture(*sides(planes[0]), (count,), planes[0].dtype))
