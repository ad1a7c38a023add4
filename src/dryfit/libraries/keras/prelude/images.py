"""Keras's loaders of pictures: one at a time, from arrays, and from a folder for each class."""

import keras
import tensorflow as tf
from dryfit.intrinsics import (
    as_size,
    differ,
    export,
    fault,
    is_constant,
    is_unknown,
    new_size,
    noted,
    repeated,
    same,
    shape_of,
    show,
    tensor,
    unknown,
)
from keras._engine import as_numpy
from keras._layers import is_list
from keras.internal import files_by_class
from PIL import Image
from PIL.internal import in_mode
from sklearn._checks import encoded_labels
from tf.internal import as_element, row_of, stream_items

from dryfit.libraries.keras.prelude.base import given
from dryfit.libraries.keras.prelude.sequences import Batches, require_as_many
from dryfit.libraries.tensorflow.prelude.datasets import dataset_of

CHANNELS = {"grayscale": 1, "rgb": 3, "rgba": 4}
MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}
DECODED_ENDINGS = (".bmp", ".gif", ".jpeg", ".jpg", ".png")
OPENED_ENDINGS = (".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff")
# Among this many files, a random part still holds every class.
PLENTY = 200


def _channels(color_mode):
    if is_unknown(color_mode):
        return new_size(low=1)
    count = CHANNELS[color_mode]
    text = f"the colour mode {color_mode!r} gives {count} channel{'s' if count > 1 else ''}"
    return noted(count, text, color_mode)


def _image_shape(size, channels, data_format):
    layout = keras.backend.image_data_format() if data_format is None else data_format
    height, width = as_size(size[0]), as_size(size[1])
    return (channels, height, width) if layout == "channels_first" else (height, width, channels)


@export("keras.{utils,preprocessing}.load_img")
def load_img(path, *others, grayscale=False, color_mode="rgb", target_size=None, **options):
    if others:
        return unknown()  # versions order these parameters differently
    size = Image.open(path).size[::-1] if target_size is None else target_size
    mode = unknown() if is_unknown(color_mode) else MODES[color_mode]
    return in_mode(size[0], size[1], "L" if grayscale else mode)


@export("keras.{utils,preprocessing}.array_to_img")
def array_to_img(x, data_format=None, *others, **options):
    shape = shape_of(x)
    if shape is None or "dim_ordering" in options:
        return in_mode(new_size(low=1), new_size(low=1), unknown())
    if len(shape) != 3:
        message = f"an image needs 3 axes, but {show(shape)} has {len(shape)}"
        fault("rank", message, x, advice="give one image, with an axis for its channels")
    layout = keras.backend.image_data_format() if data_format is None else data_format
    first = layout in ("channels_first", "th")
    height, width, channels = (*shape[1:], shape[0]) if first else shape
    modes = [MODES[name] for name, count in CHANNELS.items() if same(count, channels)]
    return in_mode(height, width, modes[0] if modes else unknown())


@export("keras.{utils,preprocessing}.save_img")
def save_img(path, x, data_format=None, file_format=None, *others, **options):
    array_to_img(x, data_format).save(path, file_format)


@export("keras.{utils,preprocessing}.img_to_array")
def img_to_array(img, data_format=None, dtype=None, dim_ordering=None):
    shape = shape_of(img)
    if shape is None:
        shape = (new_size(low=1), new_size(low=1), new_size(low=1))
    if len(shape) not in (2, 3):
        fault("rank", f"an image needs 2 or 3 axes, but {show(shape)} has {len(shape)}", img)
    layout = {"th": "channels_first", "tf": "channels_last"}.get(dim_ordering, data_format)
    channels = shape[2] if len(shape) == 3 else 1
    return tensor(_image_shape(shape, channels, layout), dtype or "float32", "np.ndarray")


@export("keras.preprocessing.random_{rotation,shift,shear,zoom,channel_shift,brightness}")
def distort(x, *settings, **options):
    return tensor(shape_of(x), None, "np.ndarray")


@export("keras.preprocessing.smart_resize")
def smart_resize(x, size, *settings, **options):
    _require_two_sizes(size, "size")
    resized = keras.layers.Resizing(size[0], size[1])(x)
    return resized if isinstance(x, tf.Tensor) else as_numpy(resized)


def _unseen_classes():
    text = "the classes could not be counted, and are taken to be at least 2"
    return noted(new_size(low=2, name="classes"), text)


def _require_two_sizes(size, name):
    if not is_unknown(size) and differ(len(size), 2):
        message = f"{name} is a height and a width, but it is given {show(size)}"
        advice = "leave out the channels: color_mode sets them"
        fault("rank", message, *size[2:], advice=advice)


class Folder:
    """`counts` holds each class's number of files, or is `None` if the folder was not read."""

    def __init__(self, directory, endings, names):
        found = files_by_class(directory, endings)
        self.counts, self.names = None, unknown() if names is None else names
        if found is not None and not is_unknown(names):
            self.names = list(found) if names is None else names
            self.counts = [found.get(name, 0) for name in self.names]
        if self.counts is None and names is None:
            self.classes = _unseen_classes()
            self.names = repeated([(unknown("str"), self.classes)])
        else:
            self.classes = noted(len(self.names), f"the folder has {len(self.names)} classes")

    def top(self, whole):
        if self.counts is None or self.counts[-1] < (1 if whole else PLENTY):
            return None
        return self.classes - 1


def _counted(count):
    return None if count is None else noted(count, f"{count} files are read from the folder")


def _label(mode, folder, whole):
    if mode == "categorical":
        return tensor((folder.classes,), "float32")
    if mode == "binary":
        return tensor((noted(1, "binary labels come as one column"),), "float32")
    return tensor((), "int32", top=folder.top(whole)) if mode == "int" else unknown()


def _from_directory(sample, folder, labels, label_mode, batch_size, validation_split, subset):
    inferred = isinstance(labels, str)
    total = sum(folder.counts) if inferred and folder.counts is not None else None

    def part(name):
        count = total
        if total is not None and validation_split:
            held = int(validation_split * total)
            count = held if name == "validation" else total - held
        element = sample
        if labels is not None and label_mode is not None:
            label = _label(label_mode, folder, not validation_split) if inferred else unknown()
            element = (sample, label)
        dataset = dataset_of(element, _counted(count))
        dataset = dataset if batch_size is None else dataset.batch(batch_size)
        dataset.class_names = folder.names
        return dataset

    return [part("training"), part("validation")] if subset == "both" else part(subset)


@export("keras.{utils,preprocessing}.image_dataset_from_directory")
def image_dataset_from_directory(
    directory,
    labels="inferred",
    label_mode="int",
    class_names=None,
    color_mode="rgb",
    batch_size=32,
    image_size=(256, 256),
    shuffle=True,
    seed=None,
    validation_split=None,
    subset=None,
    *others,
    data_format=None,
    **options,
):
    size = (image_size, image_size) if isinstance(image_size, int) else image_size
    _require_two_sizes(size, "image_size")
    image = tensor(_image_shape(size, _channels(color_mode), data_format), "float32")
    folder = Folder(directory, DECODED_ENDINGS, class_names)
    return _from_directory(image, folder, labels, label_mode, batch_size, validation_split, subset)


@export("keras.{utils,preprocessing}.text_dataset_from_directory")
def text_dataset_from_directory(
    directory,
    labels="inferred",
    label_mode="int",
    class_names=None,
    batch_size=32,
    max_length=None,
    shuffle=True,
    seed=None,
    validation_split=None,
    subset=None,
    **options,
):
    text, folder = tensor((), "string"), Folder(directory, (".txt",), class_names)
    return _from_directory(text, folder, labels, label_mode, batch_size, validation_split, subset)


@export("keras.utils.audio_dataset_from_directory")
def audio_dataset_from_directory(
    directory,
    labels="inferred",
    label_mode="int",
    class_names=None,
    batch_size=32,
    sampling_rate=None,
    output_sequence_length=None,
    ragged=False,
    shuffle=True,
    seed=None,
    validation_split=None,
    subset=None,
    **options,
):
    if not given(output_sequence_length):
        return unknown()  # each batch is as long as its longest sound
    sound = tensor((output_sequence_length, new_size(low=1, name="channels")), "float32")
    folder = Folder(directory, (".wav",), class_names)
    return _from_directory(sound, folder, labels, label_mode, batch_size, validation_split, subset)


class Flow(Batches):
    """As an iterator it starts again after the last batch."""

    def __init__(self, element, count, batch_size):
        rows = dataset_of(element, count)
        super().__init__(rows.batch(batch_size))
        self.n = self.samples = len(rows)
        self.batch_size = batch_size
        self.reset()

    def reset(self):
        self._reader = iter(self._dataset.repeat())

    def __iter__(self):
        return self

    def __runs__(self):
        return stream_items(self._dataset.repeat()._stream)

    def __next__(self):
        return next(self._reader)

    next = __next__


@export("keras.preprocessing.ImageDataGenerator")
class ImageDataGenerator:
    def __init__(self, *args, validation_split=0.0, data_format=None, dim_ordering=None, **options):
        self._held = validation_split
        layouts = {"th": "channels_first", "tf": "channels_last"}
        self.data_format = layouts.get(dim_ordering, data_format)

    def _part(self, count, subset):
        if subset is None:
            return count
        held = int(count * self._held)
        return held if subset == "validation" else count - held

    def _require_images(self, x):
        shape = shape_of(x)
        if shape is not None and len(shape) != 4:
            message = f"a batch of images needs 4 axes, but {show(shape)} has {len(shape)}"
            fault("rank", message, x, advice="give grey images an axis of one channel")

    def fit(self, x, *others, **options):
        self._require_images(x)

    def random_transform(self, x, *settings, **options):
        return distort(x)

    standardize = apply_transform = random_transform

    def flow(
        self,
        x,
        y=None,
        batch_size=32,
        shuffle=True,
        sample_weight=None,
        *others,
        subset=None,
        **rest,
    ):
        if is_list(x) or given(sample_weight):
            return unknown()
        self._require_images(x)
        if given(y):
            require_as_many(x, y)
        image = tensor(shape_of(row_of(as_element(x))), "float32")
        element = (image, row_of(as_element(y))) if given(y) else image
        return Flow(element, self._part(len(x), subset), batch_size)

    def flow_from_directory(
        self,
        directory,
        target_size=(256, 256),
        color_mode="rgb",
        classes=None,
        class_mode="categorical",
        batch_size=32,
        *others,
        subset=None,
        **options,
    ):
        folder = Folder(directory, OPENED_ENDINGS, classes)
        count = None
        if folder.counts is not None:
            count = sum([self._part(files, subset) for files in folder.counts])
        label = _flowing_label(class_mode, folder.classes, folder.top(subset is None))
        flow = self._files(target_size, color_mode, class_mode, label, _counted(count), batch_size)
        flow.num_classes = flow.num_class = flow.nb_class = folder.classes
        if folder.counts is not None:
            flow.class_indices = {name: index for index, name in enumerate(folder.names)}
        flow.classes = flow.labels = tensor((flow.n,), "int32", "np.ndarray")
        if folder.counts is not None and subset is None and all(folder.counts):
            flow.classes = flow.labels = encoded_labels(flow.n, folder.classes)
        return flow

    def flow_from_dataframe(
        self,
        dataframe,
        directory=None,
        x_col="filename",
        y_col="class",
        *others,
        weight_col=None,
        target_size=(256, 256),
        color_mode="rgb",
        classes=None,
        class_mode="categorical",
        batch_size=32,
        **options,
    ):
        if others or given(weight_col):
            return unknown()
        if not is_unknown(class_mode) and class_mode in ("raw", "other"):
            label = row_of(as_element(dataframe[y_col].values))
        else:
            count = len(classes) if given(classes) else _classes_in(dataframe[y_col])
            label = _flowing_label(class_mode, count, None)
        # Rows that name no file are dropped, so the length is not the frame's.
        return self._files(target_size, color_mode, class_mode, label, None, batch_size)

    def _files(self, target_size, color_mode, class_mode, label, count, batch_size):
        _require_two_sizes(target_size, "target_size")
        shape = _image_shape(target_size, _channels(color_mode), self.data_format)
        image = tensor(shape, "float32")
        if not is_unknown(class_mode) and class_mode == "input":
            label = image
        flow = Flow((image, label) if given(class_mode) else image, count, batch_size)
        flow.image_shape, flow.target_size = shape, target_size
        return flow


def _classes_in(column):
    count = column.nunique()
    return count if is_constant(count) else _unseen_classes()


def _flowing_label(mode, classes, top):
    if is_unknown(mode) or mode not in ("categorical", "binary", "sparse"):
        return unknown()
    if mode == "categorical":
        return tensor((classes,), "float32")
    return tensor((), "float32", top=top if mode == "sparse" else None)
