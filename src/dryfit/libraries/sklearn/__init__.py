"""scikit-learn: splitting, scaling, encoding, its datasets, and what estimators demand of shapes."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("ValueError",)
INERT = ("sklearn.metrics", "sklearn.set_config")


def spellings(cx: Machine, path: str) -> list[str]:
    if path == "sklearn.cross_validation.train_test_split":
        return ["sklearn.model_selection.train_test_split"]
    return [path.replace(".samples_generator.", ".")]
