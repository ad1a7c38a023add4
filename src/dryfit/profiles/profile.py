"""The behaviours of one set of framework versions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Release(NamedTuple):
    """A range of one framework's versions that behave alike."""

    key: str
    title: str
    behaviours: frozenset[str]


class Profile:
    """The releases that a program is checked against. Models ask `has`, never for a version number.

    It notes what was asked, so that a profile that would answer alike need not be run.
    """

    def __init__(self, releases: Sequence[Release]) -> None:
        self.releases = tuple(releases)
        self.behaviours = frozenset().union(*[release.behaviours for release in releases])
        self.asked: set[str] = set()

    def has(self, behaviour: str) -> bool:
        self.asked.add(behaviour)
        return behaviour in self.behaviours

    def answers_like(self, other: Profile) -> bool:
        """Whether this profile agrees with another on all that the other was asked."""
        return not (self.behaviours ^ other.behaviours) & other.asked
