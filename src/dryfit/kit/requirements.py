"""Saying what to install when the kit cannot be imported."""

from __future__ import annotations

_INSTALL = 'run `pip install ".[kit]"` in dryfit\'s folder'
_BACKENDS = ("tensorflow", "jax", "torch")


def require_keras() -> None:
    try:
        import keras
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        if missing == "keras":
            message = f"dryfit.kit needs Keras 3: {_INSTALL}, and install tensorflow, jax or torch"
        elif missing in _BACKENDS:
            message = (
                f"dryfit.kit needs a backend for Keras, which is set to {missing}: run `pip install "
                f"{missing}`, or set KERAS_BACKEND to one that you have ({', '.join(_BACKENDS)})"
            )
        else:
            raise
        raise ImportError(message) from error
    if not hasattr(keras, "ops"):
        raise ImportError(
            f"dryfit.kit needs Keras 3, but Keras {keras.__version__} is installed: {_INSTALL}"
        )
