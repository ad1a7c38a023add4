"""The Keras initializer that yields one stored tensor."""

from __future__ import annotations

import traceback
from typing import Any

import keras

from dryfit.kit.checkpoints import layouts
from dryfit.kit.checkpoints.files import public_errors, read_tensors
from dryfit.kit.checkpoints.layouts import Layout, Misfit, Shape
from dryfit.kit.checkpoints.stored import Array, Stored, nearest, plain, segments
from dryfit.kit.checkpoints.values import cast

_MODEL_LOADERS = {"keras.src.saving.saving_lib", "keras.src.legacy.saving.legacy_h5_format"}


@keras.saving.register_keras_serializable(package="dryfit")
class FromCheckpoint(keras.initializers.Initializer):
    """See `from_checkpoint`. Made from its config, it opens the file only when it is called."""

    def __init__(self, path: str, name: str, layout: Layout | None = None) -> None:
        layouts.check_layout(layout)
        self.path, self.name, self.layout = path, name, layout
        self._value: Array | None = None
        self._has_torch_name = False

    def read(self) -> Array:
        if self._value is None:
            with public_errors():
                stored = self._find(read_tensors(self.path))
                self._value, self._has_torch_name = stored.read(), layouts.has_torch_name(stored)
        return self._value

    def __call__(self, shape: Shape, dtype: Any = None) -> Any:
        dtype = keras.backend.standardize_dtype(dtype)
        if self._value is None and _is_loading_model():
            return keras.ops.zeros(shape, dtype)
        try:
            value = cast(self._arranged(self.read(), tuple(shape)), dtype)
        except Misfit as misfit:
            raise ValueError(f"{self.name} in {self.path} {misfit}") from None
        # A backend may use the array's own memory, and then train it.
        return keras.ops.convert_to_tensor(value.copy(), dtype)

    def get_config(self) -> dict[str, Any]:
        return {"path": self.path, "name": self.name, "layout": self.layout}

    def _find(self, tensors: list[Stored]) -> Stored:
        wanted = segments(plain(self.name))
        found = [t for t in tensors if plain(self.name) == t.name] or [
            t for t in tensors if wanted in map(segments, t.names)
        ]
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(tensor.name for tensor in found)
            raise ValueError(f"{self.path} holds several tensors named {self.name!r}: {names}")
        names = ", ".join(nearest(self.name, [tensor.name for tensor in tensors])) or "none"
        raise ValueError(f"{self.path} holds no tensor named {self.name!r}; nearest: {names}")

    def _arranged(self, value: Array, shape: Shape) -> Array:
        may_turn = self.layout == "torch" or (self.layout is None and self._has_torch_name)
        if may_turn and value.ndim > 1:
            turned = value.transpose(layouts.torch_axes(value.ndim))
            if self.layout is None and value.shape == turned.shape == shape:
                if layouts.moves_values(shape):
                    raise Misfit(
                        f"has shape {shape}, which leaves its layout open: {layouts.STATE_IT}"
                    )
            if turned.shape == shape:
                return turned
            if self.layout == "torch":
                raise Misfit(f"has shape {turned.shape} once turned, but the weight has {shape}")
        if value.shape != shape:
            raise Misfit(f"has shape {value.shape}, but the weight has {shape}")
        return value


def _is_loading_model() -> bool:
    """Whether Keras is about to overwrite the weight with a saved one. It passes no word of that.

    Zeros must not stand in anywhere else: a clone of the model would silently train from them.
    """
    frames = traceback.walk_stack(None)
    return any(frame.f_globals.get("__name__") in _MODEL_LOADERS for frame, _ in frames)
