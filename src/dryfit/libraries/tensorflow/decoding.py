"""Reading and decoding files, and the ops on strings."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.common.pictures import StoredImage, stored_image
from dryfit.libraries.numpy.raw_bytes import BYTE_COUNT, item_size
from dryfit.libraries.registry import function, op
from dryfit.libraries.signatures import Axes, DType
from dryfit.libraries.tensorflow import builds_graph
from dryfit.libraries.tensorflow.arguments import retyped, run_time_size
from dryfit.libraries.tensorflow.arithmetic import OLD_KEYWORDS, reduced
from dryfit.libraries.tensorflow.hidden_ranks import hide_rank, in_pipeline
from dryfit.shapes.checks import Mismatch, Undecided, require_rank, show
from dryfit.sizes import DYNAMIC, Size, symbol
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.tensors import ending_in

_STILL_FORMATS = (".jpg", ".jpeg", ".png", ".bmp")


def _require_one(text: Tensor, what: str) -> None:
    if text.shape:
        message = f"this takes one {what}, but is given {show(text.shape)} of them"
        raise Mismatch("rank", message, advice="apply it to each element, before batching")


@op("tf.io.read_file", "tf1.read_file")
def read_file(cx: Machine, filename: Value, name: Value = None) -> Tensor:
    _require_one(as_tensor(filename), "file name")
    # A graph's static shapes say nothing of what a file holds.
    known = isinstance(filename, str) and not cx.world.builds_graph()
    return Tensor((), "string", extras={"_path": filename} if known else None)


def _stored(cx: Machine, contents: Tensor) -> StoredImage | None:
    """The header of the still image that these bytes were read from."""
    path = (contents.extras or {}).get("_path")
    stored = None if path is None else stored_image(cx, path)
    return stored if stored is not None and stored.plain else None


def _decided_by_file(cx: Machine, contents: Tensor, high: int | None = None) -> Size:
    """A graph does not know it, even if the file's name is a constant."""
    if cx.replay is None and builds_graph(cx) and not in_pipeline(cx):
        return symbol("None", DYNAMIC, 1, high)
    return run_time_size(contents, low=1, high=high)


@op("tf.{io,image}.decode_{jpeg,png,bmp}")
def decode_picture(
    cx: Machine, contents: Tensor, channels: Size | None = 0, *settings: Value, **named: Value
) -> Tensor:
    _require_one(contents, "encoded image")
    if not settings and "ratio" not in named and (stored := _stored(cx, contents)):
        if not channels and (own := stored.channels()) is not None:
            channels = own[0] if own else 1
        return Tensor(
            (stored.height, stored.width, channels or _decided_by_file(cx, contents, 4)), "uint8"
        )
    rows, columns = _decided_by_file(cx, contents), _decided_by_file(cx, contents)
    return Tensor((rows, columns, channels or _decided_by_file(cx, contents, 4)), "uint8")


@op("tf.{io,image}.decode_image")
def decode_image(
    cx: Machine,
    contents: Tensor,
    channels: Size | None = None,
    dtype: DType = "uint8",
    name: Value = None,
    expand_animations: bool = True,
) -> Tensor:
    picture = decode_picture(cx, contents, channels)
    # An animation gets an axis for its frames.
    path = (contents.extras or {}).get("_path")
    is_still = isinstance(path, str) and path.lower().endswith(_STILL_FORMATS)
    if expand_animations and not is_still and _stored(cx, contents) is None:
        hide_rank(cx)
        return ending_in(picture.dims[-1], dtype)
    return retyped(picture, dtype)


@op("tf.{io,image}.encode_jpeg")
def encode_jpeg(image: Tensor, *settings: Value, **named: Value) -> Tensor:
    require_rank(image.with_rank(3), 3, what="an image of (rows, columns, channels)")
    return Tensor((), "string")


@op("tf.{io,image}.encode_png")
def encode_png(image: Tensor, *settings: Value, **named: Value) -> Tensor:
    """Later releases take a batch too."""
    require_rank(image.dims, 3, None, "an image of (rows, columns, channels)")
    return Tensor(image.dims[:-3], "string")


@op("tf.io.serialize_tensor")
def serialize(tensor: Value) -> Tensor:
    return Tensor((), "string")


@op("tf.io.decode_raw", "tf1.decode_raw", renamed={"bytes": "input_bytes"})
def decode_raw(input_bytes: Tensor, out_type: DType, little_endian: Value = True) -> Tensor:
    count, width = (input_bytes.extras or {}).get(BYTE_COUNT), item_size(out_type)
    if isinstance(count, int) and width is not None and input_bytes.node is None:
        return Tensor((*input_bytes.dims, count // width), out_type)
    return Tensor((*input_bytes.dims, run_time_size(input_bytes)), out_type)


@op("tf.audio.decode_wav")
def decode_wav(
    cx: Machine, contents: Tensor, desired_channels: Size = -1, desired_samples: Size = -1
) -> Value:
    _require_one(contents, "encoded sound")
    asked = (desired_samples, desired_channels)
    audio = Tensor([run_time_size(contents) if size == -1 else size for size in asked], "float32")
    return cx.call(cx.world.resolve("tf.internal.DecodedWav"), (audio, Tensor((), "int32")))


def _register_on_each(names: str, dtype: DType) -> None:
    @op(names, renamed={"string_tensor": "input"})
    def on_each(input: Tensor, *settings: Value, **named: Value) -> Tensor:
        return retyped(input, dtype)


_register_on_each("tf.strings.{lower,upper,strip,regex_replace,as_string}", "string")
_register_on_each("tf.{as_string,regex_replace}", "string")
_register_on_each("tf.strings.length", "int32")
_register_on_each("tf.strings.regex_full_match", "bool")
_register_on_each("tf.strings.to_hash_bucket{,_fast,_strong}", "int64")
_register_on_each("tf.{strings.to_number,string_to_number}", None)


@op("tf.internal.looked_up")
def looked_up(keys: Tensor) -> Tensor:
    if keys.kind == "tf.SparseTensor":
        raise Undecided
    return retyped(keys, None)


@function("tf.strings.{split,bytes_split,unicode_split}")
def split(cx: Machine, input: Tensor, *settings: Value, **named: Value) -> Value:
    """One string gives a vector. Several give a ragged tensor, which is not followed."""
    if input.shape != () or builds_graph(cx):
        raise Undecided
    return Tensor((run_time_size(input),), "string")


@op("tf.strings.join", "tf1.string_join")
def join(inputs: list[Tensor], separator: Value = "") -> Tensor:
    return broadcast_all(inputs, "string")


@op("tf.strings.reduce_join", "tf1.reduce_join", renamed=OLD_KEYWORDS)
def reduce_join(
    inputs: Tensor, axis: Axes | None = None, keepdims: bool = False, separator: Value = ""
) -> Tensor:
    return reduced(inputs, axis, keepdims, "string")


@op("tf.{io,image}.extract_jpeg_shape")
def extract_jpeg_shape(
    contents: Tensor, output_type: DType = "int32", name: Value = None
) -> Tensor:
    return Tensor((3,), output_type)


@op("tf.{io,image}.decode_and_crop_jpeg")
def decode_and_crop_jpeg(
    cx: Machine, contents: Tensor, crop_window: Tensor, channels: Size = 0, **options: Value
) -> Tensor:
    window = (crop_window.values or ())[2:]
    if len(window) != 2 or "ratio" in options:
        window = (_decided_by_file(cx, contents), _decided_by_file(cx, contents))
    return Tensor((*window, decode_picture(cx, contents, channels).dims[-1]), "uint8")
