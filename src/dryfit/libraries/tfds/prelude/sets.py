"""The features of the best-known sets."""

from dryfit.intrinsics import export, is_unknown, tensor, unknown
from tf.internal import declared

# The shape of an image, the number of classes, further features, and the size of each split.
_PICTURES = {
    "mnist": ((28, 28, 1), 10, (), {"train": 60000, "test": 10000}),
    "fashion_mnist": ((28, 28, 1), 10, (), {"train": 60000, "test": 10000}),
    "kmnist": ((28, 28, 1), 10, (), {"train": 60000, "test": 10000}),
    "binarized_mnist": ((28, 28, 1), None, (), None),
    "emnist": ((28, 28, 1), 62, (), None),
    "cifar10": ((32, 32, 3), 10, ("id",), {"train": 50000, "test": 10000}),
    "cifar100": ((32, 32, 3), 100, ("id", "coarse_label"), {"train": 50000, "test": 10000}),
    "svhn_cropped": ((32, 32, 3), 10, (), {"train": 73257, "test": 26032, "extra": 531131}),
    "eurosat": ((64, 64, 3), 10, ("filename",), None),
    "stl10": ((96, 96, 3), 10, (), None),
    "colorectal_histology": ((150, 150, 3), 8, ("filename",), None),
    "horses_or_humans": ((300, 300, 3), 2, (), {"train": 1027, "test": 256}),
    "rock_paper_scissors": ((300, 300, 3), 3, (), {"train": 2520, "test": 372}),
    "beans": ((500, 500, 3), 3, (), {"train": 1034, "validation": 133, "test": 128}),
    "tf_flowers": ((None, None, 3), 5, (), {"train": 3670}),
    "cats_vs_dogs": ((None, None, 3), 2, ("image/filename",), {"train": 23262}),
    "imagenet2012": ((None, None, 3), 1000, ("file_name",), None),
    "imagenette": ((None, None, 3), 10, (), None),
    "oxford_flowers102": ((None, None, 3), 102, ("file_name",), None),
    "food101": ((None, None, 3), 101, (), None),
    "stanford_dogs": ((None, None, 3), 120, ("image/filename", "objects"), None),
    "caltech101": ((None, None, 3), 102, ("image/file_name",), None),
    "malaria": ((None, None, 3), 2, (), None),
}
# The features that are texts, the number of classes, and the supervised pair.
_TEXTS = {
    "lm1b": (("text",), None, ("text", "text")),
    "tiny_shakespeare": (("text",), None, None),
    "imdb_reviews": (("text",), 2, ("text", "label")),
    "yelp_polarity_reviews": (("text",), 2, ("text", "label")),
    "ag_news_subset": (("title", "description"), 4, ("description", "label")),
    "glue/sst2": (("sentence",), 2, None),
    "glue/cola": (("sentence",), 2, None),
    "glue/mrpc": (("sentence1", "sentence2"), 2, None),
    "wmt14_translate/de-en": (("de", "en"), None, ("de", "en")),
    "wmt17_translate/de-en": (("de", "en"), None, ("de", "en")),
    "ted_hrlr_translate/pt_to_en": (("pt", "en"), None, ("pt", "en")),
}
_ARRAYS = {
    "ogbg_molpcba": {
        "num_nodes": ((None,), "int64"),
        "node_feat": ((None, 9), "float32"),
        "num_edges": ((None,), "int64"),
        "edge_feat": ((None, 3), "float32"),
        "edge_index": ((None, 2), "int64"),
        "labels": ((128,), "float32"),
    },
}


class Feature:
    def __init__(self, shape, dtype):
        self.shape, self._dtype = shape, dtype

    def _declared(self, mocked):
        return declared(self._dtype, self.shape)


@export("tfds.features.Image")
class Image(Feature):
    def __init__(self, *, shape=(None, None, 3), **options):
        super().__init__(shape, "uint8")


@export("tfds.features.Text")
class Text(Feature):
    def __init__(self, *settings, **options):
        super().__init__((), "string")


@export("tfds.features.ClassLabel")
class ClassLabel(Feature):
    def __init__(self, *, num_classes=None, **options):
        super().__init__((), "int64")
        self.num_classes = unknown() if num_classes is None else num_classes

    def _declared(self, mocked):
        return tensor((), "int64", top=None if mocked else self.num_classes - 1)


def _labelled(features, classes):
    return features if classes is None else {**features, "label": ClassLabel(num_classes=classes)}


def described(name):
    """A set's features, its supervised pair of them, and the sizes of its splits or `None`."""
    if is_unknown(name):
        return unknown(), unknown(), None
    if name in _PICTURES:
        shape, classes, others, sizes = _PICTURES[name]
        features = _labelled({"image": Image(shape=shape)}, classes)
        features.update({key: unknown() for key in others})
        return features, None if classes is None else ("image", "label"), sizes
    if name in _TEXTS:
        texts, classes, pair = _TEXTS[name]
        features = _labelled({key: Text() for key in texts}, classes)
        if name.startswith("glue/"):
            features["idx"] = Feature((), "int32")
        return features, pair, None
    if name in _ARRAYS:
        return {key: Feature(*facts) for key, facts in _ARRAYS[name].items()}, None, None
    return unknown(), unknown(), None
