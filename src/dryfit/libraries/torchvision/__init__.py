"""torchvision: datasets, transforms and models. Models are named by their shortest import paths."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("RuntimeError", "ValueError")
INERT = (
    "torchvision.__version__", "torchvision.datasets.utils", "torchvision.disable_beta",
    "torchvision.set_", "torchvision.transforms.InterpolationMode",
)  # fmt: skip

# Packages that offer the names of their modules too, the deepest first.
_FLATTENED = (
    "transforms.v2.functional", "transforms.functional", "transforms.v2", "transforms",
    "models.segmentation", "models", "datasets", "ops", "io",
)  # fmt: skip
_OTHER_MODELS = ("detection", "optical_flow", "quantization", "video")


def spellings(cx: Machine, path: str) -> list[str]:
    from dryfit.libraries.torchvision.weights import preset_named

    words = path.split(".")[1:]
    if words[:1] == ["models"] and words[1:2] and words[1] in _OTHER_MODELS:
        return [path]
    if preset := preset_named(words):
        return [preset]
    names = [path]
    for package in _FLATTENED:
        depth = package.count(".") + 1
        if ".".join(words[:depth]) == package:
            if len(words) == depth + 2 and words[depth].islower():
                names.append(f"torchvision.{package}.{words[-1]}")
            break
    # Version 2 has models of its own only where it differs.
    return [*names, *[name.replace(".v2.", ".") for name in names if ".v2." in name]]
