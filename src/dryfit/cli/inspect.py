"""`dryfit inspect`."""

from __future__ import annotations

import argparse

from dryfit.analysis.checkpoints import difference, read_checkpoint
from dryfit.cli.console import CLEAN, uses_colour, write
from dryfit.datafiles.reading import UnreadableFile
from dryfit.project.errors import UsageError
from dryfit.report import checkpoints
from dryfit.report.text import Painter


def run(words: argparse.Namespace) -> int:
    try:
        first = read_checkpoint(words.checkpoint)
        second = None if words.other is None else read_checkpoint(words.other)
    except UnreadableFile as error:
        raise UsageError(str(error)) from None
    paint, is_json = Painter(uses_colour(words.color)), words.output_format == "json"
    if second is None:
        write(
            checkpoints.listing_json(first) if is_json else checkpoints.listing_text(first, paint)
        )
    elif is_json:
        write(checkpoints.difference_json(first, second, difference(first.tensors, second.tensors)))
    else:
        found = difference(first.tensors, second.tensors)
        write(checkpoints.difference_text(first, second, found, paint))
    return CLEAN
