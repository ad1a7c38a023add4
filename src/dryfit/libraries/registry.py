"""The decorators with which a native model takes its names.

A name may hold braces: "tf.{abs,exp}" is two names. A method is named after its kind, as in
"np.ndarray.reshape", and takes its receiver first. A tensor's operator, such as "np.ndarray.__sub__",
takes its operands in source order, whichever of them is the tensor.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from dryfit.libraries.signatures import Adapter
from dryfit.values import Native, Value

Model = TypeVar("Model", bound=Callable[..., Value])

MODELS: dict[str, Value] = {}
ALIASES: dict[str, str] = {}
PARENT_KINDS: dict[str, tuple[str, ...]] = {}

# The kind of tensor that the functions under each prefix return.
_MAKES = {
    **dict.fromkeys(("tf", "tf1", "keras", "tfds"), "tf.Tensor"),
    **dict.fromkeys(("torch", "torchvision", "timm", "lightning"), "torch.Tensor"),
    **dict.fromkeys(("transformers", "torch_geometric"), "torch.Tensor"),
    **dict.fromkeys(("torchaudio", "torchmetrics"), "torch.Tensor"),
    **dict.fromkeys(("jax", "flax", "optax", "jraph", "clu"), "jax.Array"),
}


def expand(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        start, brace, rest = name.partition("{")
        if brace:
            options, _, end = rest.partition("}")
            yield from expand([start + option.strip() + end for option in options.split(",")])
        else:
            yield name


def kind_made_by(name: str) -> str:
    return _MAKES.get(name.partition(".")[0], "np.ndarray")


def _define(name: str, value: Value) -> None:
    if name in MODELS or name in ALIASES:
        raise ValueError(f"{name} is modelled twice")
    MODELS[name] = value


def _register(
    names: Iterable[str], renamed: Mapping[str, str] | None, operation: bool, attribute: bool
) -> Callable[[Model], Model]:
    def decorate(model: Model) -> Model:
        adapter = Adapter(model, renamed or {})
        for name in expand(names):
            _define(name, Native(name, adapter.run, operation, attribute, kind_made_by(name)))
        return model

    return decorate


def op(*names: str, renamed: Mapping[str, str] | None = None) -> Callable[[Model], Model]:
    """A pure function of tensors. It is counted as an operation, and recorded and replayed in graphs.

    `renamed` maps other spellings of keyword arguments to the model's own.
    """
    return _register(names, renamed, operation=True, attribute=False)


def function(*names: str, renamed: Mapping[str, str] | None = None) -> Callable[[Model], Model]:
    """Any other function: one with effects, one that calls back, or one that is not about tensors."""
    return _register(names, renamed, operation=False, attribute=False)


def attribute(*names: str, operation: bool = False) -> Callable[[Model], Model]:
    """A property of a kind. One that computes a tensor, such as `.T`, is an `operation`."""
    return _register(names, None, operation, attribute=True)


def constant(names: str, value: Value) -> None:
    """An immutable value."""
    for name in expand([names]):
        _define(name, value)


def alias(names: str, target: str) -> None:
    """Other names for a model, which may be in another library. `*` in the target is the last word."""
    for name in expand([names]):
        if name in MODELS or name in ALIASES:
            raise ValueError(f"{name} is modelled twice")
        ALIASES[name] = target.replace("*", name.rpartition(".")[2])


def kind(name: str, *parents: str) -> None:
    """Declare a kind of value, and the kinds whose methods it inherits and of which it is an instance."""
    PARENT_KINDS[name] = parents


def lineage(name: str) -> list[str]:
    return [name, *[found for parent in PARENT_KINDS.get(name, ()) for found in lineage(parent)]]
