"""The tensors of a `.h5`, `.weights.h5` or `.keras` file."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial

import h5py
import numpy as np

from dryfit.datafiles.keras_files import StoredLayer, read_keras_file
from dryfit.datafiles.reading import UnreadableFile
from dryfit.kit.checkpoints.stored import Array, Stored, dtype_named, plain

Reader = Callable[[str], Array]

_TRAINING_STATE = re.compile(r"(^|/)(\w*optimizer|_?(compile_)?metrics|_loss_tracker)(/|$)")
# What the numbered weights of a layer are, by the ranks of their shapes (2 stands for more too).
_USUAL_WEIGHTS = [
    (r"embedding", (2,), "embeddings"),
    (r"(layer|group)_normalization", (1, 1), "gamma beta"),
    (r"separable_conv\dd", (2, 2), "depthwise_kernel pointwise_kernel"),
    (r"separable_conv\dd", (2, 2, 1), "depthwise_kernel pointwise_kernel bias"),
    (r"cell", (2, 2, 1), "kernel recurrent_kernel bias"),
    (r".*", (1, 1, 1, 1), "gamma beta moving_mean moving_variance"),
    (r".*", (2, 1), "kernel bias"),
    (r".*", (2,), "kernel"),
]


def read_keras(path: str, zipped: bool) -> list[Stored]:
    @cache
    def source() -> str | io.BytesIO:
        if not zipped:
            return path
        with zipfile.ZipFile(path) as archive:
            return io.BytesIO(archive.read("model.weights.h5"))

    def read(inner: str) -> Array:
        try:
            with h5py.File(source(), "r") as root:
                value = np.asarray(root[inner])
                is_bfloat16 = root[inner].attrs.get("dtype") == "bfloat16"
        except (OSError, KeyError, zipfile.BadZipFile, zlib.error) as error:
            raise UnreadableFile(path, f"it is corrupted ({error})") from error
        return value.view(dtype_named("bfloat16")) if is_bfloat16 else value

    found = read_keras_file(path)
    return list((_named if found.legacy else _numbered)(found.layers, read))


def _named(layers: dict[str, StoredLayer], read: Reader) -> Iterator[Stored]:
    for key, layer in layers.items():
        inner = [
            plain(weight.path.removeprefix("/model_weights").removeprefix(f"/{layer.name}/"))
            for weight in layer.weights
        ]
        scopes = {name.rpartition("/")[0] for name in inner}
        for number, (name, weight) in enumerate(zip(inner, layer.weights, strict=True)):
            scope, _, leaf = name.rpartition("/")
            # Keras 1 wrote "conv_W" and "conv_b", or "param_0".
            if old := re.fullmatch(r"\w+_(W|b|gamma|beta|running_(?:mean|std))(_\d+)?", name):
                leaf = old[1]
            # TensorFlow may have numbered the layer's scope to make it unique.
            own = re.search(rf"(?:^|/){re.escape(key)}(?:_\d+)?(/.*|$)", scope)
            below = own[1] if own else f"/{scope}".rstrip("/")
            names = [f"{key}{below}/{leaf}".lstrip("/")]
            if own and own.start():
                names.append(name)
            unnamed = len(scopes) == 1 and re.fullmatch(r"(param|[Vv]ariable)(_\d+)?", leaf)
            position = (number, len(inner)) if unnamed else None
            yield Stored(tuple(names), weight.shape, partial(read, weight.path), position)


def _numbered(layers: dict[str, StoredLayer], read: Reader) -> Iterator[Stored]:
    for key, layer in layers.items():
        if _TRAINING_STATE.search(key):
            for number, weight in enumerate(layer.weights):
                yield Stored((f"{key}/{number}",), weight.shape, partial(read, weight.path))
            continue
        steps = key.split("/") if key else []
        above = ["/".join(steps[: end + 1]) for end in range(len(steps))]
        chain = [layers[step].name for step in above if step in layers]
        # Early releases stored no names. A key has attributes, or else classes with a count.
        scopes = ["/".join(chain)] if all(chain) else [key]
        if len(chain) == len(steps):
            scopes.append(key)
        leaves = _weight_names(steps[-1] if steps else "", layer)
        for number, (leaf, weight) in enumerate(zip(leaves, layer.weights, strict=True)):
            names = tuple(dict.fromkeys(f"{scope}/{leaf}".lstrip("/") for scope in scopes))
            yield Stored(names, weight.shape, partial(read, weight.path), (number, len(leaves)))


def _weight_names(kind: str, layer: StoredLayer) -> list[str]:
    ranks = tuple(min(len(weight.shape), 2) for weight in layer.weights)
    for pattern, usual, names in _USUAL_WEIGHTS:
        if ranks == usual and re.fullmatch(rf"{pattern}(_\d+)?", kind):
            return names.split()
    return [str(number) for number in range(len(ranks))]
