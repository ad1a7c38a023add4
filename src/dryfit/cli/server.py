"""`dryfit server`."""

from __future__ import annotations

import argparse
import gc
import threading

from dryfit.lsp.server import serve


def run(words: argparse.Namespace) -> int:
    # Analyses recurse deeply, and some systems give a thread far less stack than a process.
    threading.stack_size(64 << 20)
    # What has been imported lives as long as the server, so no collection need look at it.
    gc.freeze()
    # The protocol asks for 1 where the client left without a `shutdown`.
    return 0 if serve() else 1
