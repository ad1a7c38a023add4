"""Which package models which library, and how an import path finds its model."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import ModuleType

from dryfit.interpreter import Machine
from dryfit.interpreter.names import module_name
from dryfit.libraries import preludes
from dryfit.libraries.registry import ALIASES, MODELS, kind_made_by, lineage
from dryfit.values import MISSING, External, Module, Native, Value

# The first word of an import path or of a model's name, and the package that holds its models.
# A package's `__init__` may define `spellings(cx, path)`, `INERT`, `EXCEPTIONS`,
# `EXCEPTIONS_BY_RULE` and `builds_graph(cx)`.
_TENSOR_PACKAGES = {
    "numpy": "numpy", "np": "numpy",
    "tensorflow": "tensorflow", "tf": "tensorflow", "tf1": "tensorflow", "tf_slim": "tensorflow",
    "keras": "keras", "tf_keras": "keras", "keras_core": "keras", "keras_preprocessing": "keras",
    "keras_applications": "keras",
    "tensorflow_datasets": "tfds", "tfds": "tfds",
    "pandas": "pandas", "sklearn": "sklearn",
    "PIL": "imaging", "cv2": "imaging", "skimage": "imaging", "imageio": "imaging",
    "scipy": "scipy", "h5py": "hdf5", "gym": "gym", "gymnasium": "gym",
    "torch": "torch", "torchvision": "torchvision", "einops": "einops", "safetensors": "torch",
    "timm": "timm", "albumentations": "albumentations",
    "transformers": "transformers", "torch_geometric": "geometric", "torchaudio": "torchaudio",
    "torchmetrics": "torchmetrics",
    "torchinfo": "torch", "torchsummary": "torch",
    "lightning": "lightning", "pytorch_lightning": "lightning",
    "jax": "jax", "flax": "flax", "optax": "optax", "jraph": "jraph", "clu": "clu",
}  # fmt: skip
_PYTHON_KINDS = frozenset({
    "builtins", "object", "type", "function", "unknown", "shape", "NoneType", "bool", "int", "float",
    "str", "bytes", "list", "tuple", "range", "iterator", "dict", "set", "slice", "Generator",
    "Descriptor",
})  # fmt: skip
# Besides the standard library, these leave their arguments as they are, and are modelled with it.
_HELPERS = frozenset({
    "absl", "six", "yaml", "tqdm", "matplotlib", "pylab", "seaborn", "IPython", "wandb", "tensorboardX",
    "easydict", "ml_collections", "omegaconf", "hydra", "click", "typer", "fire",
    "cPickle", "builtins", "pytest", "orbax",
})  # fmt: skip
_CHANGES_ARGUMENTS = frozenset(
    {"heapq", "bisect", "threading", "multiprocessing", "concurrent", "omegaconf"}
)
# What fragments customarily leave out.
_CONVENTIONS = {
    "tf": "tensorflow", "np": "numpy", "numpy": "numpy", "pd": "pandas", "keras": "keras",
    "K": "keras.backend", "layers": "keras.layers", "slim": "tensorflow.contrib.slim",
    "input_data": "tensorflow.examples.tutorials.mnist.input_data",
    "plt": "matplotlib.pyplot", "os": "os", "math": "math", "cv2": "cv2",
    "torch": "torch", "nn": "torch.nn", "F": "torch.nn.functional", "optim": "torch.optim",
    "torchvision": "torchvision", "transforms": "torchvision.transforms",
    "DataLoader": "torch.utils.data.DataLoader", "Variable": "torch.autograd.Variable",
    "jax": "jax", "jnp": "jax.numpy", "lax": "jax.lax", "optax": "optax", "nnx": "flax.nnx",
}  # fmt: skip
_JAX_CONVENTIONS = {
    "nn": "flax.linen", "random": "jax.random", "train_state": "flax.training.train_state",
    **{name: f"jax.{name}" for name in ("jit", "grad", "value_and_grad", "vmap", "pmap")},
}  # fmt: skip
_JAX_SIGNS = ("jax.", "jnp.", "nn.compact", "nn.Dense(")
# What `from keras import *` brings besides classes.
_KERAS_MODULES = frozenset({
    "activations", "applications", "backend", "callbacks", "datasets", "layers", "losses", "metrics",
    "models", "ops", "optimizers", "preprocessing", "utils",
})  # fmt: skip
_CONVENTIONAL_CLASSES = ("keras.layers", "keras.models")


@cache
def package_of(name: str) -> str:
    if name.startswith(preludes.PACKAGE):
        return name.split(".")[2]
    root = name.partition(".")[0]
    if root in _PYTHON_KINDS:
        return "python"
    if root == "dryfit":
        return "intrinsics" if name.startswith("dryfit.intrinsics") else "kit"
    return _TENSOR_PACKAGES.get(root) or (
        "stdlib" if root in _HELPERS or root in sys.stdlib_module_names else ""
    )


@cache
def load_package(package: str) -> ModuleType | None:
    """Import every module of a package, so that its models are registered."""
    folder = os.path.join(preludes.FOLDER, package)
    if not package or not os.path.isdir(folder):
        return None
    for file in sorted(os.listdir(folder)):
        if file.endswith(".py") and not file.startswith("_"):
            import_module(f"{preludes.PACKAGE}{package}.{file[:-3]}")
    return import_module(preludes.PACKAGE + package)


class Catalog:
    """The library models, as one analysis sees them. `used` holds the names that were looked up."""

    def __init__(self, cx: Machine) -> None:
        self.cx = cx
        self.used: set[str] = set()
        self._paths: dict[str, Value] = {}
        self._members: dict[tuple[str, str], Value] = {}
        self._preludes: dict[str, Module] = {}

    def resolve(self, path: str) -> Value:
        if path not in self._paths:
            self._paths[path] = self._resolve(path)
        return self._paths[path]

    def _resolve(self, path: str) -> Value:
        if path.startswith(preludes.PACKAGE):
            return self._prelude(path) if os.path.isfile(preludes.path_of(path)) else External(path)
        for name in self.spellings(path):
            if (found := self.model(name)) is not MISSING:
                return found
        return External(path)

    def spellings(self, path: str) -> Sequence[str]:
        """The names under which an import path may be modelled, the most specific first."""
        spell = getattr(_description(path), "spellings", None)
        return [path] if spell is None else list(spell(self.cx, path))

    def model(self, name: str) -> Value:
        """The model with exactly this name, or `MISSING`."""
        package = package_of(name)
        if "." not in name or load_package(package) is None:
            return MISSING
        if name in ALIASES:
            found = self.model(ALIASES[name])
            if isinstance(found, Native):
                found = Native(
                    name, found.run, found.operation, found.attribute, kind_made_by(name)
                )
        elif name in MODELS:
            found = MODELS[name]
        elif name in preludes.exports(package):
            module, definition = preludes.exports(package)[name]
            found = module_name(self.cx, self._prelude(module), definition)
        else:
            return MISSING
        self.used.add(name)
        return found

    def _prelude(self, name: str) -> Module:
        if name not in self._preludes:
            self._preludes[name] = preludes.load(self.cx, name)
        return self._preludes[name]

    def member(self, kind: str, name: str) -> Value:
        key = (kind, name)
        if key not in self._members:
            load_package(package_of(kind))
            found = (self.model(f"{ancestor}.{name}") for ancestor in lineage(kind))
            self._members[key] = next((model for model in found if model is not MISSING), MISSING)
        return self._members[key]

    def conventional(self, name: str) -> Value:
        if name in _JAX_CONVENTIONS and self._reads_as_jax():
            return self.resolve(_JAX_CONVENTIONS[name])
        for source in self.cx.frame.module.star_imports if name in _KERAS_MODULES else ():
            if isinstance(source, External) and source.name.rpartition(".")[2] == "keras":
                return self.resolve(f"{source.name}.{name}")
        if name in _CONVENTIONS:
            return self.resolve(_CONVENTIONS[name])
        if (name[0].isupper() and not name.isupper()) or name in ("LSTM", "GRU"):
            for namespace in _CONVENTIONAL_CLASSES:
                if not isinstance(found := self.resolve(f"{namespace}.{name}"), External):
                    return found
        return MISSING

    def _reads_as_jax(self) -> bool:
        source = self.cx.importer.sources.get(self.cx.frame.module.path)
        text = "\n".join(source.lines) if source else ""
        return "torch" not in text and any(sign in text for sign in _JAX_SIGNS)

    def is_library(self, root: str) -> bool:
        return bool(package_of(root)) and root not in _CHANGES_ARGUMENTS

    def makes_tensors(self, path: str) -> bool:
        package = package_of(path)
        if package not in _TENSOR_PACKAGES.values() and package != "kit":
            return False
        if path.startswith(preludes.PACKAGE):
            return True
        for name in self.spellings(path):
            if name.startswith(getattr(_description(name), "INERT", ())):
                return False
        return True

    def exceptions(self, kind: str, rule: str) -> Sequence[str]:
        library = _description(kind)
        usual = getattr(library, "EXCEPTIONS", ("ValueError",))
        return tuple(getattr(library, "EXCEPTIONS_BY_RULE", {}).get(rule, usual))

    def tensor_kind(self, maker: str) -> str:
        if package_of(maker) in _TENSOR_PACKAGES.values():
            return kind_made_by(self.spellings(maker)[0])
        imported = {package_of(path) for path in self._paths}
        return kind_made_by(
            "torch" if "torch" in imported else "jax" if "jax" in imported else "np"
        )

    def builds_graph(self) -> bool:
        package = sys.modules.get(preludes.PACKAGE + "tensorflow")
        return package is not None and bool(package.builds_graph(self.cx))


@cache
def _description(name: str) -> ModuleType | None:
    """The `__init__` of the package that a name belongs to, without its models."""
    package = package_of(name)
    exists = package and os.path.isdir(os.path.join(preludes.FOLDER, package))
    return import_module(preludes.PACKAGE + package) if exists else None
