"""The releases that dryfit tells apart, and their behaviours.

Behaviours are listed in `behaviours/*.txt`, one a line: its name, the keys of the releases that have
it, and after `#` what it means. Each was confirmed by running those releases.
"""

from __future__ import annotations

import os
from functools import cache

from dryfit.profiles.profile import Profile, Release

TITLES = {
    "tf1.0": "TensorFlow 1.0",
    "tf1.15": "TensorFlow 1.15",
    "tf2.3": "TensorFlow 2.3",
    "tf2.21": "TensorFlow 2.21",
    "keras1": "Keras 1.2",
    "keras1-theano": "Keras 1.2 on Theano",
    "keras2.3": "Keras 2.3",
    "tfkeras1.15": "tf.keras 1.15",
    "tfkeras2.3": "tf.keras 2.3",
    "tfkeras2.21": "tf_keras 2.21",
    "keras3": "Keras 3",
    "numpy1": "NumPy 1",
    "numpy2": "NumPy 2",
}
_FOLDER = os.path.join(os.path.dirname(__file__), "behaviours")


@cache
def behaviours() -> dict[str, frozenset[str]]:
    """Each behaviour, with the keys of the releases that have it."""
    table = {}
    for name in sorted(os.listdir(_FOLDER)):
        with open(os.path.join(_FOLDER, name), encoding="utf-8") as file:
            for line in file:
                if words := line.partition("#")[0].split():
                    table[words[0]] = frozenset(words[1:])
    return table


def release(key: str) -> Release:
    found = frozenset(name for name, keys in behaviours().items() if key in keys)
    return Release(key, TITLES[key], found)


def profile_of(*keys: str) -> Profile:
    return Profile([release(key) for key in keys])
