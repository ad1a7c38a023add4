"""Layers that prepare images, categories and text."""

from dryfit.intrinsics import (
    as_size,
    export,
    has,
    is_constant,
    is_unknown,
    new_size,
    repeated,
    shape_of,
    tensor,
    unknown,
)
from keras._layers import encode, is_list, resize, unchanged, vectorize

from dryfit.libraries.keras.prelude.builtin import BuiltIn, Elementwise


@export("keras.layers.Rescaling")
class Rescaling(Elementwise):
    def call(self, inputs):
        return unchanged(inputs, "float32")


@export(
    "keras.layers.Random{Flip,Rotation,Zoom,Translation,Contrast,Brightness,Shear,Hue,Saturation}",
    "keras.layers.Random{Sharpness,Grayscale,Invert,Erasing,GaussianBlur,Posterization,Perspective}",
    "keras.layers.Random{ColorJitter,ColorDegeneration,ElasticTransform}",
    "keras.layers.{AutoContrast,Equalization,Solarization,RandAugment,AugMix,MixUp,CutMix}",
)
class Augmentation(Elementwise):
    def call(self, inputs, training=None):
        return unknown() if isinstance(inputs, dict) else unchanged(inputs, "float32")


@export("keras.layers.Resizing")
class Resizing(BuiltIn):
    _signature = "height, width, interpolation='bilinear', *, data_format=None"
    _axes = 2

    def call(self, inputs, training=None):
        if isinstance(inputs, dict):
            return unknown()
        return resize(self, inputs, self.height, self.width)


@export("keras.layers.CenterCrop")
class CenterCrop(Resizing):
    _signature = "height, width, data_format=None"


@export("keras.layers.RandomCrop")
class RandomCrop(Resizing):
    _signature = "height, width, seed=None, data_format=None"

    def call(self, inputs, training=True):
        if not training and has("keras-3-layers"):
            # Some releases of Keras 3 crop at inference, and some leave the image alone.
            return resize(self, inputs, new_size(low=1), new_size(low=1))
        return super().call(inputs)


@export("keras.layers.RandomHeight")
class RandomHeight(BuiltIn):
    _signature = "factor, *, data_format=None"
    _axes = 2

    def call(self, inputs, training=None):
        return resize(self, inputs, new_size("dynamic"), None)


@export("keras.layers.RandomWidth")
class RandomWidth(RandomHeight):
    def call(self, inputs, training=None):
        return resize(self, inputs, None, new_size("dynamic"))


@export("keras.layers.Pipeline")
class Pipeline(BuiltIn):
    _signature = "layers"

    def call(self, inputs, training=None):
        for layer in self.layers:
            inputs = layer(inputs)
        return inputs


@export("keras.layers.CategoryEncoding")
class CategoryEncoding(BuiltIn):
    _signature = "num_tokens=None, output_mode='multi_hot', sparse=False, *, max_tokens=None"

    def call(self, inputs, count_weights=None):
        depth = self.max_tokens if self.num_tokens is None else self.num_tokens
        return encode(self, inputs, depth)


@export("keras.layers.Hashing")
class Hashing(BuiltIn):
    _signature = "num_bins, mask_value=None, salt=None, output_mode='int', sparse=False"

    def call(self, inputs):
        return encode(self, inputs, self.num_bins)


@export("keras.layers.Discretization")
class Discretization(BuiltIn):
    _signature = "bin_boundaries=None, num_bins=None, epsilon=0.01, output_mode='int', sparse=False"

    def call(self, inputs):
        bounds = self.bin_boundaries
        return encode(self, inputs, len(bounds) + 1 if is_list(bounds) else new_size(low=1))


class WithVocabulary(BuiltIn):
    """Its size is one symbol until the next `adapt`, unless it follows from given words."""

    _followed = False

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.set_vocabulary(self.vocabulary)

    def adapt(self, data=None, *args, **kwargs):
        limit = self.max_tokens
        self._size = new_size(low=1, high=None if is_unknown(limit) else limit, name="vocabulary")

    def set_vocabulary(self, vocabulary, idf_weights=None):
        self.adapt()

    def vocabulary_size(self):
        return self._size

    def get_vocabulary(self, include_special_tokens=True):
        return repeated([(unknown(), self._size if include_special_tokens else new_size())])

    def _depth(self):
        padded = self.pad_to_max_tokens
        if is_unknown(padded):
            return new_size(low=1)
        return as_size(self.max_tokens) if padded and self.max_tokens is not None else self._size


@export("keras.layers.StringLookup")
class StringLookup(WithVocabulary):
    _signature = (
        "max_tokens=None, num_oov_indices=1, mask_token=None, oov_token=None, vocabulary=None, *, "
        "idf_weights=None, invert=False, output_mode='int', sparse=False, pad_to_max_tokens=False, "
        "encoding=None, vocabulary_dtype=None"
    )

    def set_vocabulary(self, vocabulary, idf_weights=None):
        self.adapt()
        if self._lists_plain_words(vocabulary):
            self._size = len(vocabulary) + self.num_oov_indices

    def _lists_plain_words(self, words):
        """Special tokens are counted in ways that differ by release."""
        if not is_list(words) or is_unknown(self.mask_token) or is_unknown(self.oov_token):
            return False
        if (
            self.mask_token is not None
            or self.oov_token is not None
            or not has("keras-lookups-have-no-mask")
        ):
            return False
        return (
            is_constant(len(words))
            and len(words) > 0
            and not is_unknown(words[0])
            and words[0] not in ("[UNK]", -1)
        )

    def call(self, inputs):
        if is_unknown(self.invert) or self.invert:
            return tensor(shape_of(inputs))
        return encode(self, inputs, self._depth())


@export("keras.layers.IntegerLookup")
class IntegerLookup(StringLookup):
    pass


@export("keras.layers.TextVectorization")
class TextVectorization(WithVocabulary):
    _signature = (
        "max_tokens=None, standardize=None, split='whitespace', ngrams=None, output_mode='int', "
        "output_sequence_length=None, pad_to_max_tokens=None, vocabulary=None, idf_weights=None, "
        "*, sparse=False, encoding=None"
    )

    def call(self, inputs):
        if self.output_mode == "int":
            return vectorize(inputs, self.split, self.output_sequence_length, "int64")
        if self.pad_to_max_tokens is None and not has("keras-lookups-have-no-mask"):
            return vectorize(inputs, self.split, self.max_tokens)
        return vectorize(inputs, self.split, self._depth())
