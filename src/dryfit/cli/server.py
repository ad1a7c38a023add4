"""`dryfit server`."""

from __future__ import annotations

import argparse
import gc

from dryfit.lsp.server import serve


def run(words: argparse.Namespace) -> int:
    # What has been imported lives as long as the server, so no collection need look at it.
    gc.freeze()
    # The protocol asks for 1 where the client left without a `shutdown`.
    return 0 if serve() else 1
