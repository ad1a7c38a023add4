"""Pairing weights with stored tensors by name. Shapes never decide, and a tie is not broken."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dryfit.kit.checkpoints.renaming import Offer
from dryfit.kit.checkpoints.stored import Segments, Stored, segments
from dryfit.kit.checkpoints.targets import Target

# Versions differ in whether a recurrent layer's cell has a scope, and in what they call it.
_CELL = re.compile(r"((lstm|gru|simple_rnn)_)?cell(_\d+)?( of the file)?")

Leaf = str | tuple[int, int]
Pair = tuple[Target, Offer]


class Fit(NamedTuple):
    """How well two names agree. The earlier fields weigh more."""

    renamed: bool
    shared_segments: int
    whole: bool
    same_leaf: bool


class Matches(NamedTuple):
    """`ties` has the tensors that a weight might take, or that others have an equal claim to."""

    pairs: dict[Target, Stored]
    ties: dict[Target, list[Stored]]


def match(targets: list[Target], offers: list[Offer]) -> Matches:
    best: dict[Pair, Fit] = {}
    for pair, fit in _candidates(targets, offers):
        best[pair] = max(fit, best.get(pair, fit))
    levels: dict[Fit, list[Pair]] = defaultdict(list)
    for pair, fit in best.items():
        levels[fit].append(pair)

    found = Matches({}, {})
    used: set[Offer] = set()
    for fit in sorted(levels, reverse=True):
        wanted: dict[Target, list[Offer]] = defaultdict(list)
        claims: dict[Offer, int] = defaultdict(int)
        for target, offer in levels[fit]:
            if target not in found.pairs and target not in found.ties and offer not in used:
                wanted[target].append(offer)
                claims[offer] += 1
        for target, options in wanted.items():
            if len(options) == 1 and claims[options[0]] == 1:
                found.pairs[target] = options[0].stored
            else:
                found.ties[target] = [option.stored for option in options]
        used.update(claims)
    return found


def _candidates(targets: list[Target], offers: list[Offer]) -> Iterator[tuple[Pair, Fit]]:
    """Two scopes agree if they are equal, or if one of them is the end of the other."""
    by_end: dict[tuple[Leaf, str], list[tuple[Offer, int, bool]]] = defaultdict(list)
    for offer in offers:
        for *scope, leaf in offer.names:
            leaves: list[Leaf] = [leaf]
            if offer.stored.position and leaf == segments(offer.stored.name)[-1]:
                leaves.append(offer.stored.position)
            for end, length, whole in _ends(tuple(scope)):
                for key in leaves:
                    by_end[key, end].append((offer, length, whole))

    for target in targets:
        ends = {(end, whole) for scope in target.scopes for end, _, whole in _ends(scope)}
        path = next(_ends(segments(target.variable.path)[:-1]))[0]
        leaves = [*target.leaves, target.position]
        for key in leaves:
            for end, ours_whole in {*ends, (path, False)}:
                for offer, length, theirs_whole in by_end.get((key, end), ()):
                    if ours_whole or theirs_whole:
                        whole = (ours_whole or end == path) and theirs_whole
                        fit = Fit(offer.renamed, length, whole, key == target.variable.name)
                        yield (target, offer), fit


def _ends(scope: Segments) -> Iterator[tuple[str, int, bool]]:
    """Each end of a scope, its length, and whether it is all of it.

    A layer's name cannot hold a slash, so "block_conv" stands for "block/conv" too.
    """
    if len(scope) > 1 and _CELL.fullmatch(scope[-1]):
        scope = scope[:-1]
    for start in range(len(scope) + 1):
        yield "_".join(scope[start:]), len(scope) - start, start == 0
