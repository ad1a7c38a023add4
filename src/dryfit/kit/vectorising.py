"""Running a function of one vector on every row of a matrix at once, or saying why it cannot be."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

Function = Callable[[Any], Any]

_RANDOM = (
    "draws random numbers from keras.random, so every pixel would get the same ones. Pass a layer "
    "(Dropout, GaussianNoise, or your own with a SeedGenerator) in place of the function, or draw "
    "the noise outside and concatenate it to the channels"
)
_NEW_VARIABLES = (
    "creates a new variable or layer each time it is called, and those would never be trained. "
    "Create it once, outside the function, or pass the layer itself"
)
_BRANCH = (
    "uses a pixel's value in Python (an `if`, a `while`, float() or NumPy), which cannot be "
    "vectorised. Use keras.ops, and keras.ops.where to choose between values"
)
_DATA_DEPENDENT = (
    "makes a tensor with a data-dependent shape (a boolean mask, nonzero or unique), which cannot "
    "be vectorised. Keep the shape, and blank values with keras.ops.where(mask, v, 0)"
)
# How the backends word each of these. Keras rewraps their errors, so types are not reliable.
_SYMPTOMS = {
    _RANDOM: ("[JAX RNG]",),
    _NEW_VARIABLES: ("singleton tf.Variables", "create a variable while in a stateless scope"),
    _DATA_DEPENDENT: (
        "data-dependent shape",
        "dynamic shape",
        "boolean indices must be concrete",
        "must be statically specified",
        "jnp.unique",
    ),
    _BRANCH: (
        "as a Python `bool`",
        "symbolic tf.Tensor",
        "SymbolicTensor",
        "boolean conversion of traced array",
        "concrete value is expected",
        "__array__() was called on traced",
        "data-dependent control flow",
        ".item() on a Tensor",
        "Tensor that doesn't have storage",
    ),
}


class SideEffectError(ValueError):
    """The function changes state, which has no meaning for all pixels at once."""


class _NewVariableError(Exception):
    """Abandons a trace that holds a variable's initializer in place of the variable."""


class _Watch(keras.StatelessScope):
    """Notes the Keras variables that are read, and stops at the first side effect."""

    def __init__(self, known: dict[int, Any]) -> None:
        super().__init__(collect_losses=True)
        self.known = known
        self.read: dict[int, Any] = {}
        self.effect: str | None = None
        self.saw_new_variable = False

    def get_current_value(self, variable: Any) -> Any:
        self.read[id(variable)] = variable
        # A stateless scope puts off initialising the variables created in it.
        self.saw_new_variable |= variable._value is None and id(variable) not in self.known
        outer = self.original_scope
        return None if outer is None else outer.get_current_value(variable)

    def add_update(self, update: tuple[Any, Any]) -> None:
        variable = update[0]
        if "seed_generator" in variable.path:
            self._stop(_RANDOM)
        self._stop(
            f"assigns to the variable '{variable.path}', as BatchNormalization does in training. "
            "Pass the layer itself, which then gets all pixels as one batch"
        )

    def add_loss(self, loss: Any) -> None:
        self._stop("calls a layer that adds a loss. Pass the layer itself")

    def _stop(self, effect: str) -> None:
        self.effect = effect
        raise SideEffectError(effect)


def vectorise(fn: Function, rows: Any, name: str) -> tuple[Any, list[Any]]:
    """The stacked results of `fn` on each row, and the Keras variables that it reads."""
    # A layer that builds itself on its first call is fine. A second call tells the difference.
    watch = _Watch(known={})
    for _ in range(2):
        try:
            return _watched(fn, rows, name, watch), list(watch.read.values())
        except _NewVariableError:
            watch = _Watch(known=watch.read)
    raise ValueError(_refusal(name, _NEW_VARIABLES))


def _watched(fn: Function, rows: Any, name: str, watch: _Watch) -> Any:
    def on_pixel(pixel: Any) -> Any:
        result = fn(pixel)
        if watch.saw_new_variable:
            raise _NewVariableError
        return keras.tree.map_structure(_as_tensor, result)

    try:
        with watch:
            return _on_backend(on_pixel, rows, source=fn)
    except Exception as error:
        if watch.effect:
            raise SideEffectError(_refusal(name, watch.effect)) from None
        for cause, symptoms in _SYMPTOMS.items():
            if any(symptom in str(error) for symptom in symptoms):
                kind = SideEffectError if cause is _RANDOM else ValueError
                raise kind(_refusal(name, cause)) from error
        error.add_note(f"map_pixels gives {name} one pixel at a time: {rows.shape[1]} channels.")
        raise


def _refusal(name: str, cause: str) -> str:
    return f"map_pixels: {name} {cause}"


def _on_backend(on_pixel: Function, rows: Any, source: Function) -> Any:
    backend = keras.backend.backend()
    if backend == "tensorflow":
        from dryfit.kit import tensorflow_traces

        return tensorflow_traces.vectorized_map(on_pixel, rows, source)
    if backend == "torch":
        import torch

        return torch.vmap(on_pixel, randomness="different")(rows)
    return ops.vectorized_map(on_pixel, rows)


def _as_tensor(result: Any) -> Any:
    if result is None:
        raise TypeError("map_pixels: the function must return tensors, but it returned None")
    return result if ops.is_tensor(result) else ops.convert_to_tensor(result)
