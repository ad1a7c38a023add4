"""TensorFlow Datasets: the best-known sets of its catalogue. Models are named "tfds.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

INERT = (
    "tfds.disable_progress_bar",
    "tfds.show_examples",
    "tfds.as_dataframe",
    "tfds.visualization",
)


def spellings(cx: Machine, path: str) -> list[str]:
    return [".".join(["tfds", *path.split(".")[1:]])]
