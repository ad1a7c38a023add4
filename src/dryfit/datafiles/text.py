"""Reading a small text file."""

from __future__ import annotations

import os

LARGEST_TEXT = 1 << 20


def read_text(path: str) -> str | None:
    """The text, or `None` if the path is not a regular file of UTF-8 within the limit."""
    try:
        if not os.path.isfile(path):
            return None
        with open(path, encoding="utf-8") as file:
            text = file.read(LARGEST_TEXT + 1)
    except (OSError, UnicodeError):
        return None
    return text if len(text) <= LARGEST_TEXT else None
