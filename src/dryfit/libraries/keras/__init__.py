"""Keras 1 to 3, standalone or inside TensorFlow. Models are named "keras.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("ValueError", "InvalidArgumentError", "OpError")
INERT = (
    "keras.callbacks", "keras.config", "keras.mixed_precision", "keras.utils.plot_model",
    "keras.utils.get_file", "keras.utils.data_utils.get_file", "keras.utils.generic_utils.Progbar",
    "keras.utils.model_to_dot", "keras.utils.set_random_seed",
    "keras.utils.Progbar", "keras.utils.get_custom_objects", "keras.saving.get_custom_objects",
    "keras.utils.disable_interactive_logging", "keras.utils.enable_interactive_logging",
    "keras.random.SeedGenerator", "keras.backend.set_session", "keras.backend.set_epsilon",
    "keras.initializers.serialize", "keras.regularizers.serialize", "keras.constraints.serialize",
    "keras.activations.serialize", "keras.utils.vis_utils", "keras.backend.experimental",
)  # fmt: skip
# Modules whose members are modelled under the module that has them now.
_MOVED = {"engine": ("models", "layers"), "objectives": ("losses",), "models": ("layers",)}
# Editors complete imports with these private packages, which mirror the public ones.
_MIRRORS = ("src", "api", "legacy", "_v2", "_tf_keras", "keras")
_SPLIT_OFF = {"keras_preprocessing": ["preprocessing"], "keras_applications": ["applications"]}


def spellings(cx: Machine, path: str) -> list[str]:
    """Old code imports from inner modules, as in `keras.layers.core.Dense`; those words are dropped."""
    root, *rest = path.split(".")
    if rest[:1] == ["backend"] and "tf" in rest:
        return list(cx.world.spellings(".".join(["tensorflow", *rest[rest.index("tf") + 1 :]])))
    words = ["keras", *_SPLIT_OFF.get(root, ()), *[word for word in rest if word not in _MIRRORS]]
    names = [words] if len(words) <= 3 else [words, [*words[:2], words[-1]]]
    if len(words) > 2:
        names += [["keras", module, words[-1]] for module in _MOVED.get(words[1], ())]
    return [".".join(name) for name in names]
