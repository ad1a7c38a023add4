"""`tf.image`. An image is (rows, columns, channels), and most ops take a batch of them too."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.items import as_index
from dryfit.libraries.registry import op
from dryfit.libraries.signatures import DType
from dryfit.libraries.tensorflow.arguments import retyped, run_time_size
from dryfit.libraries.tensorflow.arrays import require_one_per_axis
from dryfit.libraries.tensorflow.hidden_ranks import require_known_rank
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    require_rank,
    require_same_shape,
    show,
)
from dryfit.sizes import Size, below, differ, same
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_shape, as_sizes
from dryfit.values.dtypes import is_float
from dryfit.values.tensors import OpenAxes


def _image_axes(image: Tensor, most: int | None = 4) -> Shape:
    """The last three sizes."""
    shape = image.shape
    if shape is None:
        return tuple([image.axes.axis(axis) for axis in (-3, -2, -1)])
    if len(shape) == 2:
        message = f"an image needs rows, columns and channels, but {show(shape)} has 2 axes"
        raise Mismatch("rank", message, advice="add an axis for the channels: image[..., None]")
    require_rank(shape, 3, most, "an image or a batch of images")
    return shape[-3:]


def _with_axes(image: Tensor, sizes: Shape, dtype: DType) -> Tensor:
    if image.shape is None:
        return Tensor(None, dtype, axes=OpenAxes(dict(zip((-3, -2, -1), sizes, strict=True))))
    return Tensor((*image.shape[:-3], *sizes), dtype)


def _new_size(size: Value) -> Shape:
    try:
        sizes = as_shape(size)
    except Undecided:
        return (
            (run_time_size(size), run_time_size(size))
            if isinstance(size, Tensor)
            else as_sizes(size, 2)
        )
    if len(sizes) != 2:
        message = f"the new size must be (rows, columns), not {show(sizes)}"
        raise Mismatch("invalid-size", message, size, *sizes[-1:])
    return sizes


@op("tf.image.resize")
def resize(
    cx: Machine,
    images: Tensor,
    size: Value,
    method: Value = None,
    preserve_aspect_ratio: bool = False,
    antialias: Value = False,
) -> Tensor:
    require_known_rank(cx, images, "resizing")
    channels = _image_axes(images)[-1]
    sizes = _new_size(size)
    if preserve_aspect_ratio:
        sizes = tuple([run_time_size(images, size, high=most) for most in sizes])
    return _with_axes(images, (*sizes, channels), "float32" if method is None else None)


@op("tf1.image.{resize,resize_images}")
def resize_version_1(
    cx: Machine,
    images: Tensor,
    size: Value,
    method: Value = None,
    align_corners: Value = False,
    preserve_aspect_ratio: bool = False,
) -> Tensor:
    if isinstance(size, int) and isinstance(method, int):  # the arguments before version 1.0
        size = (size, method)
    return retyped(resize(cx, images, size, None, preserve_aspect_ratio), None)


@op("tf1.image.resize_{bilinear,bicubic,area,nearest_neighbor}")
def resize_batch(images: Tensor, size: Value, *settings: Value, **named: Value) -> Tensor:
    shape = images.with_rank(4)
    require_rank(shape, 4, what="a batch of images")
    return Tensor((shape[0], *_new_size(size), shape[3]))


@op(
    "tf.image.resize_with_{pad,crop_or_pad}",
    "tf1.image.resize_image_with_{pad,crop_or_pad}",
)
def resize_to(
    image: Tensor, target_height: Size, target_width: Size, *settings: Value, **named: Value
) -> Tensor:
    return _with_axes(image, (target_height, target_width, _image_axes(image)[-1]), None)


def _require_inside(inner: Shape, outer: Shape, offsets: Shape, what: str) -> None:
    for size, room, offset in zip(inner, outer, offsets, strict=False):
        if below(room, size + offset):
            where = f" at {show(offsets)}" if any(start != 0 for start in offsets) else ""
            message = f"{what} of {show(inner)}{where} does not fit into {show(outer)}"
            raise Mismatch("window-size", message, size, room)


@op("tf.image.crop_to_bounding_box")
def crop_to_bounding_box(
    image: Tensor,
    offset_height: Value,
    offset_width: Value,
    target_height: Size,
    target_width: Size,
) -> Tensor:
    *sizes, channels = _image_axes(image)
    target = (target_height, target_width)
    _require_inside(
        target, tuple(sizes), (as_index(offset_height), as_index(offset_width)), "a crop"
    )
    return _with_axes(image, (*target, channels), image.dtype)


@op("tf.image.pad_to_bounding_box")
def pad_to_bounding_box(
    image: Tensor,
    offset_height: Value,
    offset_width: Value,
    target_height: Size,
    target_width: Size,
) -> Tensor:
    *sizes, channels = _image_axes(image)
    target = (target_height, target_width)
    offsets = (as_index(offset_height), as_index(offset_width))
    _require_inside(tuple(sizes), target, offsets, "an image")
    return _with_axes(image, (*target, channels), image.dtype)


@op("tf.image.{,stateless_}random_crop", "tf1.random_crop")
def random_crop(value: Tensor, size: Shape, seed: Value = None) -> Tensor:
    shape = value.with_rank(len(size))
    require_one_per_axis(shape, len(size), "size", size[:1])
    _require_inside(size, shape, (0,) * len(size), "a crop")
    sizes = [have if want == -1 else want for have, want in zip(shape, size, strict=True)]
    return Tensor(sizes, value.dtype)


@op("tf.image.central_crop")
def central_crop(image: Tensor, central_fraction: float) -> Tensor:
    *sizes, channels = _image_axes(image)
    kept = [
        size - 2 * int((size - size * central_fraction) / 2)
        if isinstance(size, int)
        else run_time_size(image, high=size)
        for size in sizes
    ]
    return _with_axes(image, (*kept, channels), image.dtype)


@op("tf.image.crop_and_resize")
def crop_and_resize(
    image: Tensor, boxes: Tensor, *rest: Value, crop_size: Value = None, **named: Value
) -> Tensor:
    shape, corners = image.with_rank(4), boxes.with_rank(2)
    require_rank(shape, 4, what="a batch of images")
    require_same_shape(corners, (*corners[:1], 4), what="the boxes and (count, 4)")
    return Tensor((corners[0], *_new_size(rest[1] if rest[1:] else crop_size), shape[3]), "float32")


@op(
    "tf.image.{,random_,stateless_random_}flip_{left_right,up_down}",
    "tf.image.{adjust,random,stateless_random}_{contrast,hue,saturation}",
    "tf.image.{per_image_standardization,per_image_whitening}",
    renamed={"images": "image"},
)
def adjust_image(image: Tensor, *settings: Value, **named: Value) -> Tensor:
    _image_axes(image, None)
    return retyped(image, image.dtype if is_float(image.dtype) else None)


@op("tf.image.{adjust,random,stateless_random}_brightness", "tf.image.adjust_gamma")
def adjust_pixels(image: Tensor, *settings: Value, **named: Value) -> Tensor:
    return image.like()


@op("tf.image.convert_image_dtype")
def convert_image_dtype(image: Tensor, dtype: DType, saturate: Value = False) -> Tensor:
    return retyped(image, dtype)


@op("tf.image.transpose", "tf1.image.transpose_image")
def transpose(image: Tensor) -> Tensor:
    rows, columns, channels = _image_axes(image)
    return _with_axes(image, (columns, rows, channels), image.dtype)


@op("tf.image.rot90")
def rot90(image: Tensor, k: Value = 1) -> Tensor:
    rows, columns, channels = _image_axes(image)
    if isinstance(k, int) or same(rows, columns):
        return transpose(image) if isinstance(k, int) and k % 2 else image.like()
    return _with_axes(
        image, (run_time_size(image, k), run_time_size(image, k), channels), image.dtype
    )


def _register_colours(names: str, taken: int, made: int) -> None:
    @op(f"tf.image.{names}")
    def convert(cx: Machine, images: Tensor) -> Tensor:
        if images.shape is None:
            return _with_axes(images, (*_image_axes(images)[:2], made), images.dtype)
        shape = images.shape
        require_rank(shape, 1, None)

        def fault(have: Size, _: Size) -> Mismatch:
            message = (
                f"this conversion takes {counted(taken, 'channel')}, but {show(shape)} has {have}"
            )
            return Mismatch("shape-mismatch", message, have)

        lenient = made != taken and differ(shape[-1], taken) and 1 in (taken, shape[-1])
        if lenient and cx.profile.has("tf-checks-few-shapes"):
            return Tensor((*shape[:-1], shape[-1] * made), images.dtype)
        require_equal(shape[-1], taken, fault)
        return Tensor((*shape[:-1], made), images.dtype)


_register_colours("rgb_to_grayscale", 3, 1)
_register_colours("grayscale_to_rgb", 1, 3)
_register_colours("{rgb_to_hsv,hsv_to_rgb,rgb_to_yuv,yuv_to_rgb,rgb_to_yiq,yiq_to_rgb}", 3, 3)


@op("tf.image.total_variation")
def total_variation(images: Tensor) -> Tensor:
    _image_axes(images)
    return Tensor(images.dims[:-3], images.dtype)


@op("tf.image.{psnr,ssim,ssim_multiscale}", renamed={"img1": "a", "img2": "b"})
def similarity(a: Tensor, b: Tensor, *settings: Value, **named: Value) -> Tensor:
    require_same_shape(_image_axes(a, None), _image_axes(b, None), what="the images' shapes")
    return Tensor(broadcast(a.dims[:-3], b.dims[:-3]), "float32")


@op("tf.image.image_gradients")
def image_gradients(image: Tensor) -> Value:
    require_rank(image.with_rank(4), 4, what="a batch of images")
    return image.like(), image.like()


@op("tf.image.sobel_edges")
def sobel_edges(image: Tensor) -> Tensor:
    require_rank(image.with_rank(4), 4, what="a batch of images")
    return Tensor((*image.with_rank(4), 2), image.dtype)


@op("tf.image.non_max_suppression")
def non_max_suppression(
    boxes: Tensor, scores: Tensor, max_output_size: Size, *settings: Value, **named: Value
) -> Tensor:
    require_rank(scores.with_rank(1), 1, what="the scores")
    wanted = (scores.with_rank(1)[0], 4)
    require_same_shape(boxes.with_rank(2), wanted, what="the boxes and (scores, 4)")
    return Tensor((run_time_size(boxes, scores, high=max_output_size),), "int32")


@op("tf.image.draw_bounding_boxes")
def draw_bounding_boxes(images: Tensor, boxes: Tensor, *settings: Value, **named: Value) -> Tensor:
    shape, corners = images.with_rank(4), boxes.with_rank(3)
    require_rank(shape, 4, what="a batch of images")
    require_rank(corners, 3, what="the boxes of (batch, count, 4)")
    return Tensor(shape, images.dtype)


@op("tf.image.sample_distorted_bounding_box")
def sample_distorted_bounding_box(*args: Value, **named: Value) -> Value:
    return Tensor((3,), "int32"), Tensor((3,), "int32"), Tensor((1, 1, 4), "float32")
