"""Which releases a program may be meant for."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.profiles.profile import Profile
from dryfit.profiles.releases import profile_of


def plausible_profiles(path: str, tree: ast.Module, targets: Sequence[str]) -> list[Profile]:
    """The profiles to check against, the likeliest first."""
    pins = dict(target.split("==") for target in targets)
    try:
        import os

        pins = (
            dict(
                l.strip().split("==")
                for l in open(os.path.join(os.path.dirname(path), "requirements.txt"))
            )
            | pins
        )
    except (OSError, ValueError):
        pass
    tf = pins.get("tensorflow", "2.21")
    key = next(k for k in ("1.0", "1.15", "2.3", "2.21") if (tf + ".").startswith(k + "."))
    keras = {"1.0": "keras1", "1.15": "tfkeras1.15", "2.3": "tfkeras2.3", "2.21": "keras3"}[key]
    keras = {"2.3": "keras2.3", "1.2": "keras1"}.get(pins.get("keras", "")[:3], keras)
    keras = "tfkeras2.21" if "tf-keras" in pins else keras
    return [profile_of("tf" + key, keras, "numpy2" if key == "2.21" else "numpy1")]
